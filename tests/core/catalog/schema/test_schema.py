import json
import random
from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from claw_core import Done, Failed, Toolbox
from claw_core.catalog.arguments import ArgumentChecker
from claw_core.catalog.schema.portable import portable
from support.catalogs import USER, arcade_tool, composio_tool, obj, toolbox_for
from support.schemas import as_model_sends, assert_fits_profile, losses, same_json, sample

TEXT, NUMBER = {"type": "string"}, {"type": "integer"}


def shown(schema):
    parameters, rules = portable(schema, 500)
    assert_fits_profile("name", "Text. " + rules, parameters)
    return parameters


def sent(sandbox, schema, arguments):
    outcome = toolbox_for(sandbox, schema).call("DEMO_SAVE", arguments)
    assert isinstance(outcome, Done), outcome
    return sandbox.executions[-1].arguments


def test_unsafe_keys_get_aliases_that_do_not_collide(sandbox):
    keys = [
        "$expand",
        "expand",
        "@meta.mode",
        "range[start]",
        "from",
        "from_",
        "1st",
        "",
        "é",
        "a" * 70,
        "a" * 71,
    ]
    schema = obj(
        ["$expand"], **dict.fromkeys(keys, TEXT), rows={"type": "array", "items": obj(**{"a.b": TEXT})}
    )
    arguments = {**{key: f"value of {key}" for key in keys}, "rows": [{"a.b": "c"}]}

    assert list(losses(schema, shown(schema))) == []
    assert sent(sandbox, schema, as_model_sends(arguments, shown(schema))) == arguments


def test_the_judge_of_losses_can_fail():
    schema = obj(["a"], a={"type": "string", "enum": ["x"], "description": "Mine.", "maxLength": 3}, b=TEXT)

    assert len(list(losses(schema, obj(a=TEXT)))) == 5


def test_a_rule_at_the_root_is_shown_in_words_and_checked(sandbox):
    schema = {**obj(id=TEXT, slug=TEXT), "oneOf": [{"required": ["id"]}, {"required": ["slug"]}]}
    toolbox = toolbox_for(sandbox, schema)

    assert "exactly one of these: (1) id given. (2) slug given." in toolbox.tools()[0].description
    assert "exactly one" in toolbox.call("DEMO_SAVE", {"id": "1", "slug": "a"}).message
    assert "slug: is required" in toolbox.call("DEMO_SAVE", {}).message
    assert isinstance(toolbox.call("DEMO_SAVE", {"slug": "a"}), Done)
    assert len(sandbox.executions) == 1


def test_what_the_root_s_description_adds_reaches_the_model():
    schema = {**obj(note=TEXT, card=TEXT), "description": "Request schema. Give a note or a card."}

    assert "Give a note or a card." in shown(schema)["properties"]["note"]["description"]


def test_an_empty_schema_is_an_object():
    assert shown({}) == {"type": "object", "properties": {}}


@pytest.mark.parametrize(
    ("node", "expected", "value"),
    [
        ({"type": "integer", "enum": [1, 2]}, "One of: 1, 2.", 2),
        ({"const": True}, "One of: true.", True),
        ({"type": "number", "exclusiveMinimum": 0, "multipleOf": 2}, "More than 0. A multiple of 2.", 4),
        ({"type": "number", "minimum": 0, "exclusiveMinimum": True}, "The minimum itself is excluded.", 1),
        ({"type": ["string", "integer"]}, "May also be: integer.", 3),
        ({"type": "object", "default": {"title": "x"}}, 'Default: {"title": "x"}.', {}),
        (
            {"type": "object", "additionalProperties": NUMBER},
            'Other keys hold {"type": "integer"}.',
            {"a": 1},
        ),
        ({"type": "array", "items": [TEXT, NUMBER]}, "The first items", ["a", 1]),
        ({"type": "string", "pattern": "(?<name"}, "", "anything"),
        ({"type": "file"}, "Any JSON value", [1]),
        ({"anyOf": [{"enum": ["a"]}, {"enum": ["b"]}, NUMBER]}, '(1) One of: "a". (2) One of: "b".', 5),
        (
            {"anyOf": [obj(["a"], a=TEXT), {"type": "array", "items": {"enum": ["x"]}}]},
            '"enum": ["x"]',
            ["x"],
        ),
        ({"allOf": [{"type": "integer", "maximum": 9}, {"maximum": 5}]}, "Also maximum: 5.", 5),
        ({"anyOf": [TEXT, NUMBER], "nullable": True}, "null", None),
        ({"anyOf": [{**TEXT, "enum": None}, NUMBER]}, "May also be: integer.", 1),
        ({"anyOf": [{"type": "array", "items": [TEXT, NUMBER]}, TEXT]}, "The first items", ["a", 1]),
    ],
)
def test_what_the_profile_lacks_is_said_in_words(sandbox, node, expected, value):
    assert expected in shown(obj(field=node))["properties"]["field"].get("description", "")
    assert same_json(sent(sandbox, obj(field=node), {"field": value}), {"field": value})


