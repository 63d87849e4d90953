"""Random input, held to both engines and to Google's protobuf."""

import random

import pytest
from google.protobuf import json_format
from hypothesis import given, settings
from hypothesis import strategies as st

from .checks import check_binary, check_json, check_text
from .engines import TYPES, google
from .inputs import Writer, damaged

pytestmark = pytest.mark.once

every_type = pytest.mark.parametrize("name", TYPES)
seeds = st.integers(0, 2**64).map(random.Random)
messes = st.sampled_from([0, 0.03, 0.3])
some = settings(max_examples=30)


def _wire(name, rng, mess, **options):
    return Writer(rng, mess, **options).message(google(name).DESCRIPTOR)


def _known_part(message):
    message.DiscardUnknownFields()
    return message.SerializePartialToString(deterministic=True)


@every_type
@some
@given(rng=seeds, mess=messes)
def test_valid_bytes_mean_what_they_mean_to_google(name, rng, mess):
    # upb sets aside a whole entry that has an unknown field; we keep its key and value.
    data = _wire(name, rng, mess, strangers_in_entries=False)
    seen, theirs = check_binary(name, data)
    assert _known_part(google(name).FromString(seen["encode"])) == _known_part(theirs)


@every_type
@some
@given(rng=seeds, mess=messes)
def test_damaged_bytes_are_refused_alike(name, rng, mess):
    data = _wire(name, rng, mess)
    check_binary(name, data)
    check_binary(name, damaged(rng, data))


@every_type
@some
@given(rng=seeds)
def test_json_reads_back_and_damage_is_refused_alike(name, rng):
    text = check_binary(name, _wire(name, rng, 0))[0]["json"]
    if isinstance(text, str):
        assert check_json(name, text)["json"] == text
        check_json(name, damaged(rng, text.encode(), b'{}[]:,"\\-+.0919eEnu \n\xc3'))


@pytest.mark.parametrize("name", ["three.All", "modern.All"])
@some
@given(rng=seeds)
def test_google_reads_our_json_as_it_reads_its_own(name, rng):
    seen, theirs = check_binary(name, _wire(name, rng, 0))
    parsed = [
        json_format.Parse(text, google(name)())
        for text in (seen["json"], json_format.MessageToJson(theirs))
    ]
    assert _known_part(parsed[0]) == _known_part(parsed[1])


@every_type
@some
@given(rng=seeds)
def test_text_and_its_damage_are_read_alike(name, rng):
    text = str(google(name).FromString(_wire(name, rng, 0))).encode()
    check_text(name, text)
    check_text(name, damaged(rng, text, b"{}[]<>:,;\"'\\-.0x9f#\n "))
