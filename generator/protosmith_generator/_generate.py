"""The generator as a function, for build hooks and scripts."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from ._input import Inputs, Selection
from ._model import (
    BasesTable,
    Options,
    TypesTable,
    parse_bases,
    parse_extern,
    parse_types,
)
from ._output import BreakingChange
from ._paths import AnyPath, absolute, several, strings
from ._run import run
from ._target import Target


@dataclass(frozen=True)
class Result:
    """What `generate` did, or with `check` what it would do.

    Attributes:
        written, removed: The absolute paths of the files.
        broken: What the changes to the schemas break.
        warnings: What the command would warn of.
    """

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
    also: str | Iterable[str] = (),
    exclude: str | Iterable[str] = (),
    extern: str | Iterable[str] | Mapping[str, str] = (),
    types: TypesTable | None = None,
    bases: BasesTable | None = None,
    templates: AnyPath | Iterable[AnyPath] = (),
    grpc: bool = False,
    views: bool = False,
    no_comments: bool = False,
    protoc: AnyPath | None = None,
    check: bool = False,
    fail_on_breaking: bool = False,
    against: str | None = None,
) -> Result:
    """Generate modules from schemas, as `protosmith generate` does.

    It prints nothing, and reads no settings from `pyproject.toml`.

    Args:
        sources: Folders, `.proto` files or FileDescriptorSet files. With `also`, it may
            be an empty list.
        out: The output folder.
        include: More folders or descriptor sets to search for imports.
        deps: Installed distributions to search for imports.
        only: Generate just the files with these path prefixes, and their imports.
        also: Generate the files of `include` and `deps` with these path prefixes,
            though nothing imports them.
        exclude: Globs of files or folders to leave out.
        extern: Path prefixes whose files are imported from another output package,
            as a mapping or as `"PREFIX=PACKAGE"`.
        types: Your own types for fields, by a field's or a type's full name, such as
            `{"shop.Order.id": "uuid.UUID"}`.
        bases: Your own base classes for messages, by full name or pattern.
        templates: Folders of your own Jinja templates.
        grpc: Also write gRPC clients and servers.
        views: Also write read-only views.
        no_comments: Leave the schemas' comments out.
        protoc: A protoc to use in place of the bundled one.
        check: Write nothing, and report what would change.
        fail_on_breaking: Write nothing if a change breaks stored data.
        against: Judge breaking changes against the output at this git commit.

    Returns:
        What changed. Its `ok` is false if `check` or `fail_on_breaking` failed.

    Raises:
        Error: A schema or an option is wrong.
    """
    if isinstance(extern, Mapping):
        extern = [f"{prefix}={package}" for prefix, package in extern.items()]
    inputs = Inputs(
        several(sources),
        several(include),
        strings(deps),
        Selection(strings(only), strings(exclude)),
        None if protoc is None else str(protoc),
        also=strings(also),
    )
    options = Options(
        not no_comments,
        grpc,
        views,
        parse_extern(strings(extern)),
        types=parse_types({} if types is None else types),
        bases=parse_bases({} if bases is None else bases),
    )
    root = absolute(out)
    target = Target(
        inputs,
        root,
        options,
        check,
        fail_on_breaking,
        against,
        tuple(several(templates)),
    )
    [plan] = run([target])
    changes = [] if plan.refused and not check else plan.changes
    return Result(
        written=[root / change.path for change in changes if change.new is not None],
        removed=[root / change.path for change in changes if change.new is None],
        broken=plan.broken,
        warnings=plan.warnings,
        ok=not plan.refused and not (check and changes),
    )
