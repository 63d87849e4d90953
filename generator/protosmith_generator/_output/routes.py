"""What a change to a method's `google.api.http` rule breaks."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from google.protobuf.descriptor_pb2 import MethodOptions

from protosmith._for_generator import wire

from .rules import Finding, breaks_callers

# The option's number, and those of the fields of `HttpRule` and `CustomHttpPattern`.
_HTTP = 72295728
_VERBS = {2: "GET", 3: "PUT", 4: "POST", 5: "DELETE", 6: "PATCH"}
_BODY, _CUSTOM, _ADDITIONAL, _RESPONSE_BODY = 7, 8, 11, 12
_KIND, _PATH = 1, 2


class _Route(NamedTuple):
    verb: str
    path: str
    body: str
    response_body: str

    def __str__(self) -> str:
        text = f"{self.verb} {self.path}"
        return text if text.isprintable() else repr(text)

    def answers(self, other: "_Route") -> bool:
        """Whether it takes the other's requests. `{id}` is short for `{id=*}`."""
        mine, theirs = (re.sub(r"=\*}", "}", route.path) for route in (self, other))
        return mine == theirs and self.verb in (other.verb, "*")


def changes(subject: str, old: MethodOptions, new: MethodOptions) -> Iterator[Finding]:
    before, after = list(_routes(old)), list(_routes(new))
    added = [route for route in after if not any(map(route.answers, before))]
    gone = [route for route in before if not any(r.answers(route) for r in after)]
    for route in before:
        if route not in gone:
            problems = min(
                (_bodies(route, r) for r in after if r.answers(route)), key=len
            )
        elif len(gone) == len(added) == 1:
            problems = [f"changed to {added[0]}"]
        else:
            problems = ["was removed or changed" if added else "was removed"]
        for problem in problems:
            yield breaks_callers(subject, f"its route {route} {problem}")


def _bodies(old: _Route, new: _Route) -> list[str]:
    pairs = {
        "body": (old.body, new.body),
        "response_body": (old.response_body, new.response_body),
    }
    return [
        f"changed its {name} from {before!r} to {after!r}"
        for name, (before, after) in pairs.items()
        if before != after
    ]


def _routes(options: MethodOptions) -> Iterator[_Route]:
    # An option that is set a field at a time comes in several records.
    rules = [b"".join(_fields(options.SerializeToString())[_HTTP])]
    for data in rules:
        rule = _fields(data)
        rules += rule[_ADDITIONAL]
        custom = _fields(b"".join(rule[_CUSTOM]))
        paths = {verb: _text(rule[number]) for number, verb in _VERBS.items()}
        paths[_text(custom[_KIND]).upper()] = _text(custom[_PATH])
        body, answer = _text(rule[_BODY]), _text(rule[_RESPONSE_BODY])
        for verb, path in paths.items():
            if path:
                yield _Route(verb, path, body, "" if answer == "*" else answer)


def _fields(data: bytes) -> defaultdict[int, list[bytes]]:
    """The strings and messages in a message, by number."""
    fields = defaultdict(list)
    for record in wire.records(data):
        if record.wire_type == wire.LENGTH:
            start, end = wire.content(data, record)
            fields[record.number].append(data[start:end])
    return fields


def _text(values: list[bytes]) -> str:
    return values[-1].decode(errors="replace") if values else ""
