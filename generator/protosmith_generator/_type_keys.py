"""Refuses a key of `types` that matches nothing, though a run may see only some schemas."""

import dataclasses
from collections.abc import Mapping, Sequence

from protosmith import Error

from ._input import Selection, SharedPackages, Sources
from ._model import Miss, missed_keys
from ._paths import display_path
from ._target import Target


def misses_in_project(target: Target, misses: Mapping[str, Miss]) -> dict[str, Miss]:
    """Those of a run's `misses` that the schemas it left out do not use either."""
    inputs = target.inputs
    whole = dataclasses.replace(
        inputs,
        sources=inputs.project or inputs.sources,
        selection=Selection((), inputs.selection.exclude),
        piped=None if inputs.project else inputs.piped,
    )
    is_whole = whole.sources == inputs.sources and not inputs.selection.only
    if is_whole or all(miss.certain for miss in misses.values()):
        return dict(misses)
    if not all(path.exists() for path in whole.sources):
        return dict(misses)
    try:
        shared = SharedPackages(target.options, target.out)
        schema = Sources(whole).read(False, shared.files)
    except Error:
        # A fault in a file that was left out must not stop this run.
        return {key: miss for key, miss in misses.items() if miss.certain}
    everywhere = missed_keys(schema, target.options)
    # The wider search has the better suggestion, unless the sources are unrelated.
    chosen = everywhere if whole.sources == inputs.sources else misses
    return {
        k: m if m.certain else chosen[k] for k, m in misses.items() if k in everywhere
    }


def refuse_misses(runs: Sequence[tuple[Target, Mapping[str, Miss]]]) -> None:
    """A key that several targets inherit has to match in only one of them."""
    for target, misses in runs:
        common = {key for table, key in target.common_keys if table == "types"}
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
