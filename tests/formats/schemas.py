"""The schemas of these tests, and comparison with Google's messages."""

from google.protobuf import message_factory

from ..support import SCHEMAS

CORE = SCHEMAS / "core"
FORMATS = SCHEMAS / "formats"


def canonical(message):
    """Bytes that equal messages of Google's share, whatever order their maps have."""
    _sort_packed_maps(message)
    return message.SerializePartialToString(deterministic=True)


def same(ours, theirs):
    return canonical(type(theirs).FromString(ours.encode(partial=True))) == canonical(
        theirs
    )


def _sort_packed_maps(message):
    if message.DESCRIPTOR.full_name == "google.protobuf.Any":
        name = message.type_url.rpartition("/")[2]
        try:
            found = message.DESCRIPTOR.file.pool.FindMessageTypeByName(name)
        except KeyError:
            return
        cls = message_factory.GetMessageClass(found)
        message.value = canonical(cls.FromString(message.value))
    for field, value in message.ListFields():
        if field.message_type is None:
            continue
        if field.message_type.GetOptions().map_entry:
            children = value.values()
        else:
            children = [value] if hasattr(value, "ListFields") else value
        for child in children:
            if hasattr(child, "ListFields"):
                _sort_packed_maps(child)
