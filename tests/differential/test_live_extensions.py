"""Random reads and edits of extensions, held to both engines and to Google's protobuf."""

import copy
import random

import pytest

from .checks import outcome
from .engines import google, on_both
from .inputs import Writer

pytestmark = pytest.mark.once

NAME = "open.All"


def _wire(rng, mess):
    return Writer(rng, mess, strangers_in_entries=False).message(
        google(NAME).DESCRIPTOR, 2
    )


class _Pair:
    """Our message and Google's, given the same calls."""

    def __init__(self, ours, theirs):
        self.ours, self.theirs = ours, theirs

    def get(self, name):
        extension = self.ours._declaration.file.extensions[f"open.{name}"]
        field = self.theirs.DESCRIPTOR.file.extensions_by_name[name]
        return extension, extension.get(self.ours), field, self.theirs.Extensions[field]

    def descend(self, rng):
        extension, ours, _, theirs = self.get(rng.choice(["inner", "others"]))
        if not extension.has(self.ours) or rng.random() < 0.4:
            return self
        if isinstance(ours, list):
            ours, theirs = ours[-1], theirs[-1]
        return _Pair(ours, theirs).descend(rng)

    def edit(self, rng):
        name = rng.choice(["packed", "inner", "sides", "others"])
        extension, ours, field, theirs = self.get(name)
        change = rng.randrange(5)
        if change == 0:
            extension.clear(self.ours)
            self.theirs.ClearExtension(field)
        elif change == 1:
            self.ours.merge(data := _wire(rng, 0))
            self.theirs.MergeFromString(data)
        elif name == "inner":
            ours.early = theirs.early = rng.randrange(3)
        elif name == "others":
            ours.append(type(self.ours)(early=1))
            theirs.add(early=1)
        else:
            ours.append(1)
            theirs.append(1)


def _known_part(data):
    message = google(NAME).FromString(data)
    message.DiscardUnknownFields()
    return message.SerializeToString(deterministic=True)


def _observe(cls, seed):
    rng = random.Random(seed)
    data = _wire(rng, rng.choice([0, 0.2]))
    root = _Pair(cls.decode(data), google(NAME).FromString(data))
    for _ in range(3):
        root.descend(rng).get(rng.choice(["packed", "inner", "sides", "value"]))
    for options in {}, {"deterministic": True}, {"max_depth": 1}:
        unread = outcome(cls.decode(data).encode, **options)
        assert outcome(root.ours.encode, **options) == unread
    seen = {}
    for turn in range(6):
        root.descend(rng).edit(rng)
        root.ours = rng.choice([cls.clone, copy.copy, lambda same: same])(root.ours)
        written = root.ours.encode()
        assert _known_part(written) == _known_part(root.theirs.SerializeToString())
        assert root.ours == cls.decode(written)
        seen[turn] = [
            written,
            root.ours.encode(deterministic=True),
            outcome(root.ours.encode, max_depth=1),
            outcome(root.ours.to_text, max_depth=2),
            outcome(root.ours.to_json),
        ]
    return seen


@pytest.mark.parametrize("seed", range(30))
def test_edits_mean_what_they_mean_to_google(seed):
    on_both(_observe, NAME, seed)
