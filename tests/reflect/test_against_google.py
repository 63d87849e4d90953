"""Descriptors and field access agree with Google's, and descriptor sets are accepted."""

import subprocess
import sys

import pytest
from google.protobuf import descriptor_pb2, descriptor_pool

from protosmith import reflect
from protosmith.generator import load

from ..support import (
    CASES,
    CORPUS,
    descriptor_set,
    google_class,
    google_pool,
    ours,
    payloads,
)
from .schemas import CORE_ROOT, SHOP_ROOT, Customer, view, with_views

CASE_ROOTS = sorted(CASES.glob("*/proto"))
CORPUS_ROOTS = sorted(CORPUS.glob("schemas/*/")) or [None]
TYPES = {
    number: name.removeprefix("TYPE_").lower()
    for name, number in descriptor_pb2.FieldDescriptorProto.Type.items()
}


def name_of(described):
    return described and described.full_name


def is_entry(message):
    return message is not None and message.GetOptions().map_entry


def real_oneofs(message, proto):
    made_up = {field.oneof_index for field in proto.field if field.proto3_optional}
    return [oneof for index, oneof in enumerate(message.oneofs) if index not in made_up]


def check_field(field, google):
    is_map = is_entry(google.message_type)
    key, value = google.message_type.fields if is_map else (None, google)
    assert (field.name, field.full_name) == (google.name, google.full_name)
    assert field.number == google.number
    assert field.containing_type.full_name == google.containing_type.full_name
    assert field.type == TYPES[value.type].replace("group", "message")
    assert field.is_delimited == (google.type == google.TYPE_GROUP)
    assert field.key_type == (key and TYPES[key.type])
    assert name_of(field.message_type) == name_of(value.message_type)
    assert name_of(field.enum_type) == name_of(value.enum_type)
    assert field.is_map == is_map
    assert field.is_repeated == (google.is_repeated and not is_map)
    assert field.is_required == google.is_required
    assert field.has_presence == google.has_presence
    assert field.is_packed == google.is_packed
    assert bool(field.options.deprecated) == google.GetOptions().deprecated
    if not google.is_extension:
        assert field.json_name == google.json_name
    if google.is_repeated or field.type == "message":
        assert field.default is None
    else:
        default = int(field.default) if field.type == "enum" else field.default
        assert repr(default) == repr(google.default_value)


def check_enum(enum, google):
    assert (enum.full_name, enum.is_closed) == (google.full_name, google.is_closed)
    values = [(value.name, value.number) for value in google.values]
    assert [(value.name, value.number) for value in enum.values] == values
    assert reflect.descriptor(enum.cls) == enum


def check_message(message, google):
    assert message.full_name == google.full_name
    assert name_of(message.parent) == name_of(google.containing_type)
    assert reflect.descriptor(message.cls) == message
    ranges = [range(*span) for span in google.extension_ranges]
    assert list(message.extension_ranges) == ranges
    for pair in zip(message.fields, google.fields, strict=True):
        check_field(*pair)
    oneofs = real_oneofs(google, message.proto)
    for oneof, other in zip(message.oneofs, oneofs, strict=True):
        assert oneof.full_name == other.full_name
        assert [f.name for f in oneof.fields] == [f.name for f in other.fields]
        assert all(field.oneof == oneof for field in oneof.fields)
    nested = [m for m in google.nested_types if not is_entry(m)]
    check_scope(message, nested, google.enum_types, google.extensions)


def check_scope(scope, messages, enums, extensions):
    for pair in zip(scope.messages, messages, strict=True):
        check_message(*pair)
    for pair in zip(scope.enums, enums, strict=True):
        check_enum(*pair)
    for pair in zip(scope.extensions, extensions, strict=True):
        check_field(*pair)


def method_facts(method):
    types = method.input_type.full_name, method.output_type.full_name
    return method.full_name, types, method.client_streaming, method.server_streaming


def check_root(root):
    pool = google_pool(root)
    files = {file.name: file for file in reflect.files(ours(root))}
    paths = [path.relative_to(root).as_posix() for path in root.rglob("*.proto")]
    assert paths
    for path in paths:
        file, google = files[path], pool.FindFileByName(path)
        if file.messages and file.messages[0].cls.__module__.startswith("protosmith."):
            # A root's own copy of a well-known file gives way to ours.
            continue
        assert file.package == google.package
        assert [f.name for f in file.imports] == [f.name for f in google.dependencies]
        check_scope(
            file,
            google.message_types_by_name.values(),
            google.enum_types_by_name.values(),
            google.extensions_by_name.values(),
        )
        services = google.services_by_name.values()
        for service, other in zip(file.services, services, strict=True):
            assert service.full_name == other.full_name
            facts = list(map(method_facts, other.methods))
            assert list(map(method_facts, service.methods)) == facts
    fresh = descriptor_pool.DescriptorPool()
    for file in reflect.file_descriptor_set(*map(files.get, paths)).file:
        fresh.AddSerializedFile(file.encode())


