"""How pprint, IPython and rich show a message."""

import pprint

import pytest

import protosmith

from ..reflect.schemas import Color, Leaf, Three, view


def ipython(value):
    from IPython.lib.pretty import pretty

    return pretty(value)


def rich(value):
    from rich.pretty import pretty_repr

    return pretty_repr(value)


@pytest.fixture(
    params=[pprint.pformat, pytest.param(ipython, marks=pytest.mark.slow), rich]
)
def show(request):
    return request.param


def order():
    leaves = [Leaf(id=n, label=letter * 40) for n, letter in enumerate("ab")]
    return Three(one_color=1, many_leaf=leaves, map_int32_leaf=dict(enumerate(leaves)))


def test_a_long_message_is_indented_as_source_code_is(show, origin):
    text = show(origin(order()))
    assert text.splitlines()[:4] == [
        "All(",
        "    one_color=Color.RED,",
        "    many_leaf=[",
        f"        Leaf(label='{'a' * 40}'),",
    ]
    assert eval(text, {"All": Three, "Leaf": Leaf, "Color": Color}) == order()


def test_a_short_one_stays_on_its_line(show):
    for message in Three(), Three(far=1, secret="a", one_leaf=Leaf()), view(Leaf(id=1)):
        assert show(message) == repr(message)


def test_views_and_containers_of_messages_are_laid_out_too(show):
    for value in view(order()), protosmith.freeze(view(order())), {"k": [order()] * 2}:
        text = show(value)
        assert "b" * 40 in text and max(map(len, text.splitlines())) <= 80


def test_the_output_is_bounded(show):
    wide = Three(map_int32_int32=dict.fromkeys(range(1000), 1), one_bytes=bytes(10**5))
    assert "...980 more" in show(wide) and "...99800 more" in show(wide)
    wide = order()
    for _ in range(3):
        wide = Three(many_all=[wide] * 50)
    assert len(show(wide).splitlines()) < 500 and len(show(wide)) < 20_000
    wide.one_all = wide
    assert "one_all=All(...)" in show(wide)


def test_a_deep_message_is_cut_before_it_leaves_the_screen(show):
    deep = Three()
    for _ in range(1000):
        deep = Three(map_string_all={"k": deep})
    assert max(map(len, show(deep).splitlines())) < 200


def test_a_secret_stays_hidden(show):
    message = order()
    message.many_all = [Three(secret="hunter2")]
    assert "secret=<redacted>" in show(message) and "hunter2" not in show(message)
