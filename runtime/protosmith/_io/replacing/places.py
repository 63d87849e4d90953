"""From paths or URLs to the store that holds them."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence

from ..remote import Remote
from .disk import Disk
from .remote_stores import store_of
from .transaction import Draft, Store, transaction


@contextlib.contextmanager
def replacing(places: Sequence[str] | Sequence[Remote]) -> Iterator[list[Draft]]:
    """A draft for each place. They take their names if the block ends without an error."""
    store: Store
    if remotes := [place for place in places if isinstance(place, Remote)]:
        store, names = store_of(remotes)
    else:
        store, names = Disk(), {str(path): str(path) for path in places}
    with transaction(store, names) as drafts:
        yield drafts
