"""The path templates of `google.api.http`, and finding the one that a path matches."""

from __future__ import annotations

import re
from typing import Generic, NamedTuple, TypeVar
from urllib.parse import unquote

from .._core import Error

_T = TypeVar("_T")

_PLAIN = r"[^/{}]+"
_SEGMENT = rf"\{{([\w.]+)(?:=({_PLAIN}(?:/{_PLAIN})*))?\}}|([^/{{}}]*?)"
_TEMPLATE = re.compile(rf"(?P<path>(?:/(?:{_SEGMENT}))+)(?::(?P<verb>[^/{{}}]+))?")
_EACH = re.compile(rf"/(?:{_SEGMENT})(?=/|$)")
_ESCAPED_SLASH = re.compile("(%2[fF])")


class Variable(NamedTuple):
    field_path: str
    # Which segments of the template it covers.
    start: int
    end: int


class Template:
    """Literal segments, `*` for any one and `**` for any number, then a custom verb."""

    def __init__(self, text: str) -> None:
        match = _TEMPLATE.fullmatch(text)
        if match is None:
            raise Error(f"{text!r} is not a valid path template")
        self.verb = unquote(match["verb"] or "")
        self.segments: list[str] = []
        self.variables: list[Variable] = []
        for name, pattern, plain in _EACH.findall(match["path"]):
            start = len(self.segments)
            self.segments += (pattern or "*").split("/") if name else [plain]
            if name:
                self.variables.append(Variable(name, start, len(self.segments)))
        if self.segments.count("**") > 1:
            raise Error(f"{text!r} has ** more than once")
        self._open = [*self.segments, "**"].index("**")

    def values(self, variable: Variable, segments: list[str], many: bool) -> list[str]:
        """What a variable holds in a matching path. Commas separate `many` values.

        Raises ValueError, with the end of a sentence about the variable.
        """
        _, start, end = variable
        if end == start + 1 <= self._open and not many and "%" not in segments[start]:
            return [segments[start]]
        is_single = end - start == 1 and start != self._open
        extra = len(segments) - len(self.segments)
        first = start + extra if start > self._open else start
        try:
            matched = segments[first : end + extra if end > self._open else end]
            if start <= self._open < end and extra == 0:
                matched[self._open - start] = _opened(matched[self._open - start])
            text = "/".join(matched)
            texts = [text] if not many else text.split(",") if text else []
            return [_unescaped(each, is_single) for each in texts]
        except UnicodeDecodeError:
            raise ValueError("is not valid UTF-8") from None


def _opened(segment: str) -> str:
    """All that `**` matched, from a client that escapes every slash as OpenAPI says."""
    parts = _ESCAPED_SLASH.split(segment)[::2]
    # Nothing on the way here could see these steps, to resolve or to refuse them.
    if len(parts) > 1 and any(unquote(part) == ".." for part in parts):
        raise ValueError("has .. beside an escaped slash")
    return "/".join(parts)


def _unescaped(text: str, is_single: bool) -> str:
    # Among several segments an escaped slash stays so, to tell it from those between them.
    parts = [text] if is_single else _ESCAPED_SLASH.split(text)
    parts[::2] = [unquote(part, errors="strict") for part in parts[::2]]
    return "".join(parts)


class _Node(Generic[_T]):
    def __init__(self) -> None:
        self.literals: dict[str, _Node[_T]] = {}
        self.wildcards: dict[str, _Node[_T]] = {}
        # By HTTP method and custom verb.
        self.targets: dict[tuple[str, str], _T] = {}
        # The most segments that any template has after this one.
        self.height = 0

    def find(self, segments: list[str], at: int, method: str, verb: str) -> _T | None:
        """The closest match: at each segment, a literal before `*` before `**`."""
        if at == len(segments):
            found = self.targets.get((method, verb))
            if found is None and method == "HEAD":
                found = self.targets.get(("GET", verb))
            found = found or self.targets.get(("*", verb))
        else:
            found, segment = None, segments[at]
            literal = unquote(segment) if "%" in segment else segment
            if node := self.literals.get(literal):
                found = node.find(segments, at + 1, method, verb)
            if found is None and segment and (node := self.wildcards.get("*")):
                found = node.find(segments, at + 1, method, verb)
        if found is None and (node := self.wildcards.get("**")):
            for end in range(max(at, len(segments) - node.height), len(segments) + 1):
                if found := node.find(segments, end, method, verb):
                    break
        return found


class Router(Generic[_T]):
    def __init__(self) -> None:
        self._root: _Node[_T] = _Node()
        self._methods: set[str] = set()
        # The most colons that begin or lie in any verb.
        self._colons = 1

    def add(self, method: str, template: Template, target: _T) -> _T:
        """Returns the target that has the route, which is the first to ask for it."""
        node = self._root
        for index, segment in enumerate(template.segments, 1):
            children = node.wildcards if segment in ("*", "**") else node.literals
            node = children.setdefault(unquote(segment), _Node())
            node.height = max(node.height, len(template.segments) - index)
        self._methods.update([method, "HEAD"] if method == "GET" else [method])
        self._colons = max(self._colons, template.verb.count(":") + 1)
        return node.targets.setdefault((method, template.verb), target)

    def find(self, method: str, path: str) -> tuple[_T, list[str]] | None:
        """The target for a path that is still escaped, and its segments."""
        segments = path.split("/")[1:]
        if segments and ":" in segments[-1]:
            parts = segments[-1].rsplit(":", self._colons)
            for count in range(1, len(parts)):
                before = [*segments[:-1], ":".join(parts[:count])]
                verb = unquote(":".join(parts[count:]))
                if verb and (found := self._root.find(before, 0, method, verb)):
                    return found, before
        found = self._root.find(segments, 0, method, "")
        return None if found is None else (found, segments)

    def methods_for(self, path: str) -> list[str]:
        return sorted(method for method in self._methods if self.find(method, path))
