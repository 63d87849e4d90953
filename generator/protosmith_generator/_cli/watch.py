"""`generate --watch`."""

import contextlib
import itertools
import time
from collections.abc import Sequence
from pathlib import Path

import click

from protosmith import Error

from .._output import Folder
from .._paths import display_path, is_foreign, is_under
from .._render import TEMPLATE_SUFFIX, check_template_folders
from .._run import find_sources
from .._target import Target
from .main import describe
from .reports import run_and_report

_TICK_MILLISECONDS = 200


def watch(targets: Sequence[Target]) -> None:
    """Generate now and after each change, until Ctrl-C."""
    try:
        import watchfiles
    except ImportError:
        raise Error(
            "--watch needs watchfiles; pip install 'protosmith[watch]'"
        ) from None
    found = [find_sources(target, Folder(target.out)) for target in targets]
    roots = [root for sources in found for root in sources.roots]
    sets = [path for sources in found for path in sources.sets + sources.include_sets]
    templates = [folder for target in targets for folder in target.templates]
    check_template_folders(templates)
    # A template can include any file, but a project's own folder has many others.
    only_templates = [
        f for f in templates if not any(is_under(t.out, f) for t in targets)
    ]
    # Editors save by replacing a file, so it is its folder that must be watched.
    folders = list(dict.fromkeys([*roots, *templates, *(path.parent for path in sets)]))
    if not folders:
        raise Error("--watch has no folder to watch: every schema comes from deps")
    # With `--out .` the schemas are in the output folder too.
    outs = [t.out for t in targets if not any(is_under(r, t.out) for r in roots)]

    def matters(_: object, name: str) -> bool:
        path = Path(name)
        if path in sets or path in folders:
            return True
        inside = itertools.takewhile(lambda p: p not in folders, (path, *path.parents))
        if any(map(is_foreign, inside)):
            return False
        if path.suffix == ".proto":
            return True
        if any(
            is_under(path, f)
            for f in (templates if path.suffix == TEMPLATE_SUFFIX else only_templates)
        ):
            return True
        # A folder that is moved in or out gives one event, for the folder alone.
        in_output = any(is_under(path, out) or is_under(out, path) for out in outs)
        return not path.is_file() and not in_output

    def until_a_folder_goes() -> None:
        # The first tick comes once the watcher is running, so no save is ever missed.
        ticks = watchfiles.watch(
            *folders,
            watch_filter=matters,
            yield_on_timeout=True,
            rust_timeout=_TICK_MILLISECONDS,
        )
        watched = list(map(_identity, folders))
        for count, events in enumerate(ticks):
            # Windows sends no event for the watched folder itself.
            is_replaced = list(map(_identity, folders)) != watched
            if events or not count or is_replaced:
                _generate_or_report(targets)
            if not count:
                click.echo(
                    f"Watching {', '.join(map(display_path, folders))}. Ctrl-C stops."
                )
            gone = {name for kind, name in events if kind == watchfiles.Change.deleted}
            if is_replaced or gone.intersection(map(str, folders)):
                return

    with contextlib.suppress(KeyboardInterrupt):
        # A watch ends with its folder, which a change of branch can remove and restore.
        while True:
            with contextlib.suppress(FileNotFoundError):
                until_a_folder_goes()
            time.sleep(_TICK_MILLISECONDS / 1000)


def _identity(folder: Path) -> int | None:
    try:
        return folder.stat().st_ino
    except OSError:
        return None


def _generate_or_report(targets: Sequence[Target]) -> None:
    try:
        run_and_report(targets)
    except (Error, OSError) as error:
        click.echo(f"Error: {describe(error)}", err=True)