def test_references_are_inlined_and_recursion_keeps_working(sandbox):
    node = obj(["$id"], **{"$id": TEXT}, children={"type": "array", "items": {"$ref": "#/$defs/Node"}})
    schema = {**obj(tree={"$ref": "#/$defs/Node", "description": "The root."}), "$defs": {"Node": node}}

    tree = shown(schema)["properties"]["tree"]

    assert (set(tree["properties"]), tree["description"]) == ({"id", "children"}, "The root.")
    assert sent(
        sandbox, schema, {"tree": {"id": "a", "children": [{"id": "b", "children": [{"id": "c"}]}]}}
    ) == {"tree": {"$id": "a", "children": [{"$id": "b", "children": [{"$id": "c"}]}]}}


@pytest.mark.parametrize("pointer", ["#/$defs/Missing", "file:///schema.json", "#anchor", "#/$defs/Alias"])
@pytest.mark.parametrize(
    "holding",
    [
        lambda reference: reference,
        lambda reference: {"oneOf": [reference, TEXT]},
        lambda reference: {"not": reference},
        lambda reference: {"items": reference, "additionalProperties": reference},
    ],
)
def test_a_reference_to_nothing_loosens_only_its_field(sandbox, pointer, holding):
    field = {**holding({"$ref": pointer}), "description": "Extra."}
    definitions = {"Alias": {"$ref": "#/$defs/Missing"}, "Row": obj(["id"], id=NUMBER, extra=field)}
    schema = {**obj(count=NUMBER, extra=field, row={"$ref": "#/$defs/Row"}), "$defs": definitions}
    arguments = {"count": 1, "extra": "a", "row": {"id": 2, "extra": [{"b": 3}]}}

    assert shown(schema)["properties"]["extra"]["description"].startswith("Extra. Any JSON value")
    assert sent(sandbox, schema, arguments) == arguments
    message = toolbox_for(sandbox, schema).call("DEMO_SAVE", {"count": "many", "row": {}}).message
    assert "count: " in message
    assert "row.id: is required" in message


@pytest.mark.parametrize(
    ("choices", "expected"),
    [
        (["", "wide"], {"enum": ["wide"], "description": 'May also be the empty string, "".'}),
        ([""], {"description": 'One of: "".'}),
    ],
)
def test_an_empty_choice_is_said_in_words_and_can_be_sent(sandbox, choices, expected):
    schema = obj(width={"type": "string", "enum": choices})

    assert shown(schema)["properties"]["width"] == TEXT | expected
    assert sent(sandbox, schema, {"width": ""}) == {"width": ""}


def test_a_null_is_dropped_only_where_an_optional_field_forbids_it(sandbox):
    schema = obj(
        ["q"],
        q=TEXT,
        page={"type": "integer", "default": 1},
        label=TEXT,
        due={"type": ["string", "null"]},
        state={"type": "string", "enum": ["open"], "nullable": True},
        inner=obj(a=TEXT),
    )
    arguments = {"q": "x", "label": None, "due": None, "state": None, "inner": {"a": None}}

    assert sent(sandbox, schema, arguments) == {"q": "x", "due": None, "state": None, "inner": {}}
    assert "q: null" in toolbox_for(sandbox, schema).call("DEMO_SAVE", {"q": None}).message


def test_json_text_is_decoded_only_where_no_string_fits(sandbox):
    schema = obj(
        tags={"type": "array", "items": obj(a=TEXT)}, body=TEXT, either={"type": ["string", "array"]}
    )
    arguments = {"tags": '["{\\"a\\": \\"[1]\\"}"]', "body": '{"a": 1}', "either": "[1]"}

    assert sent(sandbox, schema, json.dumps(arguments)) == {**arguments, "tags": [{"a": "[1]"}]}


def test_what_fits_is_not_repaired(sandbox):
    schema = obj(m={"anyOf": [obj(a=TEXT), {"type": "object"}]})

    assert sent(sandbox, schema, {"m": {"a": None}}) == {"m": {"a": None}}


def test_a_keyword_whose_value_is_null_says_nothing(sandbox):
    schema = obj(
        m={"type": "object", "additionalProperties": None},
        t={"type": "string", "enum": None, "maxLength": None},
    )

    assert shown(schema)["properties"]["t"] == TEXT
    assert sent(sandbox, schema, {"m": {"a": 1}, "t": "x"}) == {"m": {"a": 1}, "t": "x"}


def test_a_fault_deep_in_a_recursive_union_is_refused_in_few_words(sandbox):
    branches = [obj(["op"], op={"const": name}, arg={"$ref": "#/$defs/f"}) for name in ("and", "or")]
    value = {"op": "bad"}
    for _ in range(40):
        value = {"op": "and", "arg": value}

    toolbox = toolbox_for(sandbox, {**obj(f={"$ref": "#/$defs/f"}), "$defs": {"f": {"anyOf": branches}}})

    assert "nested parts" in toolbox.call("DEMO_SAVE", {"f": value}).message


