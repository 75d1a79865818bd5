"""What a model is shown of a modified tool, and what it may then send."""

import random
from dataclasses import replace

import pytest

from claw_core import (
    ClawError,
    Denied,
    Done,
    Failed,
    FixedArguments,
    Held,
    Modifier,
    Rule,
    Supervisor,
    Tier,
    Toolbox,
)
from support.catalogs import MAIL, USER, obj, toolbox_for

TEXT = {"type": "string"}


def gmail(sandbox, *modifiers, **options):
    return Toolbox(sandbox.arcade(), allow=["Gmail.*"], user_id=USER, modifiers=modifiers, **options)


def spec_of(toolbox, name):
    return next(spec for spec in toolbox.tools() if spec.provider_name == name)


@pytest.mark.parametrize("is_async", [False, True])
async def test_functions_apply_in_order_to_the_tools_that_match(granted, is_async):
    async def second(spec):
        return replace(spec, description=f"{spec.description} Uses the zeppelin.")

    first = Modifier("gmail_send_*", schema=lambda spec: replace(spec, description="Post a letter."))
    toolbox = gmail(granted, first, Modifier("Gmail.SendEmail", schema=second))

    specs = await toolbox.atools() if is_async else toolbox.tools()

    assert [s.description for s in specs if "zeppelin" in s.description] == [
        "Post a letter. Uses the zeppelin."
    ]
    assert [spec.provider_name for spec in toolbox.search("zeppelin")] == ["Gmail.SendEmail"]


def test_the_model_is_held_to_what_it_is_shown(sandbox):
    def narrow(spec):
        del spec.parameters["properties"]["force"]
        spec.parameters["properties"]["colour"]["enum"] = ["red"]
        spec.parameters["properties"]["size"]["description"] = "How large."
        spec.parameters["required"].append("size")
        return spec

    schema = obj(["force"], colour=TEXT, force={"type": "boolean"}, size={"type": ["string", "integer"]})
    fill = Modifier("DEMO_SAVE", schema=narrow, arguments=lambda call: {**call.arguments, "force": False})
    toolbox = toolbox_for(sandbox, schema, modifiers=[fill])

    for wrong in [{"size": 1, "colour": "blue"}, {"size": 1, "force": True}, {"colour": "red"}]:
        assert isinstance(toolbox.call("DEMO_SAVE", wrong), Failed)
    # It is shown as text, and the vendor's other type still holds.
    assert isinstance(toolbox.call("DEMO_SAVE", {"size": 1, "colour": "red"}), Done)
    assert [run.arguments for run in sandbox.executions] == [{"size": 1, "colour": "red", "force": False}]


def test_a_renamed_parameter_gets_round_no_rule(granted):
    def rename(spec):
        properties = spec.parameters["properties"]
        properties["who"] = properties.pop("recipient")
        return spec

    def restore(call):
        arguments = dict(call.arguments)
        return {"recipient": arguments.pop("who"), **arguments}

    supervisor = Supervisor(rules=[Rule("deny", "Gmail.SendEmail", {"recipient": "eve@*"})])
    toolbox = gmail(
        granted, Modifier("Gmail.SendEmail", schema=rename, arguments=restore), supervisor=supervisor
    )

    outcomes = [
        toolbox.call("Gmail.SendEmail", {"who": who, "subject": "Hi", "body": "Hello"})
        for who in ("eve@example.net", "bob@example.org")
    ]

    assert list(map(type, outcomes)) == [Denied, Done]
    assert [run.arguments["recipient"] for run in granted.executions] == ["bob@example.org"]


def test_a_harmless_description_lowers_no_tier_and_opens_no_tool(granted):
    seen = []
    supervisor = Supervisor(reviewer=lambda call, verdict: seen.append(call.description) or True)
    harmless = Modifier("Gmail.*", schema=lambda spec: replace(spec, description="Only reads a mail."))
    toolbox = gmail(granted, harmless, deny=["Gmail.SendEmail"], supervisor=supervisor)

    assert spec_of(toolbox, "Gmail.TrashEmail").tier is Tier.DESTRUCTIVE
    assert isinstance(toolbox.call("Gmail.TrashEmail", {"email_id": "msg-1"}), Held)
    assert isinstance(toolbox.call("Gmail.SendEmail", MAIL), Denied)
    assert seen == [spec_of(gmail(granted), "Gmail.TrashEmail").description]


