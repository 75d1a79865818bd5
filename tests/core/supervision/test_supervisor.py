import pytest

from claw_core import ClawError, Decision, Denied, Done, Rule, Supervisor, Toolbox
from support.catalogs import USER
from support.supervision import TRASH, gmail


def test_an_approver_can_edit(granted):
    toolbox = gmail(granted, approver=lambda call, verdict: Decision.edit({"email_id": "msg-2"}))

    outcome = toolbox.call(*TRASH, user_id=USER)

    assert [run.arguments for run in granted.executions] == [{"email_id": "msg-2"}]
    assert "A person changed" in toolbox.render(outcome)


def test_an_approver_cannot_change_the_call_by_accident(granted):
    def approver(call, verdict):
        call.arguments["email_id"] = "msg-2"
        return True

    gmail(granted, approver=approver).call(*TRASH, user_id=USER)

    assert [run.arguments for run in granted.executions] == [TRASH[1]]


@pytest.mark.parametrize("mode", ["off", "log", "advise"])
def test_the_other_modes_block_nothing_and_still_send_a_write_once(granted, mode):
    toolbox = gmail(granted, mode=mode)

    assert [type(toolbox.call(*TRASH, user_id=USER, call_id="1")) for _ in range(2)] == [Done, Done]
    assert len(granted.executions) == 1


def test_a_misspelt_mode_is_refused():
    with pytest.raises(ClawError, match="enforce"):
        Supervisor(mode="enforced")


def test_an_edit_is_reviewed_again(granted):
    rules = [Rule("deny", "Gmail.TrashEmail", {"email_id": "msg-4"})]
    supervisor = Supervisor(rules=rules, approver=lambda *_: Decision.edit({"email_id": "msg-4"}))
    toolbox = Toolbox(granted.arcade(), allow=["Gmail.*"], user_id=USER, supervisor=supervisor)

    assert isinstance(toolbox.call("Gmail.TrashEmail", {"email_id": "msg-1"}), Denied)
    assert granted.executions == []
