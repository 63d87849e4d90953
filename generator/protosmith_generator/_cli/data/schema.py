"""From `--schema` and `--type` to a class."""

import difflib
from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

from protosmith import DecodeError, Error, Message, Registry
from protosmith._core import brief
from protosmith._for_generator import compile_modules, run_modules

from ..._memo import Memo

_MOST_LISTED = 8


class Typed(NamedTuple):
    cls: type[Message]
    registry: Registry

    def is_one_message(self, data: bytes) -> bool:
        """Whether an encoder may have written this. Several in a row would merge."""
        try:
            return self.cls.decode(data).encode(partial=True) == data
        except DecodeError:
            return False


def load_type(name: str, sources: Sequence[str], include: Sequence[str]) -> Typed:
    """Without `sources`, TensorFlow's classes serve for what the project lacks."""
    registry = _load_schemas(sources, include)
    if not sources and not (registry and _matches(name, registry._messages)):
        installed = Registry.from_package("protosmith._tensorflow_classes")
        if _matches(name, installed._messages):
            registry = installed
        elif registry is None:
            raise Error(
                "there is no proto/ or [tool.protosmith] here; pass --schema. "
                f"TensorFlow's is built in, but {_miss(name, installed._messages)}"
            )
    assert registry is not None
    return Typed(registry.message(full_name(name, registry._messages)), registry)


def _load_schemas(sources: Sequence[str], include: Sequence[str]) -> Registry | None:
    memo = Memo("schema", sources, include)
    if (compiled := memo.recall()) is None:
        # Imported here, so that a recalled schema loads without protobuf and Jinja.
        from ..settings import schema_modules

        if (made := schema_modules(sources, include)) is None:
            return None
        texts, evidence = made
        compiled = texts, list(compile_modules(texts))
        memo.keep(compiled, evidence)
    modules = run_modules(*compiled)
    return Registry(module for module in modules if hasattr(module, "_FILE"))


def full_name(given: str, known: Collection[str]) -> str:
    """A message's full name, from that name or an ending that no other one has."""
    matches = _matches(given, known)
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise Error(f"--type {brief(given)} could be any of:{_listed(matches)}")
    raise Error(f"the schema {_miss(given, known)}")


def _matches(given: str, known: Collection[str]) -> list[str]:
    name = given.removeprefix(".")
    if name in known:
        return [name]
    matches = sorted(full for full in known if full.endswith(f".{name}"))
    # Every schema has the well-known types, which should not make its own ambiguous.
    return [m for m in matches if not m.startswith("google.protobuf.")] or matches


def _miss(given: str, known: Collection[str]) -> str:
    near = _near(given, known)
    hint = f"; the nearest are:{_listed(near[:_MOST_LISTED])}" if near else ""
    return f"has no message named {brief(given, 200)}{hint}"


def _near(name: str, known: Collection[str]) -> list[str]:
    by_ending = defaultdict(list)
    for full in sorted(known):
        by_ending[_ending(full)].append(full)
    wanted = _ending(name)[:200]
    endings = difflib.get_close_matches(wanted, by_ending, n=5, cutoff=0.65)
    endings += [e for e in by_ending if wanted and wanted in e and e not in endings]
    return [full for ending in endings for full in by_ending[ending]]


def _ending(name: str) -> str:
    return name.rpartition(".")[2].lower()


def _listed(names: Sequence[str]) -> str:
    return "".join(f"\n  {name}" for name in names)
