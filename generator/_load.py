"""The generator run in memory."""

import itertools
import os
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from types import ModuleType

from protosmith import Registry

from ._paths import absolute

_Path = str | os.PathLike[str]
_serial = itertools.count(1)


def load(
    source: _Path | Iterable[_Path],
    *,
    include: _Path | Iterable[_Path] = (),
    views: bool = False,
) -> Registry:
    """Make classes from schemas without writing any file.

    A source is a folder, a `.proto` file or a FileDescriptorSet file. `include` adds
    roots to search for imports, and `views` makes the view classes too. Bad input
    raises `protosmith.Error`. The classes are freed with the last reference to them.
    """
    return load_paths(_several(source), _several(include), views=views)


def load_paths(
    paths: Sequence[Path],
    include: Sequence[Path],
    *,
    protoc: str | None = None,
    views: bool = False,
) -> Registry:
    # Imported here, so that the commands start without protobuf and Jinja.
    from ._input import Sources
    from ._model import Options
    from ._render import all_modules

    schema = Sources(paths, include).read(protoc, comments=False)
    options = Options(comments=False, views=views, formatted=False)
    modules = _execute(all_modules(schema, options))
    return Registry(module for module in modules if hasattr(module, "_FILE"))


def _several(paths: _Path | Iterable[_Path]) -> list[Path]:
    if isinstance(paths, (str, os.PathLike)):
        return [absolute(paths)]
    return [absolute(path) for path in paths]


def _execute(texts: Mapping[str, str]) -> list[ModuleType]:
    """Run modules in order, in a package that is importable only meanwhile."""
    package = f"_protosmith_loaded_{next(_serial)}"
    modules = []
    try:
        for path, text in texts.items():
            module = _empty_module(f"{package}/{path}")
            modules.append(module)
            sys.modules[module.__name__] = module
            exec(compile(text, f"<{path}>", "exec", dont_inherit=True), vars(module))
    finally:
        for module in modules:
            del sys.modules[module.__name__]
    return modules


def _empty_module(path: str) -> ModuleType:
    package, _, name = path.removesuffix(".py").replace("/", ".").rpartition(".")
    module = ModuleType(package if name == "__init__" else f"{package}.{name}")
    module.__package__ = package
    if name == "__init__":
        module.__path__ = []
    return module
