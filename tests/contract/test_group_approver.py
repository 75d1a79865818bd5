"""A group approver is asked once about the like calls of a step, however many of them run at a time."""

import pytest

from claw_core import ClawError, Decision, Supervisor
from support.harness import call

pytestmark = pytest.mark.kinds_take_turns

PAGES = [call("delete_page", page=page) for page in range(10)]


def answering(answer):
    shown = []
    return Supervisor(group_approver=lambda approvals: shown.append(approvals) or answer), shown


async def test_ten_deletions_are_one_question(parallel_framework, delete_page, deleted):
    supervisor, shown = answering(Decision(True, by="ada"))
    agent = parallel_framework.agent(None, [PAGES, "Done."], own=[delete_page], supervisor=supervisor)

    await agent.say("Delete the pages.")

    assert [sorted(approval.summary for approval in group) for group in shown] == [
        [f"Delete page with page {page}" for page in range(10)]
    ]
    assert sorted(deleted) == list(range(10))
    assert {(a.state, a.answered_by) for a in supervisor.list_approvals()} == {("used", "ada")}


@pytest.mark.parametrize("by_discovery", [False, True])
async def test_hosted_calls_are_shown_by_their_subjects_and_other_calls_apart(
    parallel_framework, gmail, granted, delete_page, by_discovery
):
    def use(name, **arguments):
        return (
            call("claw_execute", name=name, arguments=arguments) if by_discovery else call(name, **arguments)
        )

    supervisor, shown = answering(True)
    trash = [use("arcade_gmail_trash_email", email_id=f"msg-{number}") for number in (1, 2)]
    step = [*trash, use("arcade_gmail_trash_email", wrong="argument"), PAGES[0]]
    script = [use("arcade_gmail_list_emails"), step, "Done."]
    own = [delete_page, *(parallel_framework.discovery_tools(gmail) if by_discovery else ())]
    agent = parallel_framework.agent(None if by_discovery else gmail, script, own=own, supervisor=supervisor)

    await agent.say("Delete the mails and the page.")

    page, mails = sorted(shown, key=len)
    assert [approval.tool for approval in page] == ["delete_page"]
    assert sorted(approval.summary.split('"')[1] for approval in mails) == [
        "Office closed on Friday",
        "This week in gardening",
    ]
    assert len(granted.executions) == 3


@pytest.mark.parametrize("answer", [False, "yes"])
async def test_no_call_of_a_group_runs_without_a_plain_yes(parallel_framework, delete_page, deleted, answer):
    supervisor, _ = answering(answer)
    agent = parallel_framework.agent(None, [PAGES[:3], "No."], own=[delete_page], supervisor=supervisor)

    turn = await agent.say("Delete the pages.")

    assert ([result.is_error for result in turn.results], deleted) == ([True] * 3, [])
    assert supervisor.pending() == []


async def test_one_edit_is_not_applied_to_a_whole_group(parallel_framework, delete_page, deleted):
    supervisor = Supervisor(
        group_approver=lambda approvals: len(approvals) > 1 and Decision.edit({"page": 1})
    )

    await parallel_framework.agent(None, [PAGES[:2], "No."], own=[delete_page], supervisor=supervisor).say(
        "Delete."
    )

    assert deleted == []


def test_there_is_one_approver():
    with pytest.raises(ClawError, match="not both"):
        Supervisor(approver=print, group_approver=print)
