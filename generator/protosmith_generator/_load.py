"""The generator run in memory."""

import dataclasses
from collections.abc import Iterable, Mapping

from google.protobuf.descriptor_pb2 import FileDescriptorProto

from protosmith import Error, Registry
from protosmith._for_generator import run_modules

from ._input import Inputs, Sources, by_name
from ._model import (
    BasesTable,
    Options,
    Schema,
    TypesTable,
    missed_keys,
    parse_bases,
    parse_types,
)
from ._paths import AnyPath, several, strings
from ._render import all_modules


def load(
    source: AnyPath | Iterable[AnyPath],
    *,
    include: AnyPath | Iterable[AnyPath] = (),
    deps: str | Iterable[str] = (),
    also: str | Iterable[str] = (),
    types: TypesTable | None = None,
    bases: BasesTable | None = None,
    views: bool = False,
) -> Registry:
    """Make classes from schemas without writing any file.

    Args:
        source: Folders, `.proto` files or FileDescriptorSet files. With `also`, it may
            be an empty list.
        include: More folders or descriptor sets to search for imports.
        deps: Installed distributions to search for imports.
        also: Load the files of `include` and `deps` with these path prefixes too.
        types: Your own types for fields, as for `generate`.
        bases: Your own base classes for messages, as for `generate`.
        views: Make the view classes too.

    Returns:
        A registry of the classes. They are freed with the last reference to them.

    Raises:
        Error: A schema or an option is wrong.

    Example:
        >>> from pathlib import Path
        >>> from protosmith.generator import load
        >>> schema = 'syntax = "proto3"; message Point { int32 x = 1; }'
        >>> _ = Path("point.proto").write_text(schema)
        >>> load("point.proto").message("Point")(x=1)
        Point(x=1)
    """
    inputs = Inputs(
        several(source), several(include), strings(deps), also=strings(also)
    )
    options = Options(
        views=views,
        types=parse_types({} if types is None else types),
        bases=parse_bases({} if bases is None else bases),
    )
    modules = run_modules(modules_for([Sources(inputs)], options))
    return Registry(module for module in modules if hasattr(module, "_FILE"))


def modules_for(
    sources: Iterable[Sources],
    options: Options | None = None,
    shared: Mapping[str, FileDescriptorProto] | None = None,
) -> dict[str, str]:
    """Texts to run in memory. Each of the `sources` has roots and a selection of its own."""
    options = dataclasses.replace(options or Options(comments=False), formatted=False)
    schema, *others = (each.read(options.comments, shared) for each in sources)
    if others:
        files = [file for each in (schema, *others) for file in each.files.values()]
        schema = Schema(by_name(files).values())
    for miss in missed_keys(schema, options).values():
        raise Error(miss.message)
    return all_modules(schema, options)
