"""The text of docstrings: a schema's comments, deprecation and declarations."""

import textwrap

from google.protobuf.descriptor_pb2 import FileDescriptorProto

# The field numbers and indexes that lead from a file's descriptor to one element.
Location = tuple[int, ...]


def comments_of(file: FileDescriptorProto) -> dict[Location, str]:
    return {
        tuple(location.path): paragraphs(
            _cleaned(location.leading_comments), _cleaned(location.trailing_comments)
        )
        for location in file.source_code_info.location
        if location.leading_comments or location.trailing_comments
    }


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
