"""Which requests are partial updates, as AIP-134 describes them."""

from __future__ import annotations

import re
from typing import NamedTuple

from .._core import Field, Table, table_of
from .._messages import Message

_MASK = "google.protobuf.FieldMask"
_UPDATING = re.compile(r"Update|Patch")
_FOR_READING = re.compile(r"read|response|return|view")


class Update(NamedTuple):
    """Two fields of a request. The mask's paths start at the resource."""

    mask: Field
    resource: Field


def update_of(cls: type[Message]) -> Update | None:
    """None for any other request, and for one whose mask or resource is in doubt."""
    table = table_of(cls)
    if update_of not in table.derived:
        held = [f for f in table.declared if f.kind == "message" and f.singular]
        mask, resource = _mask(table, held), _resource(table, held)
        table.derived[update_of] = mask and resource and Update(mask, resource)
    return table.derived[update_of]  # type: ignore[no-any-return]


def _mask(table: Table, held: list[Field]) -> Field | None:
    masks = [f for f in held if f.cls._declaration.full_name == _MASK]
    found = [f for f in masks if f.name in ("update_mask", "updateMask")]
    # Under another name it may choose what is read, so the request must say "update".
    if not found and _UPDATING.search(table.name):
        found = [f for f in masks if not _FOR_READING.search(f.name.lower())]
    return found[0] if len(found) == 1 else None


def _resource(table: Table, held: list[Field]) -> Field | None:
    found = [
        f
        for f in held
        if not f.cls._declaration.full_name.startswith("google.protobuf.")
    ]
    if len(found) > 1:
        # `UpdateBookRequest` updates its `book`, or else its `Book`.
        noun = _UPDATING.sub("", table.name).removesuffix("Request").lower()
        named = [f for f in found if f.name.replace("_", "").lower() == noun]
        found = named or [f for f in found if table_of(f.cls).name.lower() == noun]
    return found[0] if len(found) == 1 else None
