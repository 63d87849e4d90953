"""Writes `protosmith/wkt/`: `python -m protosmith_generator._cli.well_known [--check]`."""

import sys
from pathlib import Path

import click
from google.protobuf.descriptor_pb2 import FileDescriptorProto

import protosmith

from .._input import parse_set, run_protoc
from .._model import WELL_KNOWN_FILES, Options, Schema, module_parts
from .._output import Folder
from .._render import PACKAGE_HEADER, all_modules, render_template

_OPTIONS = Options(views=True, well_known=True)
# The docstrings of the types that programs use directly. The rest only name their file.
_SUMMARIES = {
    "Any": "A message of any type, as its bytes and a URL that names the type.",
    "Duration": "A signed length of time, to the nanosecond.",
    "Empty": "A message with no fields, for a method that takes or gives nothing.",
    "FieldMask": "Paths that choose some of a message's fields.",
    "ListValue": "A JSON array.",
    "NullValue": "JSON's null.",
    "Struct": "A JSON object.",
    "Timestamp": "An instant, counted from the start of 1970 in UTC.",
    "Value": "Any JSON value.",
}


def _describe(file: FileDescriptorProto) -> None:
    """Gives each top-level type a comment of ours, in place of Google's."""
    usual = f"A type that `{file.name}` declares."
    if file.name.endswith("/wrappers.proto"):
        usual = "One scalar as a message, so that a field of it can be unset."
    kinds = {
        file.MESSAGE_TYPE_FIELD_NUMBER: [type_.name for type_ in file.message_type],
        file.ENUM_TYPE_FIELD_NUMBER: [type_.name for type_ in file.enum_type],
    }
    for kind, names in kinds.items():
        for index, name in enumerate(names):
            file.source_code_info.location.add(
                path=[kind, index], leading_comments=_SUMMARIES.get(name, usual)
            )


def well_known_modules() -> dict[str, str]:
    data, _ = run_protoc([], WELL_KNOWN_FILES, None, comments=False, supplied={})
    files = parse_set(data, "protoc's output is not")
    for descriptor in files:
        _describe(descriptor)
    schema = Schema(files)
    names = {
        ".".join(("", *module_parts(file))): sorted(
            (symbol.python_name for symbol in schema.top_level(file)), key=str.lower
        )
        for file in WELL_KNOWN_FILES
    }
    package = render_template(
        "wkt_init.py.jinja",
        _OPTIONS,
        header=PACKAGE_HEADER,
        modules=names.items(),
        exported=sorted((n, module) for module, group in names.items() for n in group),
    )
    return all_modules(schema, _OPTIONS) | {"__init__.py": package}


@click.command()
@click.option("--check", is_flag=True, help="Show a diff and exit 1 if stale.")
def main(check: bool) -> None:
    """Generate the well-known types inside the protosmith package."""
    folder = Folder(Path(protosmith.__file__).with_name("wkt"))
    changes = folder.changes(well_known_modules())
    if not check:
        folder.apply(changes)
    elif changes:
        click.echo("\n".join(map(folder.diff, changes)))
        sys.exit(1)


if __name__ == "__main__":
    main()
