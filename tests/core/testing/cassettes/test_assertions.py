import pytest

from claw_core import Arcade, Toolbox
from support.catalogs import MAIL, USER


@pytest.fixture
def tape(sandbox, recording):
    sandbox.grant(USER)
    with recording() as tape:
        toolbox = Toolbox(Arcade(), allow=["Gmail.*"], deny=["Gmail.GetThread"], user_id=USER)
        toolbox.call("Gmail.ListEmails")
        tape.assert_read_only()
        toolbox.call("Gmail.SendEmail", MAIL)
        toolbox.call("Gmail.ListEmails")
        toolbox.call("Gmail.TrashEmail", {"email_id": "msg-1"})
        toolbox.call("Gmail.GetThread")
    return tape


def test_what_happened_can_be_asserted(tape):
    assert [call.outcome for call in tape.calls] == ["done", "done", "done", "held", "denied"]
    tape.assert_called_once("arcade_gmail_send_email", recipient=MAIL["recipient"])
    tape.assert_called("Gmail.List*")
    tape.assert_not_called("Gmail.SendEmail", recipient="eve@evil.example")
    tape.assert_not_called("Gmail.TrashEmail")
    tape.assert_order("Gmail.ListEmails", "Gmail.SendEmail", "Gmail.ListEmails")
    tape.assert_held("Gmail.TrashEmail", email_id="msg-1")
    tape.assert_denied("Gmail.GetThread")


@pytest.mark.parametrize(
    "claim",
    [
        lambda tape: tape.assert_called("Gmail.TrashEmail"),
        lambda tape: tape.assert_called("Gmail.SendEmail", body="Unpaid."),
        lambda tape: tape.assert_called_once("Gmail.ListEmails"),
        lambda tape: tape.assert_not_called("*Send*"),
        lambda tape: tape.assert_order("Gmail.SendEmail", "Gmail.SendEmail"),
        lambda tape: tape.assert_held("Gmail.SendEmail"),
        lambda tape: tape.assert_denied("Gmail.TrashEmail"),
        lambda tape: tape.assert_read_only(),
    ],
)
def test_a_false_claim_fails_and_lists_the_calls(tape, claim):
    with pytest.raises(AssertionError, match=r"Gmail.TrashEmail \{'email_id': 'msg-1'\}: held"):
        claim(tape)


def test_a_typo_cannot_pass_as_not_called(tape):
    with pytest.raises(AssertionError, match=r"Did you mean Gmail\.SendEmail"):
        tape.assert_not_called("Gmail.SendEmial")


@pytest.mark.parametrize("name", ["Gmail.SendMail", "gmail.sendemial", "arcade_gmail_sendmail", "Gmail"])
def test_a_near_name_of_a_tool_that_ran_cannot_pass_as_not_called(tape, name):
    with pytest.raises(AssertionError, match="No tool is named"):
        tape.assert_not_called(name)


@pytest.mark.parametrize("name", ["Gmail.UnsendEmail", "Gmail.SendDraftEmail", "Slack.*"])
def test_another_tool_that_is_not_allowed_passes_as_not_called(tape, name):
    tape.assert_not_called(name)


def test_a_shortened_name_or_an_unknown_argument_cannot_pass_as_not_called(tape):
    with pytest.raises(AssertionError, match=r"Did you mean Gmail\.SendEmail"):
        tape.assert_not_called("SendEmail")
    with pytest.raises(AssertionError, match=r"no parameter to,.*recipient"):
        tape.assert_not_called("Gmail.SendEmail", to=MAIL["recipient"])


def test_a_tool_that_the_filter_refused_goes_by_either_name(recording, tape):
    tape.assert_denied("arcade_gmail_get_thread")
    with recording() as other:
        Toolbox(Arcade(), allow=["Gmail.ListEmails"], user_id=USER).call("arcade_gmail_send_email", MAIL)

    other.assert_denied("Gmail.SendEmail")


@pytest.mark.parametrize("prefix", ["arcade", "composio", "mcp"])
def test_a_tool_that_is_not_allowed_is_denied_under_either_name(recording, prefix):
    with recording() as tape:
        Toolbox(Arcade(prefix=prefix), allow=["Slack.*"], user_id=USER).call(f"{prefix}_gmail_get_thread")

    tape.assert_denied("Gmail.GetThread")
