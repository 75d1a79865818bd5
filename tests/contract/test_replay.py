from claw_core.testing import Fault
from support.catalogs import MAIL, USER
from support.harness import call

SEND = "arcade_gmail_send_email"
REQUEST = "Send billing@example.org a mail."


async def test_a_model_that_gives_every_call_one_id_is_not_taken_for_a_replay(framework, gmail, granted):
    send = call(SEND, id="call_0", **MAIL)
    agent = framework.agent(gmail, [send, send, "Over.", send, "Over."])

    await agent.say(REQUEST)
    await agent.say(REQUEST)

    assert len(granted.mailbox(USER).sent) == 3


async def test_a_new_conversation_under_an_old_session_id_is_no_replay(framework, gmail, granted):
    for _ in range(2):
        await framework.agent(gmail, [call(SEND, id="call_0", **MAIL), "Over."]).say(REQUEST)

    assert len(granted.mailbox(USER).sent) == 2


async def test_a_write_whose_answer_was_lost_is_not_repeated_unasked(framework, gmail, granted):
    granted.inject(Fault.reset(after_commit=True))
    agent = framework.agent(gmail, [call(SEND, **MAIL), call(SEND, **MAIL), "I cannot tell whether it went."])

    first, second = (await agent.say(REQUEST)).results

    assert first.is_error
    assert "Do not repeat it" in first.text
    assert "Held" in second.text
    assert len(granted.mailbox(USER).sent) == 1


async def test_parallel_calls_each_get_their_own_result(parallel_framework, gmail):
    calls = [call("arcade_gmail_get_email", email_id=f"msg-{number}") for number in (1, 2, 3, 4)]

    turn = await parallel_framework.agent(gmail, [calls, "Over."]).say("Read them.")

    assert sorted(result.whole["id"] for result in turn.results) == ["msg-1", "msg-2", "msg-3", "msg-4"]
