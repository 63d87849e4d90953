"""Clear every field that carries a custom option, at any depth, in any schema.

    python examples/scrub.py proto/ shop.Customer marks.sensitive < in.pb > out.pb

The option is a `bool` that extends `google.protobuf.FieldOptions`. Fields that the schema
lacks are kept, and an `Any` of a type that it lacks is an error.
"""

import argparse
import sys

from protosmith import Error, Extension, Message, Registry, reflect
from protosmith.generator import load
from protosmith.wkt import Any, FieldOptions


def scrub(
    message: Message, mark: Extension[FieldOptions, bool], registry: Registry
) -> None:
    """Clear the fields and extensions whose declaration sets `mark`."""
    if isinstance(message, Any) and message.type_url:
        content = message.unpack(registry.message(message.type_url.rpartition("/")[2]))
        scrub(content, mark, registry)
        message.value = content.encode(partial=True)
    for field, value in reflect.all_fields(message, registry=registry).items():
        if mark.get(field.options):
            reflect.clear_field(message, field)
        elif field.type == "message":
            children = value.values() if field.is_map else value
            for child in children if field.is_map or field.is_repeated else [value]:
                scrub(child, mark, registry)


def main() -> None:
    parser = argparse.ArgumentParser(description="Clear marked fields of a message.")
    parser.add_argument("schema", help="a folder, .proto file or descriptor set")
    parser.add_argument("type", help="the full name of the message on standard input")
    parser.add_argument("option", help="the full name of the option")
    arguments = parser.parse_args()
    try:
        registry = load(arguments.schema)
        message = registry.message(arguments.type).decode(sys.stdin.buffer.read())
        scrub(message, registry.extension(arguments.option), registry)
    except (Error, KeyError, TypeError) as error:
        parser.error(str(error))
    message.encode_into(sys.stdout.buffer, partial=True)


if __name__ == "__main__":
    main()
