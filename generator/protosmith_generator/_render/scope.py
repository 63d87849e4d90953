"""How one generated module reaches the names that its code needs.

Asking for a name imports it. It comes under its own name where that is free, and
under a private alias where the module, or the class body given as `shadowed`, binds
the name to something else. No schema name starts with `_`, so an alias is always safe.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Container, Iterator, Sequence
from typing import NamedTuple

from .._model import (
    WELL_KNOWN_PACKAGE,
    Field,
    Oneof,
    Options,
    Symbol,
    module_parts,
    split_name,
)
from .escape import literal
from .layout import Brackets

HERE = ""
# Starts the origin of a name that is imported for checkers alone.
_UNRUN = "?"
# pyright gives up on a long chain of `|`.
_WIDEST_CHAIN = 64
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

    def bound(self) -> list[str]:
        return [name.rpartition(" ")[2] for name in self.names] or [self.alias]


class Deprecation(NamedTuple):
    """How a module spells `TYPE_CHECKING`, and its decorator for what is deprecated."""

    checking: str
    decorator: str


class Head(NamedTuple):
    """All that stands above a module's declarations."""

    # Sorted groups of imports, and those of an oversized module that `function` runs.
    groups: list[list[Import]]
    deferred: list[Import]
    function: str
    exported: Brackets
    # None when the module declares nothing deprecated.
    deprecation: Deprecation | None
    names_deprecated: bool
    # The imports of the user's types, and how the module spells `TYPE_CHECKING` for them.
    for_checkers: list[Import]
    checking: str


