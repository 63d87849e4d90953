"""The breaking check beside `buf breaking`, over seeded random edits of real schemas."""

import collections
import itertools
import json
import os
import random
import re
import subprocess

import pytest
from google.protobuf import descriptor_pool
from google.protobuf.descriptor_pb2 import FileDescriptorProto, FileDescriptorSet

from protosmith_generator._model import Schema
from protosmith_generator._output import Comparison

from ..support import ROOT, descriptor_set
from .helpers import buf, write
from .random_edits import EDITS, Field, Picker, messages_in

pytestmark = [pytest.mark.once, pytest.mark.slow]

SEED = 1
EDITS_A_ROOT = int(os.environ.get("PROTOSMITH_EDITS", "50"))
UNPACKABLE = Field.TYPE_STRING, Field.TYPE_BYTES

# The choices in docs/breaking-changes.md. What we say, where buf's WIRE rules pass:
STRICTER = re.compile(
    r"changed from (repeated |map<.*)?(u?int\d\d|bool)\b.* to .*(int\d\d|bool)"
    r"|its number changed|its first value|became closed|now refuses strings"
)
# And buf's rules that break no data for us, with what we say in their place:
LAXER = {
    "FIELD_WIRE_COMPATIBLE_TYPE": r"to (repeated |map<.*)?(bytes|int32|int64|e\d+\.)",
    "FIELD_SAME_ONEOF": "was renamed",
    "MESSAGE_SAME_JSON_FORMAT": "",
    "ENUM_SAME_JSON_FORMAT": "",
}


def closure(files, name):
    """A file after all that it imports."""
    earlier = (
        n for imported in files[name].dependency for n in closure(files, imported)
    )
    return [*dict.fromkeys(earlier), name]


def copied(file, prefix):
    """The file in a folder and a package of its own, so that one run of buf sees many."""
    copy = FileDescriptorProto.FromString(file.SerializeToString())
    copy.ClearField("source_code_info")
    copy.name, copy.package = f"{prefix}/{file.name}", f"{prefix}.{file.package}"
    copy.dependency[:] = [f"{prefix}/{name}" for name in file.dependency]
    for _, message in messages_in(copy.message_type, ""):
        for field in message.field:
            if field.type_name:
                field.type_name = f".{prefix}{field.type_name}"
    for method in (method for service in copy.service for method in service.method):
        method.input_type = f".{prefix}{method.input_type}"
        method.output_type = f".{prefix}{method.output_type}"
    return copy


def is_valid(files):
    pool = descriptor_pool.DescriptorPool()
    try:
        for file in files:
            pool.Add(file)
    except TypeError:
        return False
    messages = messages_in(files[-1].message_type, "")
    return all(is_sound(message, files[-1].syntax, pool) for _, message in messages)


def is_sound(message, syntax, pool):
    """By the rules that a pool does not check."""
    oneofs = (f.oneof_index if f.HasField("oneof_index") else -1 for f in message.field)
    runs = [index for index, _ in itertools.groupby(oneofs) if index >= 0]
    if sorted(runs) != [*range(len(message.oneof_decl))]:
        return False
    if syntax == "proto3" and message.extension_range:
        return False
    spans = itertools.product(message.reserved_range, message.extension_range)
    if any(a.start < b.end and b.start < a.end for a, b in spans):
        return False
    for field in message.field:
        repeated = field.label == field.LABEL_REPEATED
        packable = repeated and not field.type_name and field.type not in UNPACKABLE
        enum = field.type == field.TYPE_ENUM and pool.FindEnumTypeByName(
            field.type_name[1:]
        )
        if (
            any(r.start <= field.number < r.end for r in message.extension_range)
            or (field.options.packed and not packable)
            or (field.HasField("default_value") and repeated)
            or (field.HasField("oneof_index") and field.label != field.LABEL_OPTIONAL)
            or (syntax == "proto3" and field.label == field.LABEL_REQUIRED)
            or (syntax != "proto3" and field.proto3_optional)
            or (syntax == "proto3" and enum and enum.is_closed)
        ):
            return False
    return True


def edited_copies(root):
    """Each valid edit's name, with the files before and after. The last is the edited one."""
    files = FileDescriptorSet.FromString(descriptor_set(root).read_bytes()).file
    files = {file.name: file for file in files}
    usable = [
        name
        for name in files
        if all(
            files[n].package and not files[n].extension for n in closure(files, name)
        )
    ]
    chance = random.Random(SEED)
    for number in range(EDITS_A_ROOT * 20):
        names, edit = closure(files, chance.choice(usable)), chance.choice(EDITS)
        old = [copied(files[name], f"e{number}") for name in names]
        new = [*old[:-1], copied(files[names[-1]], f"e{number}")]
        try:
            edit(Picker(new[-1], chance))
        except IndexError:
            continue
        if old != new and is_valid(new):
            yield edit.__name__, old, new


def rules_broken(category):
    """buf's findings in new.binpb, by the folder of the copy."""
    settings = json.dumps({"version": "v2", "breaking": {"use": [category]}})
    command = [buf(), "breaking", "new.binpb", "--against", "old.binpb"]
    command += ["--config", settings, "--error-format", "json"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 100, done.stderr
    rules = collections.defaultdict(set)
    for finding in map(json.loads, done.stdout.splitlines()):
        rules[finding["path"].partition("/")[0]].add(finding["type"])
    return rules


def disagreement(changes, wire, wire_json):
    breaks_data = [change.problem for change in changes if change.breaks_data]
    if breaks_data:
        return not wire and [p for p in breaks_data if not STRICTER.search(p)]
    said = " ".join(change.problem for change in changes)
    missed = wire if changes else wire_json
    return [r for r in missed if r not in LAXER or not re.search(LAXER[r], said)]


def assert_agrees_with_buf(root):
    cases = [case for case, _ in zip(edited_copies(root), range(EDITS_A_ROOT))]
    for side, path in (1, "old.binpb"), (2, "new.binpb"):
        files = [file for case in cases for file in case[side]]
        write(".", {path: FileDescriptorSet(file=files).SerializeToString()})
    wire, wire_json = rules_broken("WIRE"), rules_broken("WIRE_JSON")
    unexplained = []
    for edit, old, new in cases:
        changes = Comparison(Schema(old), Schema(new)).changes_in(old[-1].name)
        copy = old[-1].name.partition("/")[0]
        if found := disagreement(changes, wire[copy], wire_json[copy]):
            unexplained.append(
                f"{edit}: {found}; we say {[c.problem for c in changes]}"
            )
    assert len(cases) == EDITS_A_ROOT
    assert not unexplained, "\n".join(sorted(unexplained))


def test_our_own_schemas():
    assert_agrees_with_buf(ROOT / "proto")


@pytest.mark.parametrize(
    "name", ["onnx", "sentencepiece", "vector-tile", "opentelemetry", "grpc"]
)
def test_the_corpus(corpus, name):
    assert_agrees_with_buf(corpus / "schemas" / name)
