import json
import random
from copy import deepcopy

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st

from claw_core import Denied, Done, Failed, Held, Modifier, Rule, Supervisor
from claw_core.adapter import Run, tools_of
from claw_core.catalog import repair
from claw_core.catalog.arguments import ArgumentChecker, BadArguments
from claw_core.catalog.schema.parts import SchemaParts
from support.catalogs import CATALOGS, obj, read_catalog, toolbox_for
from support.schemas import original_schema, same_json, sample

TEXT, INTEGER, NUMBER, FLAG = ({"type": kind} for kind in ("string", "integer", "number", "boolean"))
STATE = {"type": "string", "enum": ["open", "on hold"]}


def list_of(items):
    return {"type": "array", "items": items}


def any_of(*branches):
    return {"anyOf": list(branches)}


def checked(schema, arguments):
    return ArgumentChecker(schema).check(arguments).values


BY_KIND = {
    "oneOf": [
        obj(["kind"], kind={"const": "count"}, value=INTEGER),
        obj(["kind"], kind={"const": "note"}, value=TEXT),
    ]
}
REPAIRED = [
    (INTEGER, "5", 5),
    (INTEGER, " -5\n", -5),
    (INTEGER, "5.0", 5),
    (NUMBER, "2.50", 2.5),
    (NUMBER, "1e-3", 0.001),
    ({"enum": [1, 2]}, "2", 2),
    (FLAG, "false", False),
    (FLAG, "True", True),
    (any_of(INTEGER, FLAG), "1", 1),
    ({"type": ["integer", "null"]}, "null", None),
    (TEXT, 42, "42"),
    ({"enum": ["true", "false"]}, True, "true"),
    (STATE, " OPEN", "open"),
    (STATE, ["open"], "open"),
    (INTEGER, ["7"], 7),
    (list_of(TEXT), "kim@example.com", ["kim@example.com"]),
    (list_of(STATE), "on hold", ["on hold"]),
    (list_of(INTEGER), "5", [5]),
    (list_of(INTEGER), '["1", 2]', [1, 2]),
    (list_of(obj(**{"$top": INTEGER})), {"top": "1"}, [{"$top": 1}]),
    (obj(**{"$top": INTEGER}), '{"top": "1"}', {"$top": 1}),
    ({"type": "array", "prefixItems": [INTEGER, TEXT]}, ["1", 2], [1, "2"]),
    ({"additionalProperties": FLAG}, {"a": "true"}, {"a": True}),
    ({"patternProperties": {"^n": INTEGER}}, {"n1": "1", "other": "1"}, {"n1": 1, "other": "1"}),
    (BY_KIND, {"kind": "count", "value": "5"}, {"kind": "count", "value": 5}),
    (BY_KIND, {"kind": "note", "value": 5}, {"kind": "note", "value": "5"}),
    ({"if": {"required": ["a"]}, "then": obj(b=INTEGER)}, {"a": 1, "b": "2"}, {"a": 1, "b": 2}),
    (obj(a=INTEGER, b=STATE, c=FLAG, d=list_of(TEXT), e=TEXT), dict.fromkeys("abcde", ""), {"e": ""}),
    (obj(a=INTEGER, b=TEXT), {"a": "null", "b": "null"}, {"b": "null"}),
    (obj(a={"type": ["integer", "null"]}), {"a": ""}, {}),
]
REFUSED = [
    *(
        (INTEGER, text)
        for text in ("5.5", "007", "1,000", "1_000", "+1", "0x10", "\u0665", "five", "", "null")
    ),
    *((NUMBER, text) for text in ("NaN", "1e999", "1e-999", "0.12345678901234567890", str(2**53 + 1))),
    *((FLAG, value) for value in ("yes", "1", 1, 0)),
    *((TEXT, value) for value in (1.1, 5.0, True, 2**60, ["a"], {"a": 1}, None)),
    *((list_of(TEXT), text) for text in ("a,b", "a b", "a;b", "a\nb", "None", "['a']", '["a"', "[NaN]")),
    (INTEGER, True),
    (INTEGER, 5.5),
    (INTEGER, [1, 2]),
    ({"type": "integer", "maximum": 3}, "5"),
    (STATE, "opened"),
    ({"enum": ["Open", "OPEN"]}, "open"),
    ({"enum": ["1m", "1h"]}, "1M"),
    (any_of(INTEGER, list_of(TEXT)), "5"),
    (any_of(FLAG, {"enum": ["True"]}), "true"),
    (list_of(list_of(INTEGER)), [1, 2]),
    (list_of({"type": "object"}), {"items": []}),
    (list_of(obj(a=TEXT)), {}),
    ({"type": "object"}, '{"a": 1, "a": 2}'),
    ({"type": "object"}, '{"a": "\\ud800"}'),
    (obj(a={"type": "string", "minLength": 1}), {"a": ""}),
    (obj(a=STATE), {"a": "none"}),
]


