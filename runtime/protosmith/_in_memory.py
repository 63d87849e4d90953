"""Generated modules that exist in memory alone, and how their classes are pickled.

pickle and cloudpickle send a class as its `__module__` and name. Here `__module__` is a
string that pickles as a call, which makes the modules again wherever they are missing.
Pickles name this module, so it stays where it is.
"""

from __future__ import annotations

import copyreg
import importlib
import operator
import os
import sys
import weakref
import zlib
from collections.abc import Iterable, Iterator, Mapping
from types import CodeType, ModuleType
from typing import Any

from ._core import Enum, cached, locks
from ._messages import LOADED_PREFIX, PickledCall

# Unpickled packages stay, or a worker would make the classes again for every task.
_unpickled: set[object] = set()


class _Package:
    """Alive for as long as any of its classes is."""

    def __init__(self, name: str, texts: Mapping[str, str]) -> None:
        self.name = name
        self.texts = texts
        self.modules = [self._empty_module(path) for path in texts]

    def _empty_module(self, path: str) -> ModuleType:
        dotted = f"{self.name}.{path.removesuffix('.py').replace('/', '.')}"
        parent, _, leaf = dotted.rpartition(".")
        name = _Name(parent if leaf == "__init__" else dotted)
        name.package = self
        module = ModuleType(name)
        module.__package__ = parent
        if leaf == "__init__":
            module.__path__ = []
        return module

    def run(self, codes: Iterable[CodeType] = ()) -> None:
        _forget_freed_modules()
        for module, code in zip(self.modules, codes or compile_modules(self.texts)):
            sys.modules[str(module.__name__)] = _WeakModule(module)  # type: ignore[assignment]
            exec(code, vars(module))
            # An enum may be nested, but each other kind of class has one at the top.
            for cls in (Enum, *filter(_is_loaded_class, vars(module).values())):
                copyreg.pickle(type(cls), _reduce_class)

    @cached
    def packed(self) -> bytes:
        parts = (part for pair in self.texts.items() for part in pair)
        return zlib.compress("\0".join(parts).encode())


class _Name(str):
    package: _Package

    def __reduce__(self) -> tuple[Any, ...]:
        return revive, (str(self), self.package.name, self.package.packed)


def _is_loaded_class(value: object) -> bool:
    return isinstance(value, type) and isinstance(value.__module__, _Name)


def _reduce_class(cls: type) -> str | tuple[Any, ...]:
    """Before protocol 4, pickle itself would write `__module__` as plain text."""
    if not _is_loaded_class(cls):
        return cls.__qualname__
    module = PickledCall(importlib.import_module, cls.__module__)
    return operator.attrgetter(cls.__qualname__), (module,)


class _WeakModule:
    """A module's entry in `sys.modules`, which does not keep it alive."""

    __slots__ = ("_module",)

    def __init__(self, module: ModuleType) -> None:
        object.__setattr__(self, "_module", weakref.ref(module))

    @property
    def __dict__(self) -> dict[str, Any]:  # type: ignore[override]
        return getattr(self._module(), "__dict__", {})

    def __getattr__(self, name: str) -> Any:
        if name not in (names := self.__dict__):
            raise AttributeError(name)
        return names[name]

    def __setattr__(self, name: str, value: object) -> None:
        self.__dict__[name] = value


def _forget_freed_modules() -> None:
    for name, module in sys.modules.copy().items():
        if type(module) is _WeakModule and not vars(module):  # type: ignore[comparison-overlap]
            sys.modules.pop(name, None)


def compile_modules(texts: Mapping[str, str]) -> Iterator[CodeType]:
    for path, text in texts.items():
        yield compile(text, f"<{path}>", "exec", dont_inherit=True)


def run_modules(
    texts: Mapping[str, str], codes: Iterable[CodeType] = ()
) -> list[ModuleType]:
    """Run generated modules, given by path and in order, as a new package.

    `codes` is what `compile_modules` gave for them, if that is at hand.
    """
    package = _Package(LOADED_PREFIX + os.urandom(8).hex(), texts)
    package.run(codes)
    return package.modules


def text_in_memory(module: str, sibling: str) -> str | None:
    """If `module` is in memory, the source of a module of its package, or ""."""
    if not isinstance(module, _Name):
        return None
    path = sibling.partition(module.package.name + ".")[2].replace(".", "/")
    return module.package.texts.get(path + ".py", "")


def revive(module: str, package_name: str, packed: bytes) -> str:
    """Pickles call this. Returns the name of a module that can now be imported."""
    with locks.set_up:
        package = getattr(getattr(sys.modules.get(module), "__name__", 0), "package", 0)
        if not package:
            parts = zlib.decompress(packed).decode().split("\0")
            package = _Package(package_name, dict(zip(parts[::2], parts[1::2])))
            package.run()
        _unpickled.add(package)
    return module
