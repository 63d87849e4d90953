"""Random messages go through each format and come back equal, or the command fails."""

import collections
import csv
import io
import random

import pytest
from google.protobuf import message_factory
from google.protobuf.message import DecodeError
from google.protobuf.unknown_fields import UnknownFieldSet

from protosmith_generator._cli.data import convert as command
from protosmith_generator._cli.data.schema import Typed

from ..differential.inputs import Writer
from ..support import SCHEMAS, google_class, ours
from .helpers import CORE, convert

OTHER = SCHEMAS / "differential"
TYPES = {
    **dict.fromkeys(("three.All", "two.All", "two.Item", "modern.All"), CORE),
    **dict.fromkeys(("known.All", "open.All"), OTHER),
}
ROUNDS = 12


@pytest.fixture(params=TYPES)
def kind(request, monkeypatch):
    """Google's class for the type that the command converts."""
    name, registry = request.param, ours(TYPES[request.param])
    typed = Typed(registry.message(name), registry)
    monkeypatch.setattr(command, "load_type", lambda *_: typed)
    return google_class(TYPES[name], name)


def meaning(value):
    """What Google reads, with each `Any` opened, and with one NaN."""
    if hasattr(value, "ListFields"):
        fields = {field.number: meaning(held) for field, held in value.ListFields()}
        # upb lists a packed extension that has no items.
        fields = {number: held for number, held in fields.items() if held != []}
        if value.DESCRIPTOR.name == "Any" and (content := unpacked(value)) is not None:
            fields[2] = meaning(content)
        return fields, sorted(map(unknown, UnknownFieldSet(value)))
    if hasattr(value, "items"):
        return {key: meaning(value[key]) for key in value}
    if isinstance(value, (str, bytes, int, float)):
        return repr(value)
    return list(map(meaning, value))


def unknown(field):
    data = field.data
    if isinstance(data, UnknownFieldSet):
        data = list(map(unknown, data))
    return field.field_number, field.wire_type, repr(data)


def unpacked(message):
    try:
        held = message.DESCRIPTOR.file.pool.FindMessageTypeByName(message.TypeName())
        return message_factory.GetMessageClass(held).FromString(message.value)
    except (KeyError, DecodeError):
        return None


@pytest.mark.parametrize("format", ["tfrecord", "json", "text", "parquet"])
def test_a_message_comes_back_equal_or_the_command_fails(kind, format):
    name, statuses = kind.DESCRIPTOR.full_name, collections.Counter()
    for seed in range(ROUNDS):
        writer = Writer(random.Random(seed), (0, 0, 0.02, 0.2)[seed % 4])
        data = writer.message(kind.DESCRIPTOR, depth=2)
        there = convert(data, name, "binary", format)
        statuses[there.exit_code] += 1
        if there.exit_code == 0:
            back = convert(there.stdout_bytes, name, format, "binary")
            assert (there.stderr, back.stderr) == ("", ""), seed
            found = kind.FromString(back.stdout_bytes)
            assert meaning(found) == meaning(kind.FromString(data)), seed
    assert set(statuses) <= {0, 2} and statuses[0] >= ROUNDS // 4


def test_random_text_comes_back_from_csv(quick):
    rng, leaf = random.Random(0), google_class(CORE, "three.Leaf")
    texts = ["".join(rng.choices("'\"=-+@ \t\r\n,;\\é1", k=n % 5)) for n in range(300)]
    lines = (leaf(id=1, label=text).SerializeToString().hex() for text in texts)
    result = convert("\n".join(lines), "three.Leaf", "hex", "csv")
    rows = csv.DictReader(io.StringIO(result.stdout_bytes.decode(), newline=""))
    assert [row["label"].removeprefix("'") for row in rows] == texts
