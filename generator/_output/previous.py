"""The schemas of the last run, read from its modules without running them."""

import ast
from collections.abc import Mapping, Sequence

from google.protobuf.descriptor_pb2 import DescriptorProto, FileDescriptorProto
from google.protobuf.message import DecodeError

from .._model import Declaration, Schema, Symbol

_FOOTER = "\n_FILE = _pb.file("


def stored_descriptor(module: str) -> bytes | None:
    """The descriptor at a module's footer, or None when that is damaged."""
    try:
        foot = ast.parse(module[module.rindex(_FOOTER) :])
        keywords = {k.arg: k.value for k in ast.walk(foot) if type(k) is ast.keyword}
        descriptor: bytes = ast.literal_eval(keywords["descriptor"])
        FileDescriptorProto.FromString(descriptor)
    except (ValueError, SyntaxError, KeyError, TypeError, DecodeError):
        return None
    return descriptor


class PreviousSchema(Schema):
    """The `stored` descriptors, beside files that have not changed.

    A type that is no longer imported is known by its name alone.
    """

    def __init__(
        self, stored: Mapping[str, bytes], unchanged: Sequence[FileDescriptorProto]
    ) -> None:
        files = [FileDescriptorProto.FromString(data) for data in stored.values()]
        names = [file.name for file in (*files, *unchanged)]
        super().__init__([*files, *unchanged], dict.fromkeys(names, b""))

    def public_imports(self, name: str) -> list[str]:
        return []

    def _find(self, type_name: str) -> tuple[Symbol, Declaration]:
        if self.declares(type_name):
            return super()._find(type_name)
        return Symbol(type_name[1:], "", (type_name,)), DescriptorProto()

    def _add(self, symbol: Symbol, declaration: Declaration) -> None:
        # Runs on single files can leave a type that has moved in two modules.
        if not self.declares("." + symbol.full_name):
            super()._add(symbol, declaration)