@pytest.mark.parametrize(("node", "sent", "expected"), REPAIRED)
def test_the_only_lossless_reading_is_used_at_any_depth(node, sent, expected):
    schema = obj(["field"], field=node, rows=list_of(obj(["field"], field=node)))

    values = checked(schema, {"field": sent, "rows": [{"field": sent}]})

    assert same_json(values, {"field": expected, "rows": [{"field": expected}]})


@pytest.mark.parametrize(("node", "sent"), REFUSED)
def test_what_is_ambiguous_or_lossy_fails_with_the_fields_name(node, sent):
    with pytest.raises(BadArguments, match=r"^field\b") as refusal:
        checked(obj(["field"], field=node, count=INTEGER), {"count": "1", "field": sent})

    assert "count" not in str(refusal.value)


def test_a_value_that_fits_is_kept_beside_one_that_does_not():
    fitting = {"either": "5", "json": "[1]", "open": {"a": None}, "whole": 5.0, "width": ""}
    schema = obj(
        count=INTEGER,
        either=any_of(INTEGER, TEXT),
        json=any_of(list_of(INTEGER), TEXT),
        open=any_of(obj(a=TEXT), {"type": "object"}),
        whole=INTEGER,
        width={"enum": ["", "wide"]},
    )

    assert same_json(checked(schema, {"count": "1", **fitting}), {"count": 1, **fitting})


def test_a_recursive_schema_is_repaired_and_keeps_the_nulls_that_it_allows():
    link = obj(**{"$id": INTEGER}, next={"$ref": "#/$defs/Link", "nullable": True})
    schema = {**obj(first={"$ref": "#/$defs/Link"}), "$defs": {"Link": link}}

    values = checked(schema, {"first": {"id": "1", "next": {"id": "2", "next": None}}})

    assert values == {"first": {"$id": 1, "next": {"$id": 2, "next": None}}}


def test_rules_judge_the_repaired_value(sandbox):
    rule = Rule("deny", "DEMO_SAVE", arguments={"to": "eve@example.net"})
    supervisor = Supervisor(store="memory", rules=[rule])
    toolbox = toolbox_for(sandbox, obj(to=list_of(TEXT), state=STATE), supervisor=supervisor)

    assert isinstance(toolbox.call("DEMO_SAVE", {"to": "eve@example.net"}), Denied)
    assert isinstance(toolbox.call("DEMO_SAVE", {"to": "kim@example.com", "state": ""}), Done)
    assert [run.arguments for run in sandbox.executions] == [{"to": ["kim@example.com"]}]


def test_modifiers_and_approvals_see_the_repaired_call(sandbox):
    seen = []
    supervisor = Supervisor(store="memory", rules=[Rule("ask", "DEMO_SAVE")])
    modifier = Modifier("DEMO_SAVE", arguments=lambda call: seen.append(call.arguments) or call.arguments)
    toolbox = toolbox_for(sandbox, obj(force=FLAG), supervisor=supervisor, modifiers=[modifier])

    assert isinstance(toolbox.call("DEMO_SAVE", {"force": "false"}), Held)

    assert seen == [approval.arguments for approval in supervisor.list_approvals()] == [{"force": False}]


def test_a_write_that_is_replayed_in_another_spelling_is_sent_once(sandbox):
    (tool,) = tools_of(toolbox_for(sandbox, obj(count=INTEGER)))
    run = Run(session_id="1", step="1")

    outcomes = [tool.call(run, {"count": count}, "call-1") for count in ("5", 5)]

    assert [type(outcome) for outcome in outcomes] == [Done, Done]
    assert [run.arguments for run in sandbox.executions] == [{"count": 5}]


@pytest.fixture
def checks(monkeypatch):
    """Counts how often a value is checked against a part of a schema, which is where the time goes."""
    made, fits = [], SchemaParts.fits
    monkeypatch.setattr(SchemaParts, "fits", lambda *arguments: made.append(1) or fits(*arguments))
    return made


@pytest.mark.parametrize("leaf", ["5", "five"])
def test_the_work_on_a_recursive_union_does_not_double_with_each_level(checks, leaf):
    branches = [obj(["op"], op={"const": name}, arg={"$ref": "#/$defs/f"}) for name in ("and", "or", "not")]
    schema = {**obj(f={"$ref": "#/$defs/f"}), "$defs": {"f": any_of(INTEGER, *branches)}}

    def nested(value, levels):
        return {"op": "and", "arg": nested(value, levels - 1)} if levels else value

    def work_for(levels):
        checks.clear()
        if leaf == "5":
            assert checked(schema, {"f": nested(leaf, levels)}) == {"f": nested(5, levels)}
        else:
            with pytest.raises(BadArguments, match="nested parts"):
                checked(schema, {"f": nested(leaf, levels)})
        return len(checks)

    assert work_for(20) < 5 * work_for(10)


