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
        raise ModuleNotFoundError(
            f"{user} needs {error.name}; pip install '{_distribution()}[{extra}]'",
            name=error.name,
        ) from None


def _distribution() -> str:
    """The one in use. Given a name that is not installed, pip would search an index."""
    from importlib.metadata import distributions  # here, to keep start-up short

    for name in ("protosmith-runtime", "protosmith"):
        if list(distributions(name=name)):
            return name
    return "protosmith-runtime"