DEEP = json.loads("[" * 100 + "]" * 100)


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({"n": "3rd"}, 'n: "3rd" is not of type "integer"'),
        ({"n": True}, "n: true"),
        ({"top": 3.5}, "top: 3.5"),
        ({"top": "a", "$top": "b"}, "the same field"),
        ({"color": "pink"}, 'color: must be one of ["red", "green", "blue", "black"]'),
        ({"rows": [{"a": "x"}, {}]}, "rows[1].a: is required"),
        ({"stray": 1}, "stray: is not a parameter"),
        ({"n": "x" * 100_000}, 'is not of type "integer"'),
        ("[1]", "one JSON object"),
        ('"{\\"n\\": 3}"', "one JSON object"),
        ("{broken", "one JSON object"),
        ({"any": float("nan")}, "not plain JSON"),
        ({"any": date(2026, 1, 1)}, "not plain JSON"),
        ({"any": "\ud800"}, "not plain JSON"),
        ({"any": {1: 2}}, "not plain JSON"),
        ({"any": DEEP}, "nested more than 64"),
    ],
)
def test_wrong_arguments_say_which_field_and_why(sandbox, arguments, expected):
    color = {"enum": ["red", "green", "blue", "black"]}
    schema = obj(
        n=NUMBER, color=color, rows={"type": "array", "items": obj(["a"], a=TEXT)}, any={}, **{"$top": TEXT}
    )

    outcome = toolbox_for(sandbox, {**schema, "additionalProperties": False}).call("DEMO_SAVE", arguments)

    assert isinstance(outcome, Failed)
    assert expected in outcome.message
    assert len(outcome.message) < 1000
    assert sandbox.executions == []


@pytest.mark.parametrize(
    ("description", "expected"),
    [
        ("", "Demo ping."),
        ("x" * 1100, "x" * 1024),
        ("word " * 300, ("word " * 205).strip()),
        ("One sentence. " * 100, ("One sentence. " * 73).strip()),
    ],
)
def test_a_description_is_never_empty_and_is_cut_at_a_sentence(sandbox, description, expected):
    sandbox.serve([composio_tool("DEMO_PING", description=description)])

    (spec,) = Toolbox(sandbox.composio(), allow=["*"]).tools()
    (roomy,) = Toolbox(sandbox.composio(), allow=["*"], max_description_chars=5000).tools()

    assert spec.description == expected
    assert spec.full_description == roomy.description == (description.strip() or expected)


def test_arcade_s_nested_shapes_and_array_enums_are_used(sandbox):
    when = {"val_type": "json", "properties": {"date": {"val_type": "string"}}, "required_keys": ["date"]}
    days = {"val_type": "array", "inner_val_type": "string", "enum": ["mon", "tue"]}
    parameters = {"name": "when", "value_schema": when}, {"name": "days", "value_schema": days}
    sandbox.serve(
        [arcade_tool("Demo.Plan", *parameters), arcade_tool("Demo.Ping", input={"parameters": None})]
    )
    toolbox = Toolbox(sandbox.arcade(), allow=["Demo.*"], user_id=USER)

    message = toolbox.call("Demo.Plan", {"when": {}, "days": ["sun"]}).message

    assert "when.date: is required" in message
    assert "days[0]: must be one of" in message
    assert isinstance(toolbox.call("Demo.Ping"), Done)


KEYS = st.text("ab_.$-1é", max_size=4) | st.sampled_from(
    ["callbacks", "title", "properties", "$ref", "k" * 65]
)
LEAVES = st.sampled_from(
    [
        TEXT,
        {"type": "integer", "minimum": 3, "maximum": 9, "description": "A count."},
        {"type": "number", "exclusiveMinimum": 0},
        {"type": "boolean", "default": False},
        {"type": "string", "enum": ["a", "b"], "nullable": True},
        {"type": "integer", "enum": [1, 2]},
        {"type": "string", "format": "date", "examples": ["2026-01-01"]},
        {"anyOf": [TEXT, {"type": "integer", "maximum": 5}, {"type": "null"}]},
        {"type": "array"},
        {},
    ]
)


def objects(values):
    return st.dictionaries(KEYS, values, min_size=1, max_size=4).map(
        lambda properties: {"type": "object", "properties": properties, "required": list(properties)[:1]}
    )


def containers(values):
    arrays = values.map(lambda items: {"type": "array", "items": items})
    return objects(values) | arrays | objects(values).map(lambda node: {"anyOf": [node, {"type": "null"}]})


@given(objects(st.recursive(LEAVES, containers, max_leaves=8)), st.integers(), st.booleans())
def test_any_schema_fits_the_profile_and_its_arguments_survive(schema, seed, full):
    parameters = shown(schema)
    arguments = sample(schema, random.Random(seed), full=full)

    assert list(losses(schema, parameters)) == []
    assert same_json(ArgumentChecker(schema).check(as_model_sends(arguments, parameters)).values, arguments)
