import pytest

from claw_core import Toolbox
from support.catalogs import MAIL, USER, executes
from support.harness import call

TRASH = "arcade_gmail_trash_email"


@pytest.mark.parametrize(("answer", "runs"), [(True, 1), (False, 0), ("Keep it.", 0)])
async def test_a_run_pauses_and_resumes_with_the_answer(framework, gmail, granted, answer, runs):
    agent = framework.agent(gmail, [call(TRASH, email_id="msg-1"), "Over."], pause=True)

    (question,) = (await agent.say("Delete msg-1.")).questions
    assert (question.tool, question.arguments, granted.executions) == (TRASH, {"email_id": "msg-1"}, [])
    turn = await agent.resume([(question, answer)])

    assert len(granted.executions) == runs
    assert turn.results[0].is_error == (not runs)
    assert not isinstance(answer, str) or answer in turn.results[0].text
    assert turn.answer == "Over."


@pytest.mark.parametrize("answer", [True, False])
async def test_an_own_tool_pauses_too(framework, delete_page, deleted, answer):
    agent = framework.agent(None, [call("delete_page", page=9), "Over."], own=[delete_page], pause=True)

    (question,) = (await agent.say("Delete page 9.")).questions
    await agent.resume([(question, answer)])

    assert deleted == [9] * answer


async def test_an_edit_runs_once_and_the_original_stays_undone(framework, gmail, granted):
    original = call(TRASH, email_id="msg-1")
    agent = framework.agent(gmail, [original, original, "Over."], pause=True)

    (question,) = (await agent.say("Delete the old mail.")).questions
    turn = await agent.resume([(question, {"email_id": "msg-2"})])

    assert [run.arguments for run in granted.executions] == [{"email_id": "msg-2"}]
    assert "A person changed" in turn.results[0].text
    assert "msg-2" in turn.results[0].text
    assert (turn.results[1].is_error, turn.questions) == (True, [])


async def test_a_person_is_asked_about_the_repaired_call(framework, gmail, granted):
    agent = framework.agent(gmail, [call(TRASH, email_id=17), "Over."], pause=True)

    (question,) = (await agent.say("Delete mail 17.")).questions
    turn = await agent.resume([(question, True)])

    sent = [request.body["input"] for request in executes(granted)]
    assert (sent, turn.answer) == ([question.arguments], "Over.")
    assert question.arguments == {"email_id": "17"}


async def test_an_edit_is_checked_against_the_schema(framework, gmail, granted):
    agent = framework.agent(gmail, [call(TRASH, email_id="msg-1"), "I could not."], pause=True)

    (question,) = (await agent.say("Delete msg-1.")).questions
    turn = await agent.resume([(question, {"email_id": 7.5})])

    assert "email_id" in turn.results[0].text
    assert granted.executions == []


async def test_each_parallel_call_gets_its_own_answer(
    parallel_framework, gmail, granted, delete_page, deleted
):
    calls = [call(TRASH, email_id="msg-1"), call(TRASH, email_id="msg-2"), call("delete_page", page=9)]
    agent = parallel_framework.agent(gmail, [calls, "Over."], own=[delete_page], pause=True)

    questions = (await agent.say("Delete them.")).questions
    await agent.resume([(question, question.arguments != {"email_id": "msg-1"}) for question in questions])

    assert len(questions) == 3
    assert ([run.arguments for run in granted.executions], deleted) == ([{"email_id": "msg-2"}], [9])


async def test_one_yes_does_not_cover_an_identical_call(parallel_framework, delete_page, deleted):
    calls = [call("delete_page", page=9), call("delete_page", page=9)]
    agent = parallel_framework.agent(None, [calls, "Over."], own=[delete_page], pause=True)

    first, second = (await agent.say("Delete page 9.")).questions
    await agent.resume([(first, True), (second, False)])

    assert deleted == [9]


async def test_a_finished_sibling_is_not_repeated_but_a_new_call_runs(parallel_framework, gmail, granted):
    send = call("arcade_gmail_send_email", **MAIL)
    script = [
        [send, call(TRASH, email_id="msg-1")],
        lambda _: sent.append(len(mailbox.sent)) or send,
        "Over.",
    ]
    mailbox, sent = granted.mailbox(USER), []
    agent = parallel_framework.agent(gmail, script, pause=True)

    (question,) = (await agent.say("Send billing@example.org a mail twice, and delete msg-1.")).questions
    await agent.resume([(question, True)])

    assert (sent, len(mailbox.sent)) == ([1], 2)


async def test_an_approval_outlasts_a_detour_for_consent(framework, sandbox):
    toolbox = Toolbox(sandbox.arcade(), allow=["Gmail.*"], user_id=USER)
    attempt = call(TRASH, email_id="msg-1")
    agent = framework.agent(toolbox, [attempt, "Open the link.", attempt, "Over."], pause=True)

    (question,) = (await agent.say("Delete msg-1.")).questions
    turn = await agent.resume([(question, True)])
    sandbox.consent(turn.results[0].whole["links"][0]["url"])

    assert (await agent.say("Go on.")).questions == []
    assert len(sandbox.executions) == 1
