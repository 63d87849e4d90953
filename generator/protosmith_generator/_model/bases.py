"""Which messages the keys of `bases` stand for."""

from collections.abc import Iterable, Iterator

from google.protobuf.descriptor_pb2 import DescriptorProto, FileDescriptorProto

from protosmith._for_generator import suggestion

from .conversions import Miss
from .options import Options
from .schema import Schema


def bases_of(message: str, options: Options) -> dict[str, str]:
    """A message's bases, each with its key. A narrower key's come first, and so win."""
    if not options.bases:
        return {}
    table, found = dict(options.bases), dict[str, str]()
    for key in _keys_for(message):
        for name in table.get(key, ()):
            found.setdefault(name, key)
    return found


def _keys_matching(files: Iterable[FileDescriptorProto]) -> set[str]:
    """Every key that would stand for a message of these files."""
    names = (n for file in files for n in _names(file.package, file.message_type))
    return {key for name in names for key in _keys_for(name)}


def missed_bases(schema: Schema, options: Options) -> dict[str, Miss]:
    """The keys that stand for no generated message."""
    if not options.bases:
        return {}
    own = _keys_matching(
        f for n, f in schema.files.items() if not options.package_of(n)
    )
    return {
        key: Miss(f"bases {key!r} {_problem(key, own, schema, options)}", False)
        for key, _ in options.bases
        if key not in own
    }


def _problem(key: str, own: set[str], schema: Schema, options: Options) -> str:
    for name, file in schema.files.items():
        if (package := options.package_of(name)) and key in _keys_matching([file]):
            return (
                f"matches only messages that are imported from {package}; "
                "a class takes its bases where it is generated"
            )
    if f"{key}.*" in own:
        return f"is a package; write {key + '.*'!r} for its messages"
    if schema.declares(f".{key}"):
        return "is not a message, and only a message takes bases"
    alike = sorted(k for k in own if ("*" in k) == ("*" in key))
    unqualified = [k for k in alike if k.endswith(f".{key}")]
    hint = suggestion(min(unqualified, default=key), alike)
    return "matches no message" + (hint or "; a key is a full name or 'package.*'")


def _keys_for(message: str) -> Iterator[str]:
    """`a.B` as `a.B`, `a.*` and `*`."""
    yield message
    while message := message.rpartition(".")[0]:
        yield f"{message}.*"
    yield "*"


def _names(scope: str, messages: Iterable[DescriptorProto]) -> Iterator[str]:
    for message in messages:
        if not message.options.map_entry:
            name = f"{scope}.{message.name}".lstrip(".")
            yield name
            yield from _names(name, message.nested_type)
