"""The ways out of a missing import."""

import os
import re
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path

from .._model import has_prefix
from .._paths import display_path, files_under, is_under

_DISTRIBUTIONS = {
    "buf/validate": "protovalidate",
    "google/api": "googleapis-common-protos",
    "google/cloud/extended_operations.proto": "googleapis-common-protos",
    "google/cloud/location": "googleapis-common-protos",
    "google/iam/v1": "grpc-google-iam-v1",
    "google/logging/type": "googleapis-common-protos",
    "google/longrunning": "googleapis-common-protos",
    "google/rpc": "googleapis-common-protos",
    "google/type": "googleapis-common-protos",
    "grpc_health/v1": "grpcio-health-checking",
    "opentelemetry/proto": "opentelemetry-proto",
}
# These files have other names in their distributions, so only `also` finds them.
_BY_PACKAGE = {"grpc/health/v1": "grpcio-health-checking"}
_BUF_DEPS = re.compile(rb"(?m)^deps:(?!\s*\[\s*\])")


def ways_out(
    missing: Sequence[str], roots: Sequence[Path], deps: Sequence[str]
) -> list[str]:
    searched = ", ".join([*map(display_path, roots), *deps])
    hints = [
        *_other_roots(missing, roots),
        *distributions_with(missing, deps),
        *_buf(roots),
    ]
    general = (
        "Add the folder or descriptor set that holds them with -I DIR, or an installed "
        "distribution with --dep NAME; under [tool.protosmith], include and deps."
    )
    return [f"Imports were searched for in: {searched}.", *(hints or [general])]


def _other_roots(missing: Sequence[str], roots: Sequence[Path]) -> Iterator[str]:
    here = Path.cwd()
    above = [parent for root in roots for parent in root.parents]
    in_project = any(is_under(root, here) for root in roots)
    nearby = list(files_under(here, ".proto")) if in_project else []
    found: dict[Path, str] = {}
    for name in missing:
        same = (p for p in nearby if p.as_posix().endswith(f"/{name}"))
        candidates = [*above, *(p.parents[name.count("/")] for p in same)]
        if root := next((r for r in candidates if os.path.isfile(r / name)), None):
            found.setdefault(root, name)
    for root, name in found.items():
        shown = Path(display_path(root)).as_posix()
        yield (
            f"{name} is under another root: add -I {shlex.quote(shown)} (or name that "
            "folder in include under [tool.protosmith])."
        )


def distributions_with(
    missing: Sequence[str], deps: Sequence[str], by_package: bool = False
) -> Iterator[str]:
    known = _DISTRIBUTIONS | _BY_PACKAGE if by_package else _DISTRIBUTIONS
    found = {
        distribution: name
        for name in reversed(missing)
        for prefix, distribution in known.items()
        if has_prefix(name, prefix) and distribution not in deps
    }
    for distribution, name in sorted(found.items()):
        yield (
            f"{name} comes with {distribution}: install that, and add --dep "
            f'{distribution} (or deps = ["{distribution}"] under [tool.protosmith]).'
        )


def _buf(roots: Sequence[Path]) -> Iterator[str]:
    for folder in (f for root in roots for f in (root, *root.parents)):
        settings = folder / "buf.yaml"
        if os.path.isfile(settings) and _BUF_DEPS.search(settings.read_bytes()):
            module = "" if folder == Path.cwd() else shlex.quote(display_path(folder))
            command = " ".join(filter(None, ["buf build", module, "-o -"]))
            yield (
                f"{display_path(settings)} has deps, which buf can supply: "
                f"{command} | protosmith generate -"
            )
            return
