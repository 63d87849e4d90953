"""`also`: the files of `include` and `deps` that are asked for, though none imports them."""

from collections.abc import Mapping, Sequence

from protosmith import Error

from .._model import as_prefix, has_prefix
from .hints import distributions_with
from .selection import Selection, matches_nothing

_Places = Mapping[str, Sequence[str]]


def also_asked_for(
    prefixes: Sequence[str],
    places: _Places,
    selection: Selection,
    deps: Sequence[str],
) -> tuple[list[str], list[str]]:
    """The names that the prefixes match, and those of them that the selection leaves.

    `places` has each file's name, with the other paths that users know it by.
    """
    matched: list[str] = []
    taken: list[str] = []
    for given in prefixes:
        names = _matches(given, places, deps)
        matched += names
        # `only` narrows a prefix just where it speaks of that prefix's files.
        narrowed = list(filter(Selection(selection.only).takes, names)) or names
        taken += filter(Selection(exclude=selection.exclude).takes, narrowed)
    return matched, sorted(set(taken))


def _matches(given: str, places: _Places, deps: Sequence[str]) -> list[str]:
    prefix = as_prefix(given)
    names = [name for name in places if has_prefix(name, prefix)]
    names = names or [
        name
        for name, paths in places.items()
        if any(has_prefix(path, prefix) for path in paths)
    ]
    if names:
        return names
    if places:
        problem = matches_nothing(given, places)
    else:
        problem = "matches no file; say where to look with -I DIR or --dep NAME"
    hints = distributions_with([prefix], deps, by_package=True)
    raise Error("\n".join([f"--also {given} {problem}", *hints]))
