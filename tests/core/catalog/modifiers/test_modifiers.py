"""Which tools a modifier finds, and the mistakes in declaring one."""

import datetime
import json

import pytest

from claw_core import ClawError, ClawWarning, FixedArguments, Modifier, Toolbox
from support.catalogs import USER, composio_tool, obj, read_catalog

TEXT = {"type": "string"}


def tools(sandbox, *modifiers, allow=("Gmail.*",), vendors=("arcade",)):
    providers = [getattr(sandbox, vendor)() for vendor in vendors]
    specs = Toolbox(*providers, allow=allow, modifiers=modifiers).tools()
    return {spec.provider_name: spec.parameters["properties"] for spec in specs}


def test_a_wildcard_gives_each_tool_the_arguments_that_it_has(sandbox):
    fixed = FixedArguments("Gmail.*", {"recipient": USER, "recipient_email": USER})

    shown = tools(sandbox, fixed, vendors=["arcade", "composio"])

    assert {"Gmail.SendEmail", "GMAIL_SEND_EMAIL", "Gmail.TrashEmail"} <= shown.keys()
    assert not any({"recipient", "recipient_email"} & properties.keys() for properties in shown.values())


@pytest.mark.parametrize("pattern", ["Gmail.SendEmail", "Gmail.*"])
def test_a_name_that_no_matching_tool_has_is_an_error(sandbox, pattern):
    with pytest.raises(ClawError, match=r"'recipent'.*The nearest are recipient"):
        tools(sandbox, FixedArguments(pattern, {"recipent": USER}))


def test_an_exact_name_must_not_leave_the_other_vendors_tool_open(sandbox):
    with pytest.raises(ClawError, match=r"composio_gmail_send_email has no.*several tools"):
        tools(sandbox, FixedArguments("Gmail.SendEmail", {"recipient": USER}), vendors=["arcade", "composio"])


def test_a_typo_in_the_pattern_is_an_error_and_a_stray_one_a_warning(sandbox):
    with pytest.raises(ClawError, match=r"close to Gmail\.SendEmail.*stay unchanged"):
        tools(sandbox, Modifier("Gmail.SendEmial", result=lambda call, value: value))
    with pytest.warns(ClawWarning, match="matches no tool"):
        tools(sandbox, FixedArguments("Zeppelin.Fly", {"height": 1}))


@pytest.mark.filterwarnings("error")
def test_one_for_a_tool_that_this_toolbox_leaves_out_opens_nothing(sandbox):
    others = [
        FixedArguments("Slack.SendMessage", {"message": "Hi"}),
        FixedArguments("Gmail.*", {"cc": [USER]}),
    ]

    assert list(tools(sandbox, *others, allow=["Gmail.ListEmails"])) == ["Gmail.ListEmails"]


def test_a_toolkit_with_a_longer_name_gets_no_secret(sandbox):
    sandbox.serve([composio_tool(slug, obj(pass_code=TEXT)) for slug in ("SLACK_POST", "SLACKBOT_POST")])

    shown = tools(
        sandbox, FixedArguments("SLACK_*", secrets={"pass_code": "42"}), allow=["*"], vendors=["composio"]
    )

    assert shown == {"SLACK_POST": {}, "SLACKBOT_POST": {"pass_code": TEXT}}


def test_a_constant_is_checked_when_the_tools_load_and_a_secret_is_not_quoted(sandbox):
    with pytest.raises(ClawError, match=r"fixed subject does not fit arcade_gmail_send_email.*string"):
        tools(sandbox, FixedArguments("Gmail.SendEmail", {"subject": 7.5}))
    with pytest.raises(ClawError, match=r"fixed cc does not fit arcade_gmail_send_email\.$"):
        tools(sandbox, FixedArguments("Gmail.SendEmail", secrets={"cc": "sesame"}))


@pytest.mark.parametrize(
    ("make", "says"),
    [
        (lambda: Modifier("Gmail.*"), "needs a function"),
        (lambda: Modifier("Gmail.*", arguments={"cc": []}), "use FixedArguments"),
        (lambda: Modifier(["Gmail.*"], result=print), "one tool pattern"),
        (lambda: Modifier("Gmail.(a|b)", result=print), "not a tool pattern"),
        (lambda: FixedArguments("Gmail.*"), "must map names to values"),
        (lambda: FixedArguments("Gmail.*", ["cc"]), "must map names to values"),
        (lambda: FixedArguments("Gmail.*", {"on": datetime.date(2026, 1, 1)}), "on must be plain JSON"),
        (lambda: FixedArguments("Gmail.*", secrets={"pin": None}), "must be text"),
        (lambda: FixedArguments("Gmail.*", {"pin": "1"}, secrets={"pin": "2"}), "Give it once"),
        (lambda: FixedArguments("Gmail.*", {"cc": []}, users=[""]), "users must be"),
    ],
)
def test_a_faulty_declaration_is_refused_at_once(make, says):
    with pytest.raises(ClawError, match=says):
        make()


def test_a_bare_function_is_no_modifier(sandbox):
    with pytest.raises(ClawError, match="takes a list of Modifier"):
        Toolbox(sandbox.arcade(), modifiers=[print])


def test_no_value_is_in_the_repr():
    assert "sesame" not in repr(FixedArguments("Demo.*", {"word": "sesame"}, secrets={"code": "sesame"}))


@pytest.mark.filterwarnings("ignore::claw_core.ClawWarning")
@pytest.mark.parametrize("catalog", ["arcade-catalog", "composio-catalog"])
def test_any_real_tool_can_lose_a_parameter(sandbox, corpus, catalog):
    sandbox.serve(read_catalog(corpus, catalog)[::10])
    vendors = [catalog.partition("-")[0]]
    before = tools(sandbox, allow=["*"], vendors=vendors)

    def drop_first(spec):
        spec.parameters["properties"].pop(next(iter(spec.parameters["properties"]), None), None)
        return spec

    after = tools(sandbox, Modifier("*", schema=drop_first), allow=["*"], vendors=vendors)

    assert before
    assert {name: json.dumps(dict(list(shown.items())[1:])) for name, shown in before.items()} == {
        name: json.dumps(shown) for name, shown in after.items()
    }
