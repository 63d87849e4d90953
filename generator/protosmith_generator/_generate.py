"""The generator as a function, for build hooks and scripts."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from ._input import Inputs, Selection
from ._model import Options, parse_extern
from ._output import BreakingChange
from ._paths import AnyPath, absolute, several, strings
from ._run import run
from ._target import Target


@dataclass(frozen=True)
class Result:
    """What `generate` did, or with `check` what it would do. Paths are absolute."""

    written: list[Path]
    removed: list[Path]
    broken: list[BreakingChange]
    warnings: list[str]
    ok: bool
    """False where the command exits with 1: for `check` or `fail_on_breaking`."""


def generate(
    sources: AnyPath | Iterable[AnyPath],
    *,
    out: AnyPath,
    include: AnyPath | Iterable[AnyPath] = (),
    deps: str | Iterable[str] = (),
    only: str | Iterable[str] = (),
    exclude: str | Iterable[str] = (),
    extern: str | Iterable[str] | Mapping[str, str] = (),
    grpc: bool = False,
    views: bool = False,
    no_comments: bool = False,
    protoc: AnyPath | None = None,
    check: bool = False,
    fail_on_breaking: bool = False,
    against: str | None = None,
) -> Result:
    """Generate modules from schemas, as `protosmith generate` does.

    Each keyword is the option of that name; `extern` may also map prefixes to packages.
    It prints nothing and reads no settings. Bad input raises `protosmith.Error`.
    """
    if isinstance(extern, Mapping):
        extern = [f"{prefix}={package}" for prefix, package in extern.items()]
    inputs = Inputs(
        several(sources),
        several(include),
        strings(deps),
        Selection(strings(only), strings(exclude)),
        None if protoc is None else str(protoc),
    )
    options = Options(not no_comments, grpc, views, parse_extern(strings(extern)))
    root = absolute(out)
    [plan] = run([Target(inputs, root, options, check, fail_on_breaking, against)])
    changes = [] if plan.refused and not check else plan.changes
    return Result(
        written=[root / change.path for change in changes if change.new is not None],
        removed=[root / change.path for change in changes if change.new is None],
        broken=plan.broken,
        warnings=plan.warnings,
        ok=not plan.refused and not (check and changes),
    )
