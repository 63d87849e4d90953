"""`protoc-gen-protosmith`: the same generator as a plugin of protoc or buf."""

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
    parse_options,
)
from .._render import all_modules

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
        schema = Schema(request.proto_file)
        shared = SharedPackages(_options(request.parameter))
        modules = all_modules(
            schema, shared.options_for(schema, {*request.file_to_generate})
        )
    except Error as error:
        response.error = str(error)
    else:
        for warning in shared.warnings:
            print(warning, file=sys.stderr)
        for path, text in modules.items():
            response.file.add(name=path, content=text)
    return response


def _options(parameter: str) -> Options:
    """Read `grpc,views=true,no-comments,extern=PATH_PREFIX=PACKAGE`."""
    on, extern = set(), []
    for item in filter(None, map(str.strip, parameter.split(","))):
        key, _, value = item.partition("=")
        if key == "extern":
            extern.append(value)
        elif key not in SWITCHES:
            keys = (*SWITCHES, "extern")
            hint = suggestion(key, keys) or f"; the options are {', '.join(keys)}"
            raise Error(f"there is no option {key!r}{hint}")
        elif value in ("", "true"):
            on.add(key)
        elif value != "false":
            raise Error(f"the option {key} must be true or false, not {value!r}")
    return parse_options(on, extern, {})