def test_past_the_limit_of_work_nothing_is_repaired(sandbox, checks, monkeypatch):
    monkeypatch.setattr(repair, "MAX_STEPS", 1_000)

    outcome = toolbox_for(sandbox, obj(ids=list_of(INTEGER))).call("DEMO_SAVE", {"ids": ["1"] * 5_000})

    assert isinstance(outcome, Failed)
    assert "ids[0]: " in outcome.message
    assert len(checks) <= 1_000


def test_unions_that_multiply_are_not_tried_one_by_one(checks):
    node = {"allOf": [any_of(INTEGER, {"type": "integer", "minimum": low}) for low in range(20)]}

    with pytest.raises(BadArguments, match="field"):
        checked(obj(field=node), {"field": "5"})
    assert len(checks) < 10


KEYS = st.sampled_from("abc")
SCHEMAS = st.recursive(
    st.sampled_from([TEXT, INTEGER, NUMBER, FLAG, STATE, {"type": "null"}, {"enum": [1, "true", ""]}, {}]),
    lambda inner: (
        inner.map(list_of)
        | st.builds(
            lambda fields, count: obj(list(fields)[:count], **fields),
            st.dictionaries(KEYS, inner),
            st.integers(0, 2),
        )
        | st.builds(
            lambda keyword, branches: {keyword: branches},
            st.sampled_from(["anyOf", "oneOf", "allOf"]),
            st.lists(inner, min_size=1, max_size=3),
        )
    ),
    max_leaves=8,
)
SCALARS = [
    None,
    True,
    1,
    5,
    2.5,
    "",
    " ",
    "1",
    "5",
    "2.5",
    "true",
    "False",
    "null",
    "OPEN",
    "a",
    "a,b",
    "[",
    "{}",
]


def near_miss(node, chance):
    """A value with the schema's outline, and anything at its leaves."""
    if branches := node.get("anyOf") or node.get("oneOf") or node.get("allOf"):
        return near_miss(chance.choice(branches), chance)
    if "items" in node and chance.random() < 0.8:
        value = [near_miss(node["items"], chance) for _ in range(chance.randrange(3))]
    elif "properties" in node and chance.random() < 0.9:
        value = {key: near_miss(child, chance) for key, child in node["properties"].items()}
    else:
        value = chance.choice(SCALARS)
    return chance.choices([value, json.dumps(value), [value]], [8, 1, 1])[0]


@given(SCHEMAS, SCHEMAS, st.integers())
def test_a_repair_fits_is_idempotent_and_leaves_what_fits(first, second, seed):
    schema, chance = obj(first=first, second=second), random.Random(seed)
    checker, judge = ArgumentChecker(schema), jsonschema.Draft202012Validator(schema)
    for _ in range(6):
        sent = {key: near_miss(node, chance) for key, node in schema["properties"].items()}
        original = deepcopy(sent)
        try:
            values = checker.check(sent).values
        except BadArguments as error:
            values, message = None, str(error)

        assert same_json(sent, original)
        if values is None:
            assert not judge.is_valid(sent)
            assert message.startswith(("first", "second"))
            continue
        assert judge.is_valid(values)
        assert same_json(checker.check(values).values, values)
        for key, value in sent.items():
            assert same_json(values.get(key), value) or not judge.is_valid({key: value})


def as_text(value, node):
    """The value as a careless model sends it, with numbers and flags in quotes."""
    if isinstance(value, dict):
        return {
            key: as_text(member, node.get("properties", {}).get(key, {})) for key, member in value.items()
        }
    if isinstance(value, list):
        return [as_text(item, node.get("items") or {}) for item in value]
    return json.dumps(value) if node.get("type") in ("integer", "number", "boolean") else value


@pytest.mark.sampled
@pytest.mark.parametrize("catalog", CATALOGS)
def test_quoted_numbers_and_flags_are_read_for_each_real_tool(corpus, sample_of, catalog):
    chance, repairs = random.Random(7), 0
    for item in sample_of(read_catalog(corpus, catalog)):
        schema = original_schema(item)
        if schema.get("properties"):
            arguments = sample(schema, chance, full=True)
            sent = as_text(arguments, schema)
            repairs += sent != arguments
            assert checked(schema, sent) == arguments
    assert repairs > 10
