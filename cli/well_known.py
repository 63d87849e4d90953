"""Writes `protosmith/wkt/`: `python -m protosmith._cli.well_known [--check]`."""

import sys
from pathlib import Path

import click

import protosmith
from protosmith.generator._input import parse_set, run_protoc
from protosmith.generator._model import WELL_KNOWN_FILES, Options, Schema, module_parts
from protosmith.generator._output import Folder
from protosmith.generator._render import PACKAGE_HEADER, all_modules, render_template

_OPTIONS = Options(comments=False, views=True, well_known=True)


def well_known_modules() -> dict[str, str]:
    data, _ = run_protoc([], WELL_KNOWN_FILES, None, comments=False, supplied={})
    schema = Schema(parse_set(data, "protoc's output is not"))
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
