import warnings

import pytest

from claw_core import ClawError, ClawWarning, Composio, Toolbox
from claw_core.catalog.filter import Filter
from claw_core.catalog.trigger_filter import admits_trigger
from support.events import NEW_MAIL

TEAMS = "MICROSOFT_TEAMS_NEW_MESSAGE"


def admits(name, allow=None, deny=(), **options):
    return admits_trigger(Filter(allow, deny), Composio("ak_test_key", "http://127.0.0.1:1", **options), name)


@pytest.mark.parametrize(
    "pattern",
    [
        "*",
        "Gmail.*",
        "gmail_*",
        "Gm*",
        "Gmail.SendEmail",
        "GMAIL_SEND_EMAIL",
        "composio_gmail_send_email",
        NEW_MAIL,
    ],
)
def test_a_pattern_for_the_toolkit_allows_its_triggers(pattern):
    assert admits(NEW_MAIL, [pattern])


@pytest.mark.parametrize(
    ("name", "allow"),
    [
        (NEW_MAIL, []),
        (NEW_MAIL, ["Slack.*", "GITHUB_*", "Google*", "*.Fetch*", "*_SEND_*"]),
        ("SLACKBOT_RECEIVE_MESSAGE", ["SLACK_*", "Slack.*", "SLACK_SEND_MESSAGE"]),
        ("SLACK_RECEIVE_MESSAGE", ["SLACKBOT_*", "Slackbot.*"]),
        (TEAMS, ["MicrosoftClarity.*"]),
    ],
)
def test_patterns_for_other_toolkits_do_not(name, allow):
    assert not admits(name, allow)


@pytest.mark.parametrize(
    "pattern",
    [
        "Gmail.*",
        "GMAIL_*",
        "*NEW*",
        "Gmail.NewGmailMessage",
        "composio_gmail_new_gmail_message",
        NEW_MAIL.lower(),
    ],
)
def test_a_deny_wins_in_any_spelling(pattern):
    assert not admits(NEW_MAIL, ["*"], [pattern])


def test_denying_a_tool_leaves_the_trigger():
    assert admits(NEW_MAIL, ["Gmail.*"], ["GMAIL_DELETE_MESSAGE", "*.Delete*"])


def test_a_toolkit_of_two_words_is_found():
    assert admits(TEAMS, ["MicrosoftTeams.*"])
    assert admits(TEAMS, toolkits=["microsoft_teams"])
    assert not admits(TEAMS, ["*"], ["Microsoft_Teams.*"])


def test_the_providers_own_switches_apply():
    assert admits(NEW_MAIL)
    assert not admits(NEW_MAIL, toolkits=["slack"])
    assert not admits(NEW_MAIL, ["*"], toolkits=["slack"])
    assert not admits(NEW_MAIL, ["Gmail.*"], disabled_toolkits=["Gmail"])


def test_a_pattern_for_a_trigger_is_no_typo(sandbox):
    with warnings.catch_warnings(action="error", category=ClawWarning):
        tools = Toolbox(
            sandbox.composio(), allow=["Gmail.*", "GITHUB_ISSUE_ADDED_EVENT"], deny=[NEW_MAIL]
        ).tools()

    assert {tool.toolkit for tool in tools} == {"gmail"}
    with pytest.raises(ClawError, match="close to GMAIL_DELETE_MESSAGE"):
        Toolbox(sandbox.composio(), allow=["Gmail.*"], deny=["GMAIL_DELETE_MESAGE"]).tools()