class Scope:
    """The module of kind `suffix` for `file`, which itself binds the `declared` names.

    `size.py` says what a `oversized` module is.
    """

    def __init__(
        self,
        file: str,
        suffix: str,
        options: Options,
        declared: Sequence[str],
        oversized: bool = False,
    ) -> None:
        self.oversized = oversized
        self._file = file
        self._suffix = suffix
        self._options = options
        # Each bound name's origin: a module and a name in it, or "" for all of it.
        self._bound = {name: (HERE, name) for name in (*declared, "_FILE")}
        self._aliases: dict[tuple[str, str], str] = {}
        self._declared = declared
        self._exported: set[str] = set()
        self._deprecation: Deprecation | None = None
        self._names_deprecated = False
        self._checking = ""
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
        """A name from any module. One of this module's own has the module `HERE`."""
        origin = module, name
        if name not in shadowed and self._bound.setdefault(name, origin) == origin:
            return name
        return self._alias(origin, "_" + name)

    def reserve(self, wanted: str) -> str:
        """A private name that the caller binds itself."""
        name = self._free(wanted)
        self._bound[name] = HERE, name
        return name

    def builtin(self, name: str, shadowed: Container[str] = ()) -> str:
        return self.name("builtins", name, shadowed)

    def user_type(self, dotted: str, shadowed: Container[str] = ()) -> str:
        """A type from the settings. Only checkers import it, so it may import us."""
        module, (outer, *inner) = split_name(dotted)
        if module == "builtins":
            return ".".join([self.builtin(outer, shadowed), *inner])
        self._checking = self.type_checking()
        if outer.startswith("_"):
            # It could be one of our aliases, or be mangled in a class body.
            name = self._alias((_UNRUN + module, outer), f"_{outer.strip('_')}_type")
        else:
            name = self.name(_UNRUN + module, outer, shadowed)
        return ".".join([name, *inner])

    def symbol(self, symbol: Symbol, shadowed: Container[str] = ()) -> str:
        """A message or enum class, wherever it is declared."""
        self.mention(symbol)
        outer, *inner = symbol.path
        return ".".join([self.name(self._home(symbol), outer, shadowed), *inner])

    def mention(self, symbol: Symbol) -> None:
        """Note that the module names a type, or the type's view."""
        self._names_deprecated |= symbol.path_deprecated

    def type_checking(self, shadowed: Container[str] = ()) -> str:
        """Checkers know this constant only by its own name, so it takes no alias."""
        name, origin = "TYPE_CHECKING", ("typing", "TYPE_CHECKING")
        if name not in shadowed and self._bound.setdefault(name, origin) == origin:
            return name
        return f"{self.module('typing', '_typing')}.{name}"

    def deprecated(self, full_name: str) -> Brackets:
        """The decorator that has checkers flag each use of a class or a method."""
        if self._deprecation is None:
            decorator = self._free("_deprecated")
            self._bound[decorator] = HERE, decorator
            self._deprecation = Deprecation(self.type_checking(), decorator)
        self._names_deprecated = True
        reason = literal(f"{full_name} is deprecated in its schema")
        return Brackets(f"@{self._deprecation.decorator}(", [reason])

    def decorator(self, symbol: Symbol) -> Brackets | None:
        return self.deprecated(symbol.full_name) if symbol.deprecated else None

    def element_type(self, field: Field, shadowed: Container[str] = ()) -> str:
        """The type of a field's value, of its elements, or of a map's values."""
        if field.conversion is not None:
            return self.user_type(field.conversion.type, shadowed)
        if field.type is not None:
            return self.symbol(field.type, shadowed)
        return self.scalar_type(field.kind, shadowed)

    def scalar_type(self, kind: str, shadowed: Container[str] = ()) -> str:
        return self.builtin(_PYTHON_TYPES.get(kind, "int"), shadowed)

    def choices(
        self,
        oneof: Oneof,
        element_type: Callable[[Field, Container[str]], str],
        shadowed: Container[str],
    ) -> list[str]:
        """The members of the union that a oneof's own attribute holds."""
        pair = self.builtin("tuple", shadowed)
        tag = self.name("typing", "Literal", shadowed)
        union = [
            f"{pair}[{tag}[{literal(m.name)}], {element_type(m, shadowed)}]"
            for m in oneof.members
        ]
        union.append("None")
        if len(oneof.members) > _WIDEST_CHAIN:
            return [f"{self.name('typing', 'Union', shadowed)}[{', '.join(union)}]"]
        return union

    def export(self, symbol: Symbol) -> None:
        """Re-export a name unless it is taken. Call this before asking for others."""
        if (name := symbol.python_name) not in self._bound:
            self._bound[name] = self._home(symbol), name
            self._exported.add(name)
            self.mention(symbol)

    def own_aliases(self) -> list[str]:
        """The statements that give the module's own names their aliases."""
        aliases = self._aliases.items()
        pairs = sorted((a, name) for (module, name), a in aliases if module == HERE)
        if self.oversized and pairs:
            # Only annotations use these, and in quotes pyright need not follow them.
            kind = self.name("typing", "TypeAlias")
            return [f"{alias}: {kind} = {literal(name)}" for alias, name in pairs]
        return [f"{alias} = {name}" for alias, name in pairs]

    def head(self) -> Head:
        """Call this after all the others."""
        self.name("__future__", "annotations")
        found = sorted(self._statements(), key=_import_order)
        for_checkers = [
            statement._replace(module=statement.module.removeprefix(_UNRUN))
            for statement in found
            if statement.module.startswith(_UNRUN)
        ]
        found = [s for s in found if not s.module.startswith(_UNRUN)]
        # pyright knows `Final` and `ClassVar` only from an import at the top.
        deferred = [s for s in found if self.oversized and _section(s) > 1]
        at_top = found[: len(found) - len(deferred)]
        groups = [list(group) for _, group in itertools.groupby(at_top, _section)]
        names = sorted({*self._declared, *self._exported})
        # Checkers want to be told what an empty list holds.
        start = "__all__ = [" if names else "__all__: list[str] = ["
        return Head(
            groups,
            deferred,
            self._free("_imports"),
            Brackets(start, [literal(name) for name in names], "]"),
            self._deprecation,
            self._names_deprecated,
            for_checkers,
            self._checking,
        )

    def _statements(self) -> Iterator[Import]:
        plain: dict[str, list[str]] = {}
        for bound, (module, name) in sorted(self._bound.items(), key=_by_origin):
            if module == HERE or (module, name) == ("builtins", bound):
                continue
            if not name:
                yield Import(module, alias=bound)
            elif bound != name or bound in self._exported:
                yield Import(module, (f"{name} as {bound}",))
            else:
                plain.setdefault(module, []).append(name)
        yield from (Import(module, tuple(names)) for module, names in plain.items())

    def _alias(self, origin: tuple[str, str], wanted: str) -> str:
        if origin not in self._aliases:
            alias = self._aliases[origin] = self._free(wanted)
            self._bound[alias] = origin
        return self._aliases[origin]

    def _free(self, wanted: str) -> str:
        numbered = (f"{wanted}_{number}" for number in itertools.count(2))
        names = itertools.chain([wanted], numbered)
        return next(name for name in names if name not in self._bound)

    def _home(self, symbol: Symbol) -> str:
        if (symbol.file, "pb") == (self._file, self._suffix):
            return HERE
        module = self.module_of(symbol.file)
        well_known = module.startswith(WELL_KNOWN_PACKAGE + ".")
        return WELL_KNOWN_PACKAGE if well_known else module

    def _locate(self, file: str, suffix: str) -> str:
        return module_from(self._file, file, suffix, self._options)


def module_from(importer: str, file: str, suffix: str, options: Options) -> str:
    """A file's module, as a module of the file `importer` imports it."""
    target = module_parts(file, suffix)
    if (package := options.package_of(file)) is not None:
        return ".".join((package, *target))
    if options.top_level:
        return ".".join(target)
    folders = module_parts(importer)[:-1]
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
