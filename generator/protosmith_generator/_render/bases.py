"""How a message module imports the user's classes that `bases` names.

The statements need nothing of the runtime, so the module stays in format 1.
"""

from __future__ import annotations

from typing import NamedTuple

from .._model import Options, bases_of, split_name
from .escape import literal
from .scope import Scope


class BaseImport(NamedTuple):
    """`from module import name as alias`, and the checks of the class `reference`."""

    module: str
    name: str
    alias: str
    reference: str
    # The statements that raise each error, and the condition of the second.
    missing: str
    is_not_plain: str
    not_plain: str
    # What a failed import is caught as.
    caught: str


class Bases:
    def __init__(self, scope: Scope, options: Options) -> None:
        self._scope = scope
        self._options = options
        self._error = ""
        # An oversized module imports in a function, for the reason in `size.py`.
        self.function = scope.reserve("_bases") if scope.oversized else ""
        self.imports: dict[str, BaseImport] = {}

    def of(self, message: str) -> list[str]:
        """The message's bases, as its class statement spells them."""
        bases = bases_of(message, self._options)
        for name, key in bases.items():
            if name not in self.imports:
                self.imports[name] = self._import(name, key)
        return [self.imports[name].reference for name in bases]

    def _import(self, name: str, key: str) -> BaseImport:
        scope = self._scope
        module, (outer, *inner) = split_name(name)
        # A class body would mangle a name that starts with two underscores.
        alias = scope.reserve("_" + (outer.lstrip("_") or "Base"))
        reference = ".".join([alias, *inner])
        self._error = error = self._error or scope.reserve("_error")
        kind = scope.builtin("type")
        setting = f"bases '{key}' names {name}, which"
        missing = f'{literal(f"{setting} cannot be imported: ")} f"{{{error}}}"'
        not_plain = literal(f"{setting} must be a plain class: ")
        not_plain += " " + literal("no ABC, no Protocol and no other metaclass")
        return BaseImport(
            module,
            outer,
            alias,
            reference,
            f"raise {scope.builtin('ImportError')}({missing}) from {error}",
            f"{kind}({reference}) is not {kind}",
            f"raise {scope.builtin('TypeError')}({not_plain})",
            f"{scope.builtin('Exception')} as {error}",
        )
