"""No name for a tool or an argument gets round a rule, a tier or a filter."""

import sys

import pytest

from claw_core import ClawError, Denied, Done, Held, Mcp, Rule, Supervisor, Toolbox, ToolCall
from support import NOTES_SERVER
from support.catalogs import MAIL, USER, composio_tool, obj, toolbox_for

LONG = "DEMO_SAVE_THE_PREFERRED_NOTIFICATION_SETTINGS_FOR_THE_SIGNED_IN_PERSON"


def guards(pattern):
    """Each way to stop a tool, with the outcome that it gives."""
    return [
        ({"supervisor": Supervisor(rules=[Rule("deny", pattern)])}, Denied),
        ({"supervisor": Supervisor(rules=[Rule("ask", pattern)])}, Held),
        ({"supervisor": Supervisor(tiers={pattern: "destructive", "*": "write"})}, Held),
        ({"deny": [pattern]}, Denied),
    ]


@pytest.mark.parametrize("prefix", ["work", ""])
@pytest.mark.parametrize("pattern", ["arcade_gmail_send_email", "ARCADE-Gmail-*", "*cade_gmail_send*"])
def test_a_new_prefix_opens_nothing(granted, prefix, pattern):
    for options, outcome in guards(pattern):
        toolbox = Toolbox(granted.arcade(prefix=prefix), allow=["Gmail.*"], user_id=USER, **options)

        assert isinstance(toolbox.call("Gmail.SendEmail", MAIL), outcome)
    assert granted.executions == []


def test_what_is_loosened_for_one_prefix_is_not_for_another(granted):
    name = "arcade_gmail_trash_email"
    for supervisor in (Supervisor(rules=[Rule("allow", name)]), Supervisor(tiers={name: "write"})):
        toolbox = Toolbox(
            granted.arcade(prefix="work"), allow=["Gmail.*"], user_id=USER, supervisor=supervisor
        )

        assert isinstance(toolbox.call("Gmail.TrashEmail", {"email_id": "msg-1"}), Held)


def test_a_rule_for_one_chosen_prefix_leaves_another(granted):
    supervisor = Supervisor(rules=[Rule("deny", "work_gmail_send_email")])
    toolbox = Toolbox(granted.arcade(prefix="home"), allow=["Gmail.*"], user_id=USER, supervisor=supervisor)

    assert isinstance(toolbox.call("Gmail.SendEmail", MAIL), Done)


@pytest.mark.parametrize("prefix", ["composio", "work"])
def test_a_cut_name_opens_nothing(sandbox, prefix):
    sandbox.serve([composio_tool(LONG)])
    (usual,) = Toolbox(sandbox.composio(), allow=["DEMO_*"]).tools()

    for pattern in (usual.name, f"composio_{LONG}", f"{prefix}_demo_*_signed_in_person"):
        for options, outcome in guards(pattern):
            toolbox = Toolbox(sandbox.composio(prefix=prefix), allow=["DEMO_*"], user_id=USER, **options)

            assert isinstance(toolbox.call(LONG), outcome)
    assert sandbox.executions == []


def test_a_server_s_own_name_for_a_tool_holds(tmp_path):
    with Mcp("renamed", command=[sys.executable, NOTES_SERVER, tmp_path / "log"], prefix="work") as server:
        for pattern in ("create_note", "Create.Note", "mcp_renamed_create_note"):
            for options, outcome in guards(pattern):
                toolbox = Toolbox(server, user_id=USER, **options)

                assert isinstance(toolbox.call("work_renamed_create_note", {"text": "Hello"}), outcome)
                assert "work_renamed_get_note" in [spec.name for spec in toolbox.tools()]


@pytest.mark.parametrize("key", ["2fa", "名前", "x" * 70, "$mode"])
def test_a_rule_may_name_an_argument_as_the_model_sees_it(sandbox, key):
    schema = obj(**{key: {"type": "string"}, "mode": {"type": "string"}})
    (spec,) = toolbox_for(sandbox, schema).tools()
    (alias,) = spec.parameters["properties"].keys() - {"mode"}

    for named in (alias, key):
        supervisor = Supervisor(rules=[Rule("deny", "DEMO_SAVE", {named: "off"})])
        toolbox = toolbox_for(sandbox, schema, supervisor=supervisor)

        outcomes = [toolbox.call("DEMO_SAVE", sent) for sent in ({alias: "off"}, {key: "off"}, {alias: "on"})]
        assert list(map(type, outcomes)) == [Denied, Denied, Done]


@pytest.mark.parametrize(
    ("named", "sent", "matches"),
    [
        ("__arg1", "anything", True),
        ("path", "input", True),
        ("path", "__arg1", True),
        ("path", "title", False),
    ],
)
def test_a_lone_input_is_known_under_any_key(named, sent, matches):
    call = ToolCall(name="open_page", arguments={sent: "payroll"})

    assert Rule("deny", "open_page", {named: "payroll"}).matches(call) == matches
    assert not Rule("allow", "open_page", {named: "payroll"}).matches(call)


@pytest.mark.parametrize(
    ("pattern", "binds"),
    [
        ("work_gmail_send_email", True),
        ("my_work_gmail_*", True),
        ("work_gmail_trash_email", False),
        ("delete_*", False),
    ],
)
def test_a_delegator_s_rule_binds_a_delegate_with_another_prefix(pattern, binds):
    call = ToolCall(name="arcade_gmail_send_email", provider_name="Gmail.SendEmail")

    assert Rule("deny", pattern).binds_delegate(call) == binds


def test_a_delegator_s_rule_for_a_cut_name_binds_too(sandbox):
    sandbox.serve([composio_tool(LONG)])
    (theirs,) = Toolbox(sandbox.composio(prefix="work"), allow=["DEMO_*"]).tools()
    (ours,) = Toolbox(sandbox.composio(), allow=["DEMO_*"]).tools()

    assert Rule("deny", theirs.name).binds_delegate(ToolCall(name=ours.name, provider_name=LONG))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"rules": [Rule("deny", "claw_execute")]}, "not itself reviewed"),
        ({"rules": [Rule("ask", "Claw-Authorize")]}, "not itself reviewed"),
        ({"tiers": {"claw_execute": "high-impact"}}, "not itself reviewed"),
        ({"tiers": {"Gmail.SendEmail@1.0.0": "destructive"}}, "one name"),
        ({"tiers": {"tidy, sweep": "destructive"}}, "one name"),
    ],
)
def test_a_guard_that_could_never_hold_is_an_error(options, cause):
    with pytest.raises(ClawError, match=cause):
        Supervisor(**options)
