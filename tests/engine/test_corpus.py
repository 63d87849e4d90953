"""Real payloads read as Google's protobuf reads them, and are written back the same."""

import pytest

from ..support import both, ours, payloads


def plain(value):
    """Google gives bytes for a string that is not UTF-8, and NaN differs from itself."""
    if isinstance(value, str):
        return value.encode("utf-8", "surrogateescape")
    return value.hex() if isinstance(value, float) else value


def check_value(value, theirs, field, registry):
    if field.message_type is None:
        assert plain(value) == plain(theirs), field.full_name
    else:
        check_fields(value, theirs, registry)


def check_field(value, theirs, field, registry):
    if isinstance(value, dict):
        assert value.keys() == set(theirs), field.full_name
        part = field.message_type.fields_by_name["value"]
        for key, item in value.items():
            check_value(item, theirs[key], part, registry)
    elif isinstance(value, list):
        for item, other in zip(value, theirs, strict=True):
            check_value(item, other, field, registry)
    else:
        check_value(value, theirs, field, registry)


def check_fields(message, theirs, registry):
    attributes = {spec.number: a for a, spec in message._declaration.fields.items()}
    for field in theirs.DESCRIPTOR.fields:
        value = getattr(message, attributes[field.number])
        if field.has_presence and not theirs.HasField(field.name):
            assert value is None, field.full_name
        else:
            check_field(value, getattr(theirs, field.name), field, registry)
    for field, other in theirs.ListFields():
        if field.is_extension:
            value = registry.extension(field.full_name).get(message)
            check_field(value, other, field, registry)


@pytest.mark.slow
@pytest.mark.parametrize("entry", payloads("binary"))
def test_binary_payloads(corpus, entry):
    root = corpus / "schemas" / entry["schema"]
    cls, google = both(root, entry["type"])
    data = (corpus / entry["path"]).read_bytes()
    message, theirs = cls.decode(data), google.FromString(data)
    written, ordered = message.encode(), message.encode(deterministic=True)
    assert google.FromString(written) == theirs
    assert len(written) == theirs.ByteSize()

    check_fields(message, theirs, ours(root))
    assert message.encode() == message.clone().encode() == written
    assert message.encode(deterministic=True) == ordered
    assert cls.decode(written) == message
    if entry["reencodes_identically"]:
        assert written == data
