"""The value of a `debug_redact` field shows nowhere but in what was asked to write it."""

import pprint
import traceback

import pytest

from protosmith import DecodeError, Registry, diff, redact, reflect
from protosmith.wkt import Any

from ..messages.schemas import UNKNOWN, num, sized
from ..reflect.schemas import view, with_views
from ..support import SCHEMAS

REGISTRY = with_views(SCHEMAS / "values")
Login, Event, Vault = (
    REGISTRY.message(f"secrets.{n}") for n in ("Login", "Event", "Vault")
)
otp, former, note = (
    REGISTRY.extension(f"secrets.{n}") for n in ("otp", "former", "note")
)

WORD, NUMBER = "hunter2", 24681357
URL = "type.googleapis.com/secrets.Login"


def assert_hidden(text):
    assert WORD not in text and str(NUMBER) not in text, text


def login(secret=True):
    message = Login(user="ann")
    note.set(message, "plain")
    if secret:
        message.merge(
            Login(token=WORD, codes=[NUMBER], keys={WORD: 1}, hash=b"hunter2")
        )
        message.backup, message.claims = {"user": WORD}, {WORD: WORD}
        otp.set(message, NUMBER)
    return message


def extended(inner):
    outer = Login()
    former.set(outer, inner)
    return outer


HOLDERS = {
    "field": lambda m: Event(login=m),
    "list": lambda m: Event(logins=[Login(), m]),
    "map": lambda m: Event(named={"k": m}),
    "any": lambda m: Event(detail=Any.pack(m)),
    "anys": lambda m: Event(details=[Any.pack(Event(detail=Any.pack(m)))]),
    "extension": lambda m: Event(login=extended(m)),
    "any of extension": lambda m: Event(detail=Any.pack(extended(m))),
}
every_holder = pytest.mark.parametrize("hold", HOLDERS.values(), ids=HOLDERS)


@every_holder
def test_redact_clears_the_secrets_and_nothing_else(hold, origin):
    event = origin(hold(login()))
    assert redact(event) == redact(view(event)) == hold(login(secret=False))
    assert event == hold(login()) and WORD in event.to_json()
    assert_hidden(redact(event).to_json())


@every_holder
def test_repr_and_diff_hide_them(hold, origin):
    event = origin(hold(login()))
    shown = [repr(event), repr(view(event)), pprint.pformat(event, width=20)]
    shown += [repr(event.detail), repr(event.details)]
    for other in Event(), hold(Login()), Event(detail=Any.pack(Event())):
        for registry in None, Registry():
            shown.append(repr(diff(event, other, registry=registry)))
            shown.append(str(diff(other, event, registry=registry)))
    assert_hidden("\n".join(shown))


def test_repr_opens_an_any_that_it_can():
    event = Event(detail=Any.pack(Login(user="ann", pin=1)))
    content = "bytes(Login(user='ann', pin=<redacted>))"
    assert repr(event) == f"Event(detail=Any(type_url={URL!r}, value={content}))"
    event.detail.value += b"\xff"
    assert repr(event).endswith("value=<8 bytes>))")


def test_a_secret_that_lies_among_the_unknown_fields():
    strays = num(7, NUMBER) + sized(3, WORD.encode()) + sized(150, WORD.encode())
    message = Login.decode(strays + UNKNOWN)
    assert_hidden(str(diff(message, Login())))
    assert redact(message) == Login.decode(UNKNOWN)


def test_what_redact_cannot_look_into_it_drops():
    event = Event(login=extended(login()), detail=Any.pack(login()))
    event.details = [Any(type_url=URL, value=b"\xffhunter2"), Any(value=b"hunter2")]
    assert redact(event).details == [Any(), Any()]
    blind = redact(event, registry=Registry())
    assert blind == Event(login=Login(user=None), detail=Any(), details=[Any(), Any()])
    assert redact(event.detail, registry=REGISTRY).unpack(Login) == login(secret=False)


def test_redact_ends_at_any_depth():
    event = Event(login=login())
    for _ in range(300):
        event = Event(detail=Any.pack(event))
    assert_hidden(redact(event).to_json())


def test_a_required_secret_is_cleared_too():
    event = redact(Event(detail=Any.pack(Vault(key=WORD))))
    assert event.detail.unpack(Vault) == Vault()
    assert redact(Vault(key=WORD)).to_json() == "{}"
    assert_hidden(event.to_json() + event.to_text())


