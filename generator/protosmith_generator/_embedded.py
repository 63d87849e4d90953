"""Reads the descriptor out of a generated module, without running the module."""

import ast
import re
from typing import NamedTuple

from google.protobuf.descriptor_pb2 import FileDescriptorProto
from google.protobuf.message import DecodeError

_FOOTER = "\n_FILE = _pb.file("
_BYTES = r"""\s*b(?:'(?:[^'\\\n]|\\.)*+'|"(?:[^"\\\n]|\\.)*+")"""
# Google's modules since protoc 3.20, those before, and protobuf-py's.
_FOREIGN = re.compile(
    rf"(?:AddSerializedFile\(|serialized_pb=|file_desc\()((?:{_BYTES})+)"
)
_DAMAGE = (ValueError, SyntaxError, KeyError, TypeError, DecodeError)


class Footer(NamedTuple):
    descriptor: bytes
    file: FileDescriptorProto
    # The module of each file that it imports.
    imports: list[str]


def footer_of(module: str) -> Footer | None:
    """The footer of one of our modules, or None when that is damaged."""
    try:
        foot = ast.parse(module[module.index(_FOOTER) :])
        keywords = {k.arg: k.value for k in ast.walk(foot) if type(k) is ast.keyword}
        descriptor = ast.literal_eval(keywords["descriptor"])
        imports = ast.literal_eval(keywords.get("imports", "[]"))
        return Footer(descriptor, FileDescriptorProto.FromString(descriptor), imports)
    except _DAMAGE:
        return None


def embedded_file(module: str) -> FileDescriptorProto | None:
    """The schema in a module of Google's, protobuf-py's or ours."""
    if footer := footer_of(module):
        return footer.file
    try:
        found = _FOREIGN.search(module)
        literal = found and ast.literal_eval(f"({found[1]})")
        return FileDescriptorProto.FromString(literal) if literal else None
    except _DAMAGE:
        return None
