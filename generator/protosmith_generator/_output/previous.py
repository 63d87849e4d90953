"""The schemas of an earlier run, read from its modules without running them."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from google.protobuf.descriptor_pb2 import DescriptorProto

from protosmith import Error

from .._embedded import footer_of
from .._model import Declaration, Schema, Symbol, module_path
from .._render import source_of
from .breaking import BreakingChange, Comparison
from .conversions import changed_conversions


class Verdict(NamedTuple):
    changes: list[BreakingChange]
    # Each file that could not be compared, with the reason.
    unchecked: dict[str, str]


def judge(
    before: Mapping[str, str],
    after: Mapping[str, str],
    schema: Schema,
    lives_on: Callable[[str], bool],
) -> Verdict:
    """What `schema` breaks, given an output folder's texts before and after, by path.

    A schema that has left the output has not changed if it `lives_on` elsewhere.
    """
    names = {module_path(name): name for name in schema.files}
    stored, unchecked = {}, {}
    for path, text in before.items():
        name = source_of(text) or names.get(path)
        if text == after.get(path) or not name or path != module_path(name):
            continue
        footer = footer_of(text)
        if footer is None or footer.file.name != name:
            unchecked[name] = f"its old module {path} is damaged"
        elif name not in schema.files or footer.descriptor != schema.descriptor(name):
            stored[name] = footer.file
    retyped = changed_conversions(before, after)
    if not stored:
        return Verdict(retyped, unchecked)
    new = {name for path, name in names.items() if path in after and path not in before}
    new |= stored.keys()
    unchanged = (file for name, file in schema.files.items() if name not in new)
    comparison = Comparison(_PreviousSchema([*stored.values(), *unchanged]), schema)
    changes: list[BreakingChange] = []
    for name in sorted(n for n in stored if n in schema.files or not lives_on(n)):
        try:
            changes += comparison.changes_in(name)
        except Error as error:
            unchecked[name] = str(error)
    return Verdict(changes + retyped, unchecked)


class _PreviousSchema(Schema):
    """A type that is no longer imported is known by its name alone."""

    def descriptor(self, name: str) -> bytes:
        return b""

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
