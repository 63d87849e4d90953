"""The rules of protovalidate that JSON Schema can say too.

A rule that it cannot say exactly is left out, so the schema never refuses a valid value.
"""

from __future__ import annotations

import math
import re
import warnings
from typing import Any

from .._core import INTEGER_RANGES, Field
from ..reflect import descriptor
from .visibility import public_values

_Json = dict[str, Any]

_LOWER = {"gt": "exclusiveMinimum", "gte": "minimum"}
_UPPER = {"lt": "exclusiveMaximum", "lte": "maximum"}
_LENGTHS = {"min_len": "minLength", "max_len": "maxLength"}
_COUNTS = {
    "min_items": "minItems",
    "max_items": "maxItems",
    "min_pairs": "minProperties",
    "max_pairs": "maxProperties",
}
_FORMATS = {
    **{name: name for name in ("email", "hostname", "ipv4", "ipv6", "uri", "uuid")},
    "uri_ref": "uri-reference",
}
_AFFIXES = {"prefix": "^{}", "suffix": "{}$", "contains": "{}"}
# What RE2 reads one way, and JSON Schema's dialect another way or not at all.
_NOT_PORTABLE = re.compile(r"\(\?[^:]|\[:|\\[ACEPQpz]|\\x\{")
_SPECIAL = re.compile(r"[\\^$.*+?()\[\]{}|]")


def constrained(schema: _Json, field: Field, rules: _Json) -> _Json:
    """The schema of one value of the field, narrowed by `FieldRules`."""
    if rules.get("ignore") == "IGNORE_ALWAYS":
        return schema
    keywords, zero = _for_value(field, rules)
    examples = keywords.pop("examples", None)
    if keywords and rules.get("ignore") == "IGNORE_IF_ZERO_VALUE":
        # With presence, a zero that is set is checked like any other value.
        if not field.has_presence:
            keywords = {"anyOf": [{"const": zero}, keywords]}
    if rules.get("required") and field.kind in ("string", "bytes"):
        if field.singular and not field.has_presence:
            keywords = {"minLength": 1} | keywords
    if "anyOf" in keywords and "anyOf" in schema:
        keywords["allOf"] = [{"anyOf": keywords.pop("anyOf")}]
    if examples:
        keywords["examples"] = examples
    return schema | keywords


def counts(field: Field, rules: _Json) -> _Json:
    """The keywords for a list or a map as a whole."""
    own = rules.get("repeated") or rules.get("map") or {}
    keywords: _Json = {_COUNTS[name]: int(own[name]) for name in _COUNTS if name in own}
    if rules.get("ignore") == "IGNORE_IF_ZERO_VALUE":
        keywords = {k: count for k, count in keywords.items() if k.startswith("max")}
    if rules.get("required"):
        keywords.setdefault("minItems" if field.repeated else "minProperties", 1)
    return keywords | ({"uniqueItems": True} if own.get("unique") else {})


def _for_value(field: Field, rules: _Json) -> tuple[_Json, Any]:
    """The keywords, and the type's zero in JSON."""
    for kind, own in rules.items():
        if kind == "enum" and field.kind == "enum":
            values = public_values(descriptor(field.cls))
            return _enum(field, own), next((n for n in values if not values[n]), 0)
        if kind in INTEGER_RANGES:
            return _choices(own) | _bounds(own, int), "0" if "64" in kind else 0
        if kind in ("float", "double"):
            finite = {"type": "number"} if own.get("finite") else {}
            return _choices(own) | _bounds(own, float) | finite, 0
        if kind == "string":
            return _choices(own) | _string(own), ""
        if kind == "bytes":
            return _bytes(own), ""
        if kind == "bool":
            return _choices(own), False
    return {}, None


def _choices(own: _Json) -> _Json:
    names = {"const": "const", "in": "enum", "example": "examples"}
    keywords = {names[name]: own[name] for name in names if name in own}
    return keywords | ({"not": {"enum": own["not_in"]}} if "not_in" in own else {})


def _bounds(own: _Json, number: type[float]) -> _Json:
    lower = {_LOWER[name]: number(own[name]) for name in _LOWER if name in own}
    upper = {_UPPER[name]: number(own[name]) for name in _UPPER if name in own}
    if not all(map(math.isfinite, [*lower.values(), *upper.values()])):
        return {}
    if lower and upper and max(lower.values()) > max(upper.values()):
        # Bounds the other way round mean what lies outside them.
        return {"anyOf": [lower, upper]}
    return lower | upper


def _lengths(own: _Json) -> dict[str, int]:
    exact = dict.fromkeys(_LENGTHS.values(), int(own["len"])) if "len" in own else {}
    return {_LENGTHS[name]: int(own[name]) for name in _LENGTHS if name in own} | exact


def _string(own: _Json) -> _Json:
    keywords: _Json = _lengths(own)
    keywords.update(("format", _FORMATS[name]) for name in _FORMATS if own.get(name))
    patterns = [own["pattern"]] if _is_portable(own.get("pattern")) else []
    for name, form in _AFFIXES.items():
        if name in own:
            patterns.append(form.format(_SPECIAL.sub(r"\\\g<0>", own[name])))
    if patterns:
        keywords["pattern"] = patterns[0]
    if patterns[1:]:
        keywords["allOf"] = [{"pattern": pattern} for pattern in patterns[1:]]
    return keywords


def _is_portable(pattern: str | None) -> bool:
    if pattern is None or _NOT_PORTABLE.search(pattern):
        return False
    try:
        with warnings.catch_warnings(action="error"):
            re.compile(pattern)
    except (re.error, FutureWarning):
        return False
    return True


def _bytes(own: _Json) -> _Json:
    """Lengths in base64, whose padding is optional."""
    return {
        keyword: -(-4 * size // 3) if keyword == "minLength" else 4 * -(-size // 3)
        for keyword, size in _lengths(own).items()
    }


def _enum(field: Field, own: _Json) -> _Json:
    declared = descriptor(field.cls)
    members, named = public_values(declared), {v.number for v in declared.values}

    def spellings(numbers: list[int]) -> list[str | int]:
        names = [name for name, member in members.items() if member in numbers]
        return [*names, *(n for n in numbers if n not in named)]

    banned = own.get("not_in", [])
    allowed = [own["const"]] if "const" in own else own.get("in")
    if allowed is None and own.get("defined_only"):
        allowed = list(members.values())
    if allowed is not None:
        return {"enum": spellings([n for n in allowed if n not in banned])}
    return {"not": {"enum": spellings(banned)}} if banned else {}
