import asyncio

import pytest

from claw_core import Supervisor, Webhook, flush_notices
from claw_core.supervision.notices import notifier
from support.catalogs import USER
from support.harness import call
from support.receiver import SECRET, Receiver

pytestmark = pytest.mark.kinds_take_turns

PAGES = [call("delete_page", page=page) for page in (1, 2, 3)]
KEY = "sk-ant-api03-" + "Ab3dE6gH9jK2mN5p" * 6


@pytest.fixture(autouse=True)
def _sent_only_when_flushed(monkeypatch):
    monkeypatch.setattr(notifier, "QUIET_SECONDS", 60)
    monkeypatch.setattr(notifier, "LONGEST_GATHERING", 60)
    yield
    flush_notices()


async def delivered(heard):
    assert await asyncio.to_thread(flush_notices)
    return heard


async def test_a_webhook_s_notice_resumes_the_run_once(framework, gmail, granted):
    with Receiver() as receiver:
        webhook = Webhook(receiver.url, SECRET)
        supervisor = Supervisor(store="memory", notify=webhook, console_url="https://app.example")
        script = [call("arcade_gmail_trash_email", email_id="msg-1"), "Over."]
        agent = framework.agent(gmail, script, supervisor=supervisor, pause=True)

        (question,) = (await agent.say("Delete msg-1.")).questions
        (request,) = await delivered(receiver.requests)
        waiting = webhook.verify(request.headers, request.body)
        assert (waiting.type, waiting.user_id, waiting.lines) == (
            "approval.waiting",
            USER,
            [question.summary],
        )
        assert await agent.resume_on(waiting, supervisor) is None

        receiver.replies = [(503, {})]  # The receiver took it, but the sender cannot know that.
        supervisor.approve(question.approval_id, by="ann")
        twice = [webhook.verify(one.headers, one.body) for one in (await delivered(receiver.requests))[1:]]
        first, second = [await agent.resume_on(notice, supervisor) for notice in twice]

        assert (first.answer, second, len(granted.executions)) == ("Over.", None, 1)
        assert (twice[0].calls[0].answered_by, twice[0].calls[0].is_paused) == ("ann", True)
        assert len(await delivered(receiver.requests)) == 3


async def test_like_calls_make_one_notice_and_one_more_when_answered(
    parallel_framework, delete_page, deleted
):
    heard = []
    supervisor = Supervisor(store="memory", notify=heard.append)
    agent = parallel_framework.agent(
        None, [PAGES, "Over."], own=[delete_page], supervisor=supervisor, pause=True
    )

    await agent.say("Delete them.", user=USER)
    (waiting,) = await delivered(heard)
    supervisor.approve([one.approval_id for one in waiting.calls])
    _, answered = await delivered(heard)
    await agent.resume_on(answered, supervisor)

    assert sorted(deleted) == [1, 2, 3]
    assert [notice.headline for notice in await delivered(heard)] == [
        "3 calls wait for approval",
        "3 calls were approved",
    ]


async def test_a_held_call_is_announced_without_its_secret_and_resumes_nothing(framework):
    def delete_key(key: str) -> str:
        """Delete an API key."""
        return "Gone."

    heard = []
    supervisor = Supervisor(store="memory", notify=heard.append)
    script = [call("delete_key", key=KEY), call("delete_key", key=KEY), "Over."]
    agent = framework.agent(None, script, own=[delete_key], supervisor=supervisor)

    await agent.say("Delete my key.", user=USER)
    (waiting,) = await delivered(heard)
    supervisor.approve(waiting.calls[0].approval_id)
    _, answered = await delivered(heard)

    assert KEY[-16:] not in repr(heard)
    assert (answered.calls[0].is_paused, await agent.resume_on(answered, supervisor)) == (False, None)


async def test_a_notice_that_fails_neither_loses_nor_passes_the_call(framework, delete_page, deleted, caplog):
    supervisor = Supervisor(store="memory", notify=lambda notice: 1 / 0)
    agent = framework.agent(None, [PAGES[0], "Over."], own=[delete_page], supervisor=supervisor, pause=True)

    (question,) = (await agent.say("Delete page 1.")).questions
    await delivered([])
    assert ("ZeroDivisionError" in caplog.text, deleted, len(supervisor.pending())) == (True, [], 1)

    await agent.resume([(question, True)])
    assert deleted == [1]