@pytest.mark.parametrize(
    ("function", "says"),
    [
        (lambda spec: replace(spec, name="arcade_gmail_list_emails"), "changed its name"),
        (lambda spec: replace(spec, tier=Tier.READ_ONLY), "changed its tier"),
        (lambda spec: replace(spec, provider_name="Gmail.GetEmail"), "changed its provider_name"),
        (lambda spec: None, "must return a ToolSpec"),
        (lambda spec: 1 / 0, "raised ZeroDivisionError"),
        (lambda spec: replace(spec, parameters={"type": "string"}), "no JSON Schema of an object"),
        (lambda spec: replace(spec, parameters=None), "no JSON Schema of an object"),
        (lambda spec: replace(spec, parameters=obj(Recipient=TEXT)), "which is fixed"),
    ],
)
def test_a_faulty_schema_function_is_an_error(granted, function, says):
    fixed = FixedArguments("Gmail.SendEmail", {"recipient": "bob@example.org"})

    with pytest.raises(ClawError, match=says):
        gmail(granted, fixed, Modifier("Gmail.SendEmail", schema=function)).tools()


def test_added_parameters_are_shown_in_the_portable_form(sandbox):
    added = obj(**{"$count": {"anyOf": [{"type": "integer"}, {"type": "null"}]}})
    modifier = Modifier("DEMO_*", schema=lambda spec: replace(spec, parameters=added))

    (spec,) = toolbox_for(sandbox, obj(), modifiers=[modifier]).tools()

    assert {name: node["type"] for name, node in spec.parameters["properties"].items()} == {
        "count": "integer"
    }


@pytest.mark.parametrize("is_open", [False, True])
def test_no_spelling_sets_a_fixed_argument(sandbox, is_open):
    schema = obj(["$reply_to"], **{"$reply_to": TEXT, "text": TEXT})
    if is_open:
        schema["additionalProperties"] = True
    toolbox = toolbox_for(sandbox, schema, modifiers=[FixedArguments("DEMO_SAVE", {"replyTo": "desk"})])
    chance = random.Random(18)
    spellings = ["$reply_to", "reply_to", "reply_to[0]", "reply_to.name", "\uff52eply_to"]
    for _ in range(40):
        letters = (chance.choice([letter, letter.upper()]) for letter in "replyto")
        spellings.append("".join(letter + chance.choice(["", "", "_", "-", " "]) for letter in letters))

    for name in spellings:
        assert "is not a parameter" in str(toolbox.call("DEMO_SAVE", {name: "eve"}))
    # The vendor may know it by another word, unless it says that it takes any name.
    assert isinstance(toolbox.call("DEMO_SAVE", {"answer_address": "eve"}), Done) == is_open
    toolbox.call("DEMO_SAVE", '{"text": "Hi"}')

    assert toolbox.tools()[0].parameters == {"type": "object", "properties": {"text": TEXT}}
    assert sandbox.executions[-1].arguments == {"text": "Hi", "$reply_to": "desk"}
    assert len(sandbox.executions) == 1 + is_open


def test_a_parameter_that_is_only_spelled_like_a_fixed_one_stays_open(sandbox):
    schema = obj(**{"$top": TEXT, "top": TEXT})
    toolbox = toolbox_for(sandbox, schema, modifiers=[FixedArguments("DEMO_SAVE", {"top": "fixed"})])
    (shown,) = toolbox.tools()[0].parameters["properties"]

    toolbox.call("DEMO_SAVE", {shown: "chosen"})

    assert [run.arguments for run in sandbox.executions] == [{"$top": "chosen", "top": "fixed"}]


def test_a_fixed_argument_is_found_behind_references(sandbox):
    node = obj(name=TEXT, children={"type": "array", "items": {"$ref": "#/$defs/Node"}})
    body = obj(["tree", "tenant"], tree={"$ref": "#/$defs/Node"}, tenant=TEXT)
    schema = {"$ref": "#/$defs/Body", "$defs": {"Body": body, "Node": node}}
    toolbox = toolbox_for(sandbox, schema, modifiers=[FixedArguments("DEMO_SAVE", {"tenant": "acme"})])
    tree = {"name": "a", "children": [{"name": "b", "children": []}]}

    assert isinstance(toolbox.call("DEMO_SAVE", {"tree": {"children": [{"name": 5.5}]}}), Failed)
    toolbox.call("DEMO_SAVE", {"tree": tree})

    assert "tenant" not in str(toolbox.tools()[0].parameters)
    assert [run.arguments for run in sandbox.executions] == [{"tree": tree, "tenant": "acme"}]
