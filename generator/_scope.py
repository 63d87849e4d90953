"""How one generated module reaches the names that its code needs.

Asking for a name imports it. It comes under its own name where that is free, and
under a private alias where the module, or the class body given as `shadowed`, binds
the name to something else. No schema name starts with `_`, so an alias is always safe.
"""

from __future__ import annotations

import itertools
from collections.abc import Container, Iterable
from typing import NamedTuple

from ._model import Field, Symbol
from ._naming import module_parts
from ._options import WELL_KNOWN_PACKAGE, Options

_HERE = ""
_STANDARD = ("abc", "builtins", "collections", "typing")
_PYTHON_TYPES = {
    "double": "float",
    "float": "float",
    "bool": "bool",
    "string": "str",
    "bytes": "bytes",
}


class Import(NamedTuple):
    """`from module import names`, or `import module as alias` if there are none."""

    module: str
    names: tuple[str, ...] = ()
    alias: str = ""


class Scope:
    """The module of kind `suffix` for `file`, which itself binds the `declared` names."""

    def __init__(
        self, file: str, suffix: str, options: Options, declared: Iterable[str]
    ) -> None:
        self._file = file
        self._suffix = suffix
        self._options = options
        # Each bound name's origin: a module and a name in it, or "" for all of it.
        self._bound = {name: (_HERE, name) for name in (*declared, "_FILE")}
        self._aliases: dict[tuple[str, str], str] = {}
        self._exported: set[str] = set()
        self._modules: dict[tuple[str, str], str] = {}

    def module_of(self, file: str, suffix: str = "pb") -> str:
        """How an import statement names one of a file's modules."""
        if (file, suffix) not in self._modules:
            self._modules[file, suffix] = self._locate(file, suffix)
        return self._modules[file, suffix]

    def module(self, module: str, alias: str) -> str:
        """Import a whole module, under an alias such as `_pb`."""
        return self._alias((module, ""), alias)

    def name(self, module: str, name: str, shadowed: Container[str] = ()) -> str:
        """A name from any module. One of this module's own has the module `""`."""
        origin = module, name
        if name not in shadowed and self._bound.setdefault(name, origin) == origin:
            return name
        return self._alias(origin, "_" + name)

    def builtin(self, name: str, shadowed: Container[str] = ()) -> str:
        return self.name("builtins", name, shadowed)

    def symbol(self, symbol: Symbol, shadowed: Container[str] = ()) -> str:
        """A message or enum class, wherever it is declared."""
        outer, *inner = symbol.path
        return ".".join([self.name(self._home(symbol), outer, shadowed), *inner])

    def element_type(self, field: Field, shadowed: Container[str] = ()) -> str:
        """The type of a field's value, of its elements, or of a map's values."""
        if field.type is not None:
            return self.symbol(field.type, shadowed)
        return self.scalar_type(field.kind, shadowed)

    def scalar_type(self, kind: str, shadowed: Container[str] = ()) -> str:
        return self.builtin(_PYTHON_TYPES.get(kind, "int"), shadowed)

    def export(self, module: str, name: str) -> None:
        """Re-export a name unless it is taken. Call this before asking for others."""
        if self.name_is_free(name):
            self._bound[name] = module, name
            self._exported.add(name)

    def export_symbol(self, symbol: Symbol) -> None:
        self.export(self._home(symbol), symbol.python_name)

    def name_is_free(self, name: str) -> bool:
        return name not in self._bound

    def imports(self) -> list[list[Import]]:
        """The import statements in sorted groups. Call this after all the others."""
        self.name("__future__", "annotations")
        plain: dict[str, list[str]] = {}
        found = []
        for bound, (module, name) in sorted(self._bound.items(), key=_by_origin):
            if module == _HERE or (module, name) == ("builtins", bound):
                continue
            if not name:
                found.append(Import(module, alias=bound))
            elif bound != name or bound in self._exported:
                found.append(Import(module, (f"{name} as {bound}",)))
            else:
                plain.setdefault(module, []).append(name)
        found += [Import(module, tuple(names)) for module, names in plain.items()]
        found.sort(key=_import_order)
        return [list(group) for _, group in itertools.groupby(found, _section)]

    def own_aliases(self) -> list[tuple[str, str]]:
        """Pairs of an alias and the module's own name that it must be assigned."""
        aliases = self._aliases.items()
        return sorted((a, name) for (module, name), a in aliases if module == _HERE)

    def _alias(self, origin: tuple[str, str], wanted: str) -> str:
        if origin not in self._aliases:
            numbered = (f"{wanted}_{number}" for number in itertools.count(2))
            names = itertools.chain([wanted], numbered)
            alias = self._aliases[origin] = next(filter(self.name_is_free, names))
            self._bound[alias] = origin
        return self._aliases[origin]

    def _home(self, symbol: Symbol) -> str:
        if (symbol.file, "pb") == (self._file, self._suffix):
            return _HERE
        module = self.module_of(symbol.file)
        well_known = module.startswith(WELL_KNOWN_PACKAGE + ".")
        return WELL_KNOWN_PACKAGE if well_known else module

    def _locate(self, file: str, suffix: str) -> str:
        target = module_parts(file, suffix)
        if (package := self._options.package_of(file)) is not None:
            return ".".join((package, *target))
        folders = module_parts(self._file)[:-1]
        shared = 0
        while shared < len(folders) and folders[: shared + 1] == target[: shared + 1]:
            shared += 1
        return "." * (len(folders) - shared + 1) + ".".join(target[shared:])


# The order is isort's, so that a project's linter has nothing to say.


def _by_origin(binding: tuple[str, tuple[str, str]]) -> tuple[int, str, str]:
    return _name_order(binding[1][1])


def _name_order(name: str) -> tuple[int, str, str]:
    rank = 0 if len(name) > 1 and name.isupper() else 1 if name[:1].isupper() else 2
    return rank, name.lower(), name


def _section(statement: Import) -> int:
    top = statement.module.partition(".")[0]
    if top == "__future__":
        return 0
    return 1 if top in _STANDARD else 2 if top else 3


def _import_order(statement: Import) -> tuple[object, ...]:
    module = statement.module.lstrip(".")
    first = statement.names[0].partition(" ")[0] if statement.names else ""
    dots = len(statement.module) - len(module)
    return _section(statement), bool(first), -dots, module, _name_order(first)
