"""`protoc-gen-protosmith`: the same generator as a plugin of protoc or buf."""

import dataclasses
import sys

from google.protobuf.compiler.plugin_pb2 import (
    CodeGeneratorRequest,
    CodeGeneratorResponse,
)
from google.protobuf.message import DecodeError

from protosmith import Error
from protosmith._for_generator import suggestion

from .._input import SharedPackages
from .._model import (
    NEWEST_EDITION,
    OLDEST_EDITION,
    SWITCHES,
    Options,
    Schema,
    missed_keys,
    parse_options,
)
from .._render import Templates, all_modules, files_to_generate, with_outputs
from .._target import Target
from .._type_keys import refuse_misses
from .settings import configured_target

_USAGE = (
    "protoc-gen-protosmith is a plugin: run protoc --protosmith_out=DIR, name it in "
    "buf.gen.yaml, or run protosmith generate instead"
)


def main() -> None:
    if sys.argv[1:] or sys.stdin.isatty():
        sys.exit(_USAGE)
    try:
        request = CodeGeneratorRequest.FromString(sys.stdin.buffer.read())
    except DecodeError:
        sys.exit(_USAGE)
    sys.stdout.buffer.write(_respond(request).SerializeToString())


def _respond(request: CodeGeneratorRequest) -> CodeGeneratorResponse:
    response = CodeGeneratorResponse(
        supported_features=CodeGeneratorResponse.FEATURE_PROTO3_OPTIONAL
        | CodeGeneratorResponse.FEATURE_SUPPORTS_EDITIONS,
        minimum_edition=OLDEST_EDITION,
        maximum_edition=NEWEST_EDITION,
    )
    try:
        modules, warnings = _generate(request)
    except Error as error:
        response.error = str(error)
    else:
        for warning in warnings:
            print(warning, file=sys.stderr)
        for path, text in modules.items():
            response.file.add(name=path, content=text)
    return response


def _generate(request: CodeGeneratorRequest) -> tuple[dict[str, str], list[str]]:
    """The files by path, and the warnings."""
    options, target = _settings(request.parameter)
    schema, shared = Schema(request.proto_file), SharedPackages(options)
    options = shared.options_for(schema, {*request.file_to_generate})
    modules = all_modules(schema, options)
    if target is None:
        return modules, shared.warnings
    refuse_misses([(target, missed_keys(schema, options))])
    templates = Templates(target.templates)
    if templates.rendered:
        # Only these descriptors have the options of source retention.
        sources = {file.name: file for file in request.source_file_descriptors}
        whole = Schema((schema.files | sources).values())
        names = files_to_generate(schema, options)
        names = [name for name in names if name in request.file_to_generate]
        modules = with_outputs(modules, templates.render(whole, options, names))
    return modules, [*shared.warnings, *templates.warnings]


def _settings(parameter: str) -> tuple[Options, Target | None]:
    """Read options such as `grpc,views=true,extern=PATH_PREFIX=PACKAGE,config=FILE`."""
    on, extern, named = set(), [], {}
    for item in filter(None, map(str.strip, parameter.split(","))):
        key, _, value = item.partition("=")
        if key == "extern":
            extern.append(value)
        elif key in ("config", "target"):
            named[key] = value
        elif key not in SWITCHES:
            keys = (*SWITCHES, "extern", "config", "target")
            hint = suggestion(key, keys) or f"; the options are {', '.join(keys)}"
            raise Error(f"there is no option {key!r}{hint}")
        elif value in ("", "true"):
            on.add(key)
        elif value != "false":
            raise Error(f"the option {key} must be true or false, not {value!r}")
    options = parse_options(on, extern, {})
    if "config" not in named:
        if named:
            raise Error("the option target needs config=pyproject.toml")
        return options, None
    target = configured_target(named["config"], named.get("target"))
    types, bases = target.options.types, target.options.bases
    return dataclasses.replace(options, types=types, bases=bases), target
