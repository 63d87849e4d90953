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
            f"{user} needs {error.name}; pip install 'protosmith[{extra}]', "
            f"or 'protosmith-runtime[{extra}]' where that is what you have",
            name=error.name,
        ) from None
