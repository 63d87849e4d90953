"""Refuses a key of `types` or `bases` that matches nothing, in a run of any part."""

import contextlib
import dataclasses
from collections.abc import Mapping, Sequence

from protosmith import Error

from ._input import Inputs, Selection, SharedPackages, Sources
from ._model import Key, Miss, Schema, missed_keys
from ._paths import display_path
from ._target import Target


def misses_in_project(target: Target, misses: Mapping[Key, Miss]) -> dict[Key, Miss]:
    """Those of a run's `misses` that the schemas it left out do not use either."""
    inputs = target.inputs
    whole = dataclasses.replace(
        inputs,
        sources=inputs.project or inputs.sources,
        selection=Selection((), inputs.selection.exclude),
        piped=None if inputs.project else inputs.piped,
    )
    is_whole = whole.sources == inputs.sources and not inputs.selection
    if is_whole or all(miss.certain for miss in misses.values()):
        return dict(misses)
    if not all(path.exists() for path in whole.sources):
        return dict(misses)
    try:
        shared = SharedPackages(target.options, target.out)
        schema = _widest_schema(whole, shared)
    except Error:
        # A fault in a file that was left out must not stop this run.
        return {key: miss for key, miss in misses.items() if miss.certain}
    everywhere = missed_keys(schema, target.options)
    # The wider search has the better suggestion, unless the sources are unrelated.
    chosen = everywhere if whole.sources == inputs.sources else misses
    return {
        k: m if m.certain else chosen[k] for k, m in misses.items() if k in everywhere
    }


def _widest_schema(inputs: Inputs, shared: SharedPackages) -> Schema:
    """With the excluded files too, unless they are excluded for being broken."""
    if inputs.selection:
        with contextlib.suppress(Error):
            unselected = dataclasses.replace(inputs, selection=Selection())
            return Sources(unselected).read(False, shared.files)
    return Sources(inputs).read(False, shared.files)


def refuse_misses(runs: Sequence[tuple[Target, Mapping[Key, Miss]]]) -> None:
    """A key that several targets inherit has to match in only one of them."""
    for target, misses in runs:
        common = target.common_keys
        suspects = {
            key: miss
            for key, miss in misses.items()
            if key not in common
            or miss.certain
            or (not target.has_absent_siblings and all(key in m for _, m in runs))
        }
        for key, miss in misses_in_project(target, suspects).items():
            if key not in common or miss.certain:
                is_own = len(runs) > 1 and key not in common
                raise Error(f"for {display_path(target.out)}: " * is_own + miss.message)
            each = [misses_in_project(t, {key: m[key]}).get(key) for t, m in runs]
            if all(each):
                raise Error(_most_helpful([m.message for m in each if m]))


def _most_helpful(messages: Sequence[str]) -> str:
    return min(messages, key=lambda message: "did you mean" not in message)
