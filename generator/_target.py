"""What a run is asked for."""

from dataclasses import dataclass
from pathlib import Path

from ._model import Options


@dataclass(frozen=True)
class Target:
    """One output folder, and what goes into it. Paths are absolute."""

    sources: list[Path]
    # The sources of a run without arguments.
    project: list[Path]
    include: list[Path]
    out: Path
    protoc: str | None
    options: Options
    check: bool
    fail_on_breaking: bool
