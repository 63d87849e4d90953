"""Refuses a key of the settings that matches nothing, in a run that may see only a part."""

import contextlib
import dataclasses
from collections.abc import Iterator, Mapping, Sequence

from google.protobuf.descriptor_pb2 import FileDescriptorProto

from protosmith import Error

from ._embedded import footer_of
from ._input import Selection, Sources
from ._model import Options, Schema, keys_matching, unmatched_bases
from ._target import Target

# The error for each key, which stands with its setting: ("bases", "shop.Order").
Unmatched = dict[tuple[str, str], str]


def unmatched_keys(
    target: Target,
    schema: Schema,
    options: Options,
    kept: Sequence[str],
    shared: Mapping[str, FileDescriptorProto],
) -> Unmatched:
    """Raise for the target's own keys, and return those that another target may match.

    `kept` has the texts of the modules that stay although this run did not make them.
    """
    errors = unmatched_bases(schema, options)
    left_out = _left_out(target, kept, shared)
    try:
        while errors and (files := next(left_out, None)) is not None:
            known = keys_matching(f for f in files if not options.package_of(f.name))
            errors = {key: error for key, error in errors.items() if key not in known}
    except Error:
        # A key may be for the schema that is broken. A run on all of them says so.
        return {}
    unmatched = {("bases", key): error for key, error in errors.items()}
    for key, error in unmatched.items():
        if key not in target.common_keys:
            raise Error(error)
    return {} if target.has_absent_siblings else unmatched


def refuse_unmatched(found: Sequence[Unmatched]) -> None:
    """A key above several targets has to match in one of them."""
    for unmatched in found:
        for key in unmatched:
            if all(key in other for other in found):
                errors = [other[key] for other in found]
                raise Error(next((e for e in errors if "did you" in e), errors[0]))


def _left_out(
    target: Target, kept: Sequence[str], shared: Mapping[str, FileDescriptorProto]
) -> Iterator[list[FileDescriptorProto]]:
    """The schemas that a run on a part of the sources leaves out, cheapest first."""
    yield [footer.file for footer in map(footer_of, kept) if footer]
    inputs = target.inputs
    whole = [inputs.sources] if inputs.selection.only else []
    if inputs.sources != inputs.project and any(p.exists() for p in inputs.project):
        whole.append(inputs.project)
    selection = Selection(exclude=inputs.selection.exclude)
    for sources in whole:
        wider = dataclasses.replace(inputs, sources=sources, selection=selection)
        yield list(Sources(wider).read(False, shared).files.values())
    if selection:
        # No run takes these, so a broken one must not excuse a key.
        with contextlib.suppress(Error):
            wider = dataclasses.replace(inputs, selection=Selection())
            yield list(Sources(wider).read(False, shared).files.values())
