"""The generator run in memory."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from protosmith import Registry
from protosmith._for_generator import run_modules

from ._paths import absolute

_Path = str | os.PathLike[str]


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
    modules = run_modules(all_modules(schema, options))
    return Registry(module for module in modules if hasattr(module, "_FILE"))


def _several(paths: _Path | Iterable[_Path]) -> list[Path]:
    if isinstance(paths, (str, os.PathLike)):
        return [absolute(paths)]
    return [absolute(path) for path in paths]
