"""The generator run in memory."""

from collections.abc import Iterable, Mapping

from google.protobuf.descriptor_pb2 import FileDescriptorProto

from protosmith import Registry
from protosmith._for_generator import run_modules

from ._input import Inputs, Sources
from ._model import Options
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
    return load_inputs(Inputs(several(source), several(include), strings(deps)), views)


def load_inputs(
    inputs: Inputs,
    views: bool = False,
    shared: Mapping[str, FileDescriptorProto] | None = None,
) -> Registry:
    schema = Sources(inputs).read(comments=False, shared=shared)
    options = Options(comments=False, views=views, formatted=False)
    modules = run_modules(all_modules(schema, options))
    return Registry(module for module in modules if hasattr(module, "_FILE"))
