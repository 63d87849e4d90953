"""The text of docstrings: a schema's comments, deprecation and declarations."""

import textwrap
from collections.abc import Iterator
from typing import Any

from google.protobuf.descriptor_pb2 import FileDescriptorProto

# The field numbers and indexes that lead from a file's descriptor to one element.
Location = tuple[int, ...]

# The fields of a file, and of each kind of declaration, that hold declarations.
_PARTS = {
    "FileDescriptorProto": ("message_type", "enum_type", "extension", "service"),
    "DescriptorProto": ("field", "oneof_decl", "nested_type", "enum_type", "extension"),
    "EnumDescriptorProto": ("value",),
    "ServiceDescriptorProto": ("method",),
}
FILE_STATEMENTS = (
    FileDescriptorProto.SYNTAX_FIELD_NUMBER,
    FileDescriptorProto.EDITION_FIELD_NUMBER,
    FileDescriptorProto.PACKAGE_FIELD_NUMBER,
)


def comments_of(file: FileDescriptorProto) -> dict[Location, str]:
    return {
        tuple(location.path): paragraphs(
            _cleaned(location.leading_comments), _cleaned(location.trailing_comments)
        )
        for location in file.source_code_info.location
        if location.leading_comments or location.trailing_comments
    }


def comments_by_name(file: FileDescriptorProto) -> dict[str, str]:
    """By full name. The file's own is under ""."""
    comments = comments_of(file)
    places = _places(file, file.package, ())
    own = paragraphs(*(comments.get((number,), "") for number in FILE_STATEMENTS))
    return {"": own} | {name: comments[at] for name, at in places if at in comments}


def _places(parent: Any, scope: str, at: Location) -> Iterator[tuple[str, Location]]:
    for part in _PARTS.get(parent.DESCRIPTOR.name, ()):
        number = parent.DESCRIPTOR.fields_by_name[part].number
        for index, child in enumerate(getattr(parent, part)):
            name = f"{scope}.{child.name}" if scope else child.name
            yield name, (*at, number, index)
            # An enum's values are named in the scope around it.
            inner = scope if part == "enum_type" else name
            yield from _places(child, inner, (*at, number, index))


def paragraphs(*texts: str) -> str:
    return "\n\n".join(filter(None, texts))


def ascii_escaped(text: str) -> str:
    """What stands between the double quotes of a string literal."""
    return text.encode("unicode_escape").decode("ascii").replace('"', "\\x22")


def _cleaned(comment: str | bytes) -> str:
    if not comment:
        return ""
    # protobuf gives bytes for a comment that is not UTF-8.
    text = comment.decode(errors="replace") if isinstance(comment, bytes) else comment
    lines = [line.rstrip() for line in text.split("\n")]
    if lines[0] == "*":
        # What protoc leaves of the `/**` that opens a block.
        del lines[0]
    return textwrap.dedent("\n".join(lines)).strip("\n")
