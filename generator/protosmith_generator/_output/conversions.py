"""What a change to `types` breaks. Modules record it in their fields, not their schema."""

import ast
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from .._render import source_of
from .breaking import BreakingChange

_PLAIN = "the schema's type"


class _Attribute(NamedTuple):
    file: str
    full_name: str
    # What reading it gives, in words.
    reading: str


def changed_conversions(
    before: Mapping[str, str], after: Mapping[str, str]
) -> list[BreakingChange]:
    """The fields that read otherwise, given an output folder's texts by path."""
    paths = [p for p in sorted({*before, *after}) if before.get(p) != after.get(p)]
    sides = [
        [texts[p] for p in paths if p in texts and p.endswith("_pb.py")]
        for texts in (before, after)
    ]
    if not any("as_type=" in text for side in sides for text in side):
        return []
    old, new = (dict(pair for t in side for pair in _attributes(t)) for side in sides)
    return [
        BreakingChange(
            was.file,
            was.full_name,
            f"its entry of types changed from {was.reading} to {new[slot].reading}",
            breaks_data=False,
        )
        for slot, was in old.items()
        if slot in new and new[slot].reading != was.reading
    ]


def _attributes(module: str) -> Iterator[tuple[tuple[object, object], _Attribute]]:
    """Each field by its message's name and its number. A damaged module has none."""
    try:
        tree = ast.parse(module)
    except (SyntaxError, ValueError):
        return
    file = source_of(module) or ""
    for cls in (node for node in ast.walk(tree) if isinstance(node, ast.ClassDef)):
        owner = _literals(cls.keywords).get("name")
        for statement in cls.body:
            match statement:
                case ast.AnnAssign(
                    target=ast.Name(attribute),
                    value=ast.Call(
                        ast.Attribute(attr="field"), [ast.Constant(number), _], keywords
                    ),
                ):
                    options = _literals(keywords)
                    name = f"{owner}.{options.get('name', attribute)}"
                    yield (owner, number), _Attribute(file, name, _reading(options))


def _literals(keywords: list[ast.keyword]) -> dict[str | None, object]:
    return {k.arg: k.value.value for k in keywords if isinstance(k.value, ast.Constant)}


def _reading(options: Mapping[str | None, object]) -> str:
    details = [f"{key} = {options[key]}" for key in ("read", "write") if key in options]
    if options.get("never_none"):
        details.append("optional = false")
    name = str(options.get("as_type", _PLAIN))
    return f"{name} ({', '.join(details)})" if details else name
