"""Which requests are partial updates, as AIP-134 describes them."""

from __future__ import annotations

import re
from typing import Any, NamedTuple

from .._core import Field, Table, table_of
from .._formats import parse_unknown
from .._messages import Message
from ..reflect import descriptor
from .options import custom_option

_MASK = "google.protobuf.FieldMask"
_UPDATING = re.compile(r"Update|Patch")
_FOR_READING = re.compile(r"read|response|return|view")
# The option `google.api.http`, and two of its fields.
_HTTP, _PATCH, _BODY = 72295728, 6, 7
# These say which resource is meant, so a request has them however it is laid out.
_IDENTIFYING = re.compile(r"name|parent|etag|(?:.*_)?id")


class Update(NamedTuple):
    """Two fields of a request. The mask's paths start at the resource."""

    mask: Field
    resource: Field


def update_of(cls: type[Message]) -> Update | None:
    """None for any other request, and for one whose mask or resource is in doubt."""
    table = table_of(cls)
    if update_of not in table.derived:
        held = [f for f in table.declared if f.kind == "message" and f.singular]
        mask = _mask(table, held)
        resource = mask and _resource(table, held)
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
    # `UpdateBookRequest` updates its `book`, or else its `Book`.
    noun = _UPDATING.sub("", table.name).removesuffix("Request").lower()
    named = [f for f in found if f.name.replace("_", "").lower() == noun]
    named = named or [f for f in found if table_of(f.cls).name.lower() == noun]
    if len(named) != 1 and table.cls._declaration.file is not None:
        bodies = _patched(table)
        named = [f for f in found if f.name in bodies]
        if not named and len(found) == 1 and _is_flat(table, noun, found[0]):
            return None
    found = named or found
    return found[0] if len(found) == 1 else None


def _patched(table: Table) -> set[str]:
    """The `body` of each PATCH that takes the request, in the request's own file."""
    request, bodies = descriptor(table.cls), set()
    for method in (m for service in request.file.services for m in service.methods):
        if method.input_type.full_name == request.full_name:
            records = parse_unknown(b"".join(custom_option(method, _HTTP)))
            rule: dict[int, Any] = {each.number: each.value for each in records}
            if _PATCH in rule and _BODY in rule:
                bodies.add(rule[_BODY].decode(errors="replace"))
    return bodies


def _is_flat(table: Table, noun: str, held: Field) -> bool:
    """Whether the request repeats its resource's fields, and `held` is just one."""
    file = descriptor(table.cls).file
    for message in (m for each in (file, *file.imports) for m in each.messages):
        if message.name.lower() == noun:
            shared = {f.name for f in message.fields} & table.by_name.keys()
            others = (n for n in shared - {held.name} if not _IDENTIFYING.fullmatch(n))
            if held.name in shared and any(others):
                return True
    return False
