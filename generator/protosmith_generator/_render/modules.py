"""Which modules a schema gives, and their text."""

import posixpath
import sys
from collections.abc import Callable, Iterable

from protosmith import Error

from .._model import File, Options, Schema, module_parts, module_path, resolve
from . import grpc, messages, views
from .header import PACKAGE_HEADER

# Each kind of module by its suffix: the option that asks for it, and the function that
# returns its text, or None when the file needs none.
KINDS: dict[str, tuple[str | None, Callable[[File, Options], str | None]]] = {
    "pb": (None, messages.render),
    "view": ("views", views.render),
    "grpc": ("grpc", grpc.render),
}
# Packages that generated code and its users import.
_TAKEN = {*sys.stdlib_module_names, "grpc", "protosmith"}


def files_to_generate(schema: Schema, options: Options) -> list[str]:
    """The files that are neither well known nor extern, each after its imports."""
    names = [n for n in schema.in_import_order() if options.package_of(n) is None]
    _refuse_collisions(sorted(names), options)
    if options.top_level:
        _refuse_taken_names(names)
    return names


def modules_of(schema: Schema, name: str, options: Options) -> dict[str, str]:
    """One file's modules, by their paths in the output folder."""
    file = resolve(schema, name, options.comments, options.types)
    modules = {}
    for suffix in _suffixes(options):
        _, render = KINDS[suffix]
        if (text := render(file, options)) is not None:
            modules[module_path(name, suffix)] = text
    return modules


def packages_of(paths: Iterable[str], options: Options) -> dict[str, str]:
    """The `__init__.py` of every folder above some modules."""
    folders = set()
    for path in paths:
        while path:
            path = posixpath.dirname(path)
            folders.add(posixpath.join(path, "__init__.py"))
    if options.top_level:
        # `google` must stay a namespace package, or it would hide Google's libraries.
        folders = {
            f for f in folders if f.split("/")[0] not in ("__init__.py", "google")
        }
    return dict.fromkeys(sorted(folders), PACKAGE_HEADER + "\n")


def all_modules(schema: Schema, options: Options) -> dict[str, str]:
    """Every file of the output folder, in an order in which they can be run."""
    modules = {}
    for name in files_to_generate(schema, options):
        modules.update(modules_of(schema, name, options))
    return packages_of(modules, options) | modules


def _suffixes(options: Options) -> list[str]:
    return [s for s, (flag, _) in KINDS.items() if not flag or getattr(options, flag)]


def _refuse_taken_names(names: list[str]) -> None:
    for name in names:
        if (top := module_parts(name)[0]) in _TAKEN:
            raise Error(
                f"{name} cannot be generated at the top of a project, where its folder "
                f"would hide Python's package {top}; give --out a folder of its own"
            )


def _refuse_collisions(names: list[str], options: Options) -> None:
    modules: dict[str, str] = {}
    for name in names:
        for suffix in _suffixes(options):
            path = module_path(name, suffix)
            if (first := modules.setdefault(path, name)) != name:
                raise Error(f"{first} and {name} would both become {path}; rename one")
    for path, name in modules.items():
        while path := posixpath.dirname(path):
            if other := modules.get(path + ".py"):
                raise Error(
                    f"the module of {other} and the folder of {name} "
                    f"would both be named {path}; rename one"
                )
