"""Rules of `buf.validate`, checked on our messages."""

import json
import pickle
import re

import pytest

from protosmith import Error, reflect, wkt
from protosmith._core import table_of
from protosmith._validation.findings import findings
from protosmith._validation.requests import _Judge
from protosmith._validation.search import searched
from protosmith.validation import (
    RuleError,
    ValidationError,
    Violation,
    validate,
    violations,
)

from ..support import ours
from .servers import from_text


def broken(message):
    return sorted((v.path, v.rule_id, v.for_key) for v in violations(message))


def test_a_valid_message(api):
    item = api.Item(title="a", tags=["x"], parts={"ab": api.Item(title="b")})
    assert violations(item) == [] and validate(item) is None
    assert violations(api.Reply(text="no rules")) == violations(wkt.Empty()) == []


def test_long_keys_keep_their_paths_apart(api):
    parts = {"pools/" * 20 + name: api.Item(title="a", tags=[name]) for name in "AB"}
    item = api.Item(title="a", parts=parts)
    paths = [v.path for v in violations(item) if v.rule_id == "string.pattern"]
    assert sorted(reflect.get_path(item, path) for path in paths) == ["A", "B"]


def test_paths_are_ours(api, origin):
    part = api.Item(title="a", discount=1, tags=["a", "B"])
    item = api.Item(title="a", unit_price=-1, discount=-1, parts={"'": part})
    request = origin(api.Request(items=[api.Item(), item]))
    assert broken(request) == [
        ("items[0].title", "required", False),
        ("""items[1].parts["'"]""", "item.discount", False),
        ("""items[1].parts["'"]""", "string.min_len", True),
        ("""items[1].parts["'"].tags[1]""", "string.pattern", False),
        ("items[1].unit_price", "int32.gte_lt", False),
    ]
    found = {v.rule_id: v.path for v in violations(request)}
    assert reflect.get_path(request, found["string.pattern"]) == "B"


def test_a_long_key_is_cut_in_the_text_and_whole_in_the_path(api):
    item = api.Item(title="a", parts={"k" * 20_000: api.Item(title="b", discount=1)})
    with pytest.raises(ValidationError, match="the discount passes") as caught:
        validate(item)
    assert len(str(caught.value)) < 600
    for violation in caught.value.violations:
        assert reflect.get_path(item, violation.path).title == "b"


def test_the_error_has_every_violation(api):
    with pytest.raises(ValidationError) as caught:
        validate(api.Item(title="a", discount=1))
    reason = "the discount passes the price"
    assert isinstance(caught.value, Error)
    for error in (caught.value, pickle.loads(pickle.dumps(caught.value))):
        assert error.violations == [Violation("", "item.discount", reason)]
        assert str(error) == f"Item: {reason} [item.discount]"
    with pytest.raises(ValidationError, match="; and 20 more$") as caught:
        validate(api.Ask(sizes=[-1] * 30))
    assert len(caught.value.violations) == 30


def test_a_change_after_decoding_counts(api):
    request = api.Request.decode(api.Request(item=api.Item(title="a")).encode())
    assert broken(request) == []
    request.item.tags.append("A")
    assert broken(request) == [("item.tags[0]", "string.pattern", False)]


def test_a_predefined_rule_on_a_message_that_lacks_a_required_field(api):
    assert violations(api.Pair(count=3)) == [
        Violation("count", "int32.even", "must be even")
    ]


@pytest.mark.parametrize("check", [validate, violations])
def test_a_faulty_rule(api, check):
    with pytest.raises(RuleError, match="Faulty: has a faulty rule"):
        check(api.Faulty(count=1))


def test_what_is_not_a_message(api):
    for value in ({}, None, api.Item):
        with pytest.raises(TypeError, match="expected a message"):
            violations(value)


def test_subclasses(api):
    class Priced(api.Item):
        pass

    assert broken(Priced()) == [("title", "required", False)]


@pytest.mark.once
@pytest.mark.slow
def test_two_versions_of_a_schema_have_their_own_rules(tmp_path):
    classes = []
    for most in (1, 2):
        rule = f"[(buf.validate.field).string.max_len = {most}]"
        body = f"message M {{ string x = 1 {rule}; }} service S {{}}"
        (folder := tmp_path / str(most)).mkdir()
        classes.append(from_text(folder, f"version_{most}", body)[0].M)
    assert [len(violations(cls(x="ab"))) for cls in classes * 2] == [1, 0, 1, 0]


def outcome(message):
    try:
        return violations(message)
    except RuleError:
        return None


@pytest.mark.slow
def test_protovalidates_conformance_cases(corpus):
    registry = ours(corpus / "protovalidate" / "schemas")
    cases = json.loads((corpus / "protovalidate" / "cases.json").read_text("utf-8"))
    for case in cases:
        cls, expected = registry.message(case["type"]), case["expected"]
        found = outcome(cls.decode(bytes.fromhex(case["hex"])))
        if expected.keys() & {"compilation_error", "runtime_error"}:
            assert found is None, case
            continue
        assert len(found) == len(expected.get("violations", [])), case
        for wanted in expected.get("violations", []):
            path = re.sub(r'\["(.*?)"\]', r"['\1']", wanted["field"])
            assert any(
                (v.path, v.rule_id, v.for_key)
                == (path, wanted["rule_id"], wanted["for_key"])
                and wanted.get("message", v.message) == v.message
                for v in found
            ), (case, found)


def by_parts(message):
    """The violations under a mask that names every field, so each rule runs alone."""
    table = table_of(type(message))

    def search(collect, theirs):
        judge = _Judge(collect, theirs.DESCRIPTOR.file.pool, ())
        judge.message(table, theirs, dict.fromkeys(table.by_name), ())
        return judge.found

    return [found.violation for found in findings(table, searched(message, search))]


@pytest.mark.slow
@pytest.mark.once
def test_rules_mean_the_same_when_they_are_split(corpus):
    registry = ours(corpus / "protovalidate" / "schemas")
    cases = json.loads((corpus / "protovalidate" / "cases.json").read_text("utf-8"))
    for case in cases:
        message = registry.message(case["type"]).decode(bytes.fromhex(case["hex"]))
        if (expected := outcome(message)) is not None:
            assert sorted(by_parts(message), key=str) == sorted(expected, key=str), case
