"""What to say when a neighbour's library is not installed."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator


@contextlib.contextmanager
def needs_extra(extra: str, user: str) -> Iterator[None]:
    """Around the imports that `user`, such as `protosmith.arrow`, takes from an extra."""
    try:
        yield
    except ModuleNotFoundError as error:
        from importlib.util import find_spec  # here, to keep start-up short

        # Given the name that is not installed, pip would look for it on an index.
        ours = (
            "protosmith" if find_spec("protosmith_generator") else "protosmith-runtime"
        )
        raise ModuleNotFoundError(
            f"{user} needs {error.name}; pip install '{ours}[{extra}]'",
            name=error.name,
        ) from None