@pytest.mark.parametrize("root", [CORE_ROOT, SHOP_ROOT], ids=lambda root: root.name)
def test_every_field_shape(root):
    check_root(root)


@pytest.mark.once
@pytest.mark.parametrize("root", CASE_ROOTS, ids=lambda root: root.parent.name)
def test_cases(root):
    check_root(root)


@pytest.mark.once
@pytest.mark.slow
@pytest.mark.parametrize("root", CORPUS_ROOTS, ids=lambda root: root and root.name)
def test_corpus_schemas(corpus, root):
    check_root(root)


def check_values(source, google):
    """Walk a message or a view beside Google's, unset fields included."""
    listed = [field.number for field, _ in google.ListFields()]
    assert [field.number for field in reflect.all_fields(source)] == listed
    for field in reflect.descriptor(source).fields:
        value, other = reflect.get_field(source, field), getattr(google, field.name)
        is_set = reflect.has_field(source, field)
        assert is_set == (field.number in listed)
        if field.is_map:
            assert set(value) == set(other)
            pairs = [(value[key], other[key]) for key in list(value)[:5]]
        elif field.is_repeated:
            assert len(value) == len(other)
            pairs = zip(value[:5], other)
        else:
            pairs = [(value, other)] if is_set or field.type != "message" else []
        for one, two in pairs:
            if field.type == "message":
                check_values(one, two)
            else:
                assert one == two or (one != one and two != two)


@pytest.mark.slow
@pytest.mark.parametrize("entry", payloads("binary"))
def test_corpus_payloads(corpus, entry):
    root, data = corpus / "schemas" / entry["schema"], corpus / entry["path"]
    message = with_views(root).message(entry["type"]).decode(data.read_bytes())
    google = google_class(root, entry["type"]).FromString(data.read_bytes())
    check_values(view(message), google)
    check_values(message, google)


@pytest.mark.once
@pytest.mark.slow
def test_google_api_options(corpus):
    registry = ours(corpus / "schemas" / "googleapis")
    http = registry.extension("google.api.http")
    behavior = registry.extension("google.api.field_behavior")
    topic = reflect.descriptor(registry.message("google.pubsub.v1.Topic"))
    method = topic.file.service("Publisher").method("GetTopic")
    assert http.get(method.options).get == "/v1/{topic=projects/*/topics/*}"
    assert "REQUIRED" in [b.name for b in behavior.get(topic.field("name").options)]


def compile_from_set(tmp_path, source, name):
    """What protoc makes of a file when it is given only our descriptor set."""
    given, made = tmp_path / "given.pb", tmp_path / "made.pb"
    given.write_bytes(reflect.file_descriptor_set(source).encode())
    command = [sys.executable, "-P", "-m", "grpc_tools.protoc", f"-o{made}", name]
    command.append(f"--descriptor_set_in={given}")
    done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    return descriptor_pb2.FileDescriptorSet.FromString(made.read_bytes()).file[-1]


@pytest.mark.once
def test_protoc_accepts_a_descriptor_set(tmp_path):
    original = descriptor_set(SHOP_ROOT).read_bytes()
    files = descriptor_pb2.FileDescriptorSet.FromString(original).file
    expected = next(file for file in files if file.name == "shop.proto")
    assert compile_from_set(tmp_path, Customer, "shop.proto") == expected


@pytest.mark.once
def test_a_file_that_imports_only_options_gives_a_valid_set(tmp_path):
    root = tmp_path / "proto"
    root.mkdir()
    (root / "marks.proto").write_bytes((SHOP_ROOT / "marks.proto").read_bytes())
    (root / "a.proto").write_text(
        'edition = "2024"; import option "marks.proto";'
        "message A { string b = 1 [(marks.sensitive) = true]; }"
    )
    registry = load(root)
    cls = registry.message("A")
    options = reflect.descriptor(cls).field("b").options
    assert registry.extension("marks.sensitive").get(options)
    assert compile_from_set(tmp_path, cls, "a.proto").message_type[0].name == "A"
    pool = descriptor_pool.DescriptorPool()
    for file in reflect.file_descriptor_set(cls).file:
        pool.AddSerializedFile(file.encode())
