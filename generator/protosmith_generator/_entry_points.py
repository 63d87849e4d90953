"""What pyproject.toml names: the commands, and the hooks of other tools.

They have to load where the runtime is not yet on the path, or is of another version.
pytest and Hypothesis import this in every suite, so it loads nothing of the runtime.
"""

import gc
import sys

from ._locations import add_runtime_to_path, require_own_version

add_runtime_to_path()

from pytest_protosmith import pytest_assertrepr_compare  # noqa: E402
from pytest_protosmith.hypothesis_hook import register  # noqa: E402

__all__ = ["command", "hook_folders", "plugin", "pytest_assertrepr_compare", "register"]


def command() -> None:
    # Most of a short run goes to making modules and classes, which are no garbage.
    gc.set_threshold(10_000)
    _check_runtime()
    from ._cli.main import main

    try:
        main(prog_name="protosmith")
    finally:
        # Spares the collections that Python makes as it exits.
        gc.freeze()


def plugin() -> None:
    _check_runtime()
    from ._cli.plugin import main

    main()


def hook_folders() -> list[str]:
    from protosmith import _pyinstaller

    return _pyinstaller.hook_folders()


def _check_runtime() -> None:
    try:
        require_own_version()
    except ImportError as error:
        print(f"Error: {error}", file=sys.stderr)
        # 1 would mean that generated code is stale.
        sys.exit(2)
