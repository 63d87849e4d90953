"""What a run is asked for."""

from dataclasses import dataclass
from pathlib import Path

from ._input import Inputs
from ._model import Options


@dataclass(frozen=True)
class Target:
    """One output folder, and what goes into it. Paths are absolute."""

    inputs: Inputs
    out: Path
    options: Options
    check: bool = False
    fail_on_breaking: bool = False
    # The commit whose output breaking changes are judged against.
    against: str | None = None
    # The folders of the user's own templates.
    templates: tuple[Path, ...] = ()
    # Keys that stand above several targets, such as ("types", "shop.Order.id"). Each
    # has to match in only one of them.
    common_keys: frozenset[tuple[str, str]] = frozenset()
    # Whether the settings have targets that this run leaves out.
    has_absent_siblings: bool = False
