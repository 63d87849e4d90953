"""Remembers which inputs gave which modules, so that a large tree is not rendered twice.

The record lives in the user's cache folder, never in the output. A module is reused
only while its text on disk is the text that was recorded, so losing or keeping the
record changes nothing but time.
"""

import contextlib
import json
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence

from google.protobuf.descriptor_pb2 import DescriptorProto, EnumDescriptorProto

from protosmith._for_generator import replace_tree

from .._evidence import digest, tools_digest
from .._model import Options, Schema, module_path
from .._paths import cache_folder
from .._render import KINDS, Output, Templates, modules_of
from .folder import Folder

# A smaller tree renders in less time than protoc takes to start.
_FEWEST_FILES = 20


class Cache:
    def __init__(self, folder: Folder, schema: Schema, options: Options) -> None:
        self._folder = folder
        self._schema = schema
        self._options = options
        self._setup = digest([repr(options).encode(), tools_digest()])
        self._outlines: dict[str, bytes] = {}
        name = digest([os.fsencode(folder.root)]).hex()
        self._path = cache_folder() / f"{name}.json"
        self._earlier: set[str] = set()
        self._current: set[str] = set()
        with contextlib.suppress(OSError, ValueError, TypeError):
            self._earlier = set(json.loads(self._path.read_bytes()))

    def modules_of(self, name: str) -> dict[str, str]:
        inputs, texts = self._inputs(name), self._folder.texts
        paths = (module_path(name, suffix) for suffix in KINDS)
        modules = {path: texts[path] for path in paths if path in texts}
        if (entry := _entry(inputs, modules)) not in self._earlier:
            modules = modules_of(self._schema, name, self._options)
            entry = _entry(inputs, modules)
        self._current.add(entry)
        return modules

    def outputs_of(
        self, templates: Templates, schema: Schema, names: Sequence[str]
    ) -> list[Output]:
        """What the user's templates give. They can read all of every imported file."""
        declared = repr(sorted(schema.custom_options().items())).encode()
        setup = digest([self._setup, declared, *templates.stamps])
        contents = {
            name: digest([schema.files[name].SerializeToString(deterministic=True)])
            for name in schema.reached_from(names)
        }
        inputs = {
            name: digest(
                [setup, *map(contents.__getitem__, schema.reached_from([name]))]
            )
            for name in names
        }
        outputs = {name: self._outputs_on_disk(templates, name) for name in names}

        def entry(name: str) -> str:
            paths = repr([output.path for output in outputs[name]]).encode()
            return _entry(inputs[name] + paths, {o.path: o.text for o in outputs[name]})

        stale = [name for name in names if entry(name) not in self._earlier]
        outputs |= {name: [] for name in stale}
        for output in templates.render(schema, self._options, stale):
            outputs[output.schema].append(output)
        self._current.update(map(entry, names))
        return [output for name in names for output in outputs[name]]

    def _outputs_on_disk(self, templates: Templates, name: str) -> list[Output]:
        texts = self._folder.texts
        paths = ((t, t.output_for(name)) for t in templates.rendered)
        return [Output(t, name, texts[path]) for t, path in paths if path in texts]

    def save(self) -> None:
        if len(self._current) >= _FEWEST_FILES and self._current != self._earlier:
            with contextlib.suppress(OSError):
                self._path.parent.mkdir(parents=True, exist_ok=True)
                record = json.dumps(sorted(self._current)).encode()
                replace_tree({str(self._path): record})

    def _inputs(self, name: str) -> bytes:
        """A digest of all that decides a file's modules."""
        schema, file = self._schema, self._schema.files[name]
        visible = [n for d in file.dependency for n in (d, *schema.public_imports(d))]
        comments = file.source_code_info.SerializeToString()
        own = [self._setup, schema.descriptor(name), comments]
        return digest([*own, *map(self._outline, visible)])

    def _outline(self, name: str) -> bytes:
        """What an importer sees of a file, so that a new field disturbs no other file."""
        if name not in self._outlines:
            file = self._schema.files[name]
            parts = [name, file.package, repr(self._schema.public_imports(name))]
            parts += [f"{e.name} {e.options.deprecated}" for e in file.extension]
            parts += _types("", file.message_type, file.enum_type)
            self._outlines[name] = digest([repr(parts).encode()])
        return self._outlines[name]


def _types(
    scope: str,
    messages: Iterable[DescriptorProto],
    enums: Iterable[EnumDescriptorProto],
) -> Iterator[str]:
    for enum in enums:
        values = [(value.name, value.number) for value in enum.value]
        yield f"{scope}.{enum.name} {enum.options.deprecated} {values}"
    for message in messages:
        name = f"{scope}.{message.name}"
        yield f"{name} {message.options.deprecated}"
        yield from _types(name, message.nested_type, message.enum_type)


def _entry(inputs: bytes, modules: Mapping[str, str]) -> str:
    return digest([inputs, *(text.encode() for text in modules.values())]).hex()