def report(action, *arguments, **options):
    """All that a log or a crash reporter would print of the error."""
    with pytest.raises((TypeError, ValueError)) as caught:
        action(*arguments, **options)
    error = caught.value
    lines = traceback.format_exception(error, limit=0)
    return "".join([*lines, repr(error), getattr(error, "path", "")])


BAD_VALUES = [
    {"pin": WORD},
    {"pin": NUMBER * 1000},
    {"codes": [1, NUMBER * 1000]},
    {"keys": {WORD: "x"}},
    {"keys": WORD},
    {"backup": {WORD: 1}},
    {"level": WORD},
    {"level": NUMBER},
    {"claims": {WORD: object()}},
    {"born": WORD},
    {"hash": WORD + "!"},
]


@pytest.mark.parametrize("fields", BAD_VALUES, ids=str)
def test_errors_about_values_hide_them(fields):
    (name,) = fields
    reports = [report(Login, **fields), report(Event, logins=[fields])]
    reports.append(report(reflect.set_path, Event(), f"login.{name}", fields[name]))
    for json in False, True:
        reports.append(report(Event.from_dict, {"named": {"k": fields}}, json=json))
    reports.append(
        report(Event.from_dict, {"detail": {"@type": URL, **fields}}, json=True)
    )
    assert all(f".{name}" in text for text in reports)
    assert_hidden("\n".join(reports))


@pytest.mark.once
@pytest.mark.neighbours
def test_pydantics_errors_hide_them():
    from pydantic import TypeAdapter

    validate = TypeAdapter(Event).validate_python
    for fields in *BAD_VALUES, {"waived": True, "hash": WORD + "="}:
        text = report(validate, {"named": {"k": fields}})
        assert f"named.k.{list(fields)[-1]}" in text
        assert_hidden(text)


def test_a_path_that_leads_through_a_secret_hides_the_value():
    text = report(reflect.set_path, Event(), "login.born.nanos", NUMBER * 1000)
    assert "Login.born: is not valid" in text
    assert_hidden(text)


@pytest.mark.parametrize(
    "text",
    [
        '{"pin": "hunter2"}',
        '{"token": 24681357}',
        '{"keys": {"hunter2": 1, "hunter2": 2}}',
        '{"keys": {"hunter2": }}',
        '{"[secrets.otp]": "hunter2"}',
        '{"[secrets.former]": {"pin": "hunter2"}}',
    ],
)
def test_json_errors_hide_them(text):
    assert_hidden(report(Login.from_json, text))


@pytest.mark.parametrize(
    "text",
    [
        'pin: "hunter2"',
        "token: hunter2",
        "pin: 1 24681357",
        "pin: 1-24681357",
        "pin: 1,24681357",
        'token: "a"hunter2"',
        'token: "a"[hunter2]"',
        "codes: [1 24681357]",
        'keys { key: "hunter2" value: x }',
        "backup { hunter2 }",
        "level: hunter2",
        "[secrets.otp]: hunter2",
        "[secrets.otp]: 1 hunter2",
    ],
)
def test_text_errors_hide_them(text):
    for merge in False, True:
        assert_hidden(report(Login.from_text, text, merge=merge))
        assert_hidden(report(Event.from_text, f"detail {{ [{URL}] {{ {text} }} }}"))


def test_errors_of_the_wire_and_the_writers_hide_them():
    entry = sized(5, sized(1, WORD.encode()), b"\x10\xff")
    assert_hidden(report(Login.decode, entry))
    in_list, in_map = Login(), Login()
    in_list.codes.append(NUMBER * 1000)
    in_map.keys[WORD] = "x"
    for message in in_list, in_map:
        for write in message.encode, message.to_json, message.to_text, message.to_dict:
            assert_hidden(report(write))


def test_a_hidden_error_keeps_its_place_and_others_their_details():
    with pytest.raises(DecodeError) as caught:
        Event.from_text('login {\n  pin: "x" }')
    assert str(caught.value) == (
        "Event.login.pin: is not valid, and debug_redact hides the details, "
        "at line 2, column 8"
    )
    assert "expected str, got int" in report(Login, token=1)
    assert "no field 'usr'" in report(Login.from_text, 'pin: 1 user: "a" usr: "b"')
