"""The generator run in memory."""

from collections.abc import Iterable, Mapping

from google.protobuf.descriptor_pb2 import FileDescriptorProto

from protosmith import Registry
from protosmith._for_generator import run_modules

from ._input import Inputs, Sources, by_name
from ._model import Options, Schema
from ._paths import AnyPath, several, strings
from ._render import all_modules


def load(
    source: AnyPath | Iterable[AnyPath],
    *,
    include: AnyPath | Iterable[AnyPath] = (),
    deps: str | Iterable[str] = (),
    views: bool = False,
) -> Registry:
    """Make classes from schemas without writing any file.

    A source is a folder, a `.proto` file or a FileDescriptorSet file. Imports are also
    searched for in the roots `include` and the installed distributions `deps`. `views`
    makes the view classes too. Bad input raises `protosmith.Error`. The classes are
    freed with the last reference to them.
    """
    inputs = Inputs(several(source), several(include), strings(deps))
    return load_inputs([inputs], views)


def load_inputs(
    inputs: Iterable[Inputs],
    views: bool = False,
    shared: Mapping[str, FileDescriptorProto] | None = None,
) -> Registry:
    """Each of the `inputs` has roots and a selection of its own."""
    schema, *others = (Sources(i).read(comments=False, shared=shared) for i in inputs)
    if others:
        files = [file for each in (schema, *others) for file in each.files.values()]
        schema = Schema(by_name(files).values())
    options = Options(comments=False, views=views, formatted=False)
    modules = run_modules(all_modules(schema, options))
    return Registry(module for module in modules if hasattr(module, "_FILE"))
