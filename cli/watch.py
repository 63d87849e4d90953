"""`generate --watch`."""

import contextlib
import time
from pathlib import Path

import click

from protosmith import Error
from protosmith.generator._generate import find_sources
from protosmith.generator._output import Folder
from protosmith.generator._paths import display_path

from .main import describe
from .reports import run
from .settings import Settings

_TICK_MILLISECONDS = 200


def watch(settings: Settings) -> None:
    """Generate now and after each change, until Ctrl-C."""
    try:
        import watchfiles
    except ImportError:
        raise Error(
            "--watch needs watchfiles; pip install 'protosmith[watch]'"
        ) from None
    sources = find_sources(settings, Folder(settings.out))
    # Editors save by replacing a file, so it is its folder that must be watched.
    folders = list(dict.fromkeys([*sources.roots, *(s.parent for s in sources.sets)]))

    def matters(_: object, name: str) -> bool:
        path = Path(name)
        if path.suffix == ".proto" or path in sources.sets or path in folders:
            return True
        # A folder that is moved in or out gives one event, for the folder alone.
        in_output = path.is_relative_to(settings.out) or path in settings.out.parents
        return not path.is_file() and not in_output and not path.name.startswith(".")

    def until_a_folder_goes() -> None:
        # The first tick comes once the watcher is running, so no save is ever missed.
        ticks = watchfiles.watch(
            *folders,
            watch_filter=matters,
            yield_on_timeout=True,
            rust_timeout=_TICK_MILLISECONDS,
        )
        for count, events in enumerate(ticks):
            if events or not count:
                _generate_or_report(settings)
            if not count:
                click.echo(
                    f"Watching {', '.join(map(display_path, folders))}. Ctrl-C stops."
                )
            gone = {name for kind, name in events if kind == watchfiles.Change.deleted}
            if gone.intersection(map(str, folders)):
                return

    with contextlib.suppress(KeyboardInterrupt):
        # A watch ends with its folder, which a change of branch can remove and restore.
        while True:
            with contextlib.suppress(FileNotFoundError):
                until_a_folder_goes()
            time.sleep(_TICK_MILLISECONDS / 1000)


def _generate_or_report(settings: Settings) -> None:
    try:
        run(settings)
    except (Error, OSError) as error:
        click.echo(f"Error: {describe(error)}", err=True)
