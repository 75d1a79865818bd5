"""A call that lacks consent pauses its run, and goes on by itself once the user has given it."""

import asyncio
import queue

import pytest

from claw_core import Limit, Supervisor, Toolbox
from support.catalogs import MAIL, USER
from support.harness import call

pytestmark = pytest.mark.kinds_take_turns


@pytest.fixture(params=["arcade", "composio"])
def vendor(request):
    return request.param


class Product:
    def __init__(self, sandbox, framework, vendor, script, *, pause=True, **options):
        self.notices = queue.Queue()
        self.supervisor = Supervisor(notify=self.notices.put, **options)
        provider, pattern = getattr(sandbox, vendor)(), {"arcade": "Gmail.*", "composio": "GMAIL_*"}[vendor]
        self.toolbox = Toolbox(
            provider, allow=[pattern], user_id=USER, supervisor=self.supervisor, pause_for_consent=True
        )
        self.agent = framework.agent(
            self.toolbox, [*script, "Over."], supervisor=self.supervisor, pause=pause
        )

    def link(self):
        return self.supervisor.pending()[0].consent_links[0]["url"]

    async def resume_on_notice(self):
        while (notice := await asyncio.to_thread(self.notices.get, timeout=60)).type != "approval.answered":
            assert "http" not in str(notice)
        return await self.agent.resume_on(notice, self.supervisor)


def read(vendor):
    return call({"arcade": "arcade_gmail_list_emails", "composio": "composio_gmail_fetch_emails"}[vendor])


async def test_the_call_goes_on_after_consent_and_the_model_never_sees_the_link(sandbox, framework, vendor):
    product = Product(sandbox, framework, vendor, [read(vendor)])

    (question,) = (await product.agent.say("What is new?")).questions
    assert question.summary.lower().startswith("connect gmail")
    sandbox.consent(product.link())
    turn = await product.resume_on_notice()

    assert ([result.is_error for result in turn.results], turn.answer) == ([False], "Over.")
    assert len(sandbox.executions) == 1
    assert [(a.state, a.consent_links) for a in product.supervisor.list_approvals()] == [("used", [])]


async def test_a_user_who_declines_is_not_asked_again(sandbox, framework):
    product = Product(sandbox, framework, "arcade", [read("arcade")])
    await product.agent.say("What is new?")

    sandbox.consent(product.link(), allow=False)
    turn = await product.resume_on_notice()

    assert "did not connect Gmail: they declined" in turn.results[0].text
    assert sandbox.executions == []


async def test_saying_yes_is_no_consent_and_saying_no_ends_the_call(sandbox, framework):
    product = Product(sandbox, framework, "arcade", [call("arcade_gmail_send_email", **MAIL)])
    (first,) = (await product.agent.say("Send billing@example.org a mail.")).questions

    (second,) = (await product.agent.resume([(first, True)])).questions
    sandbox.grant(USER)
    turn = await product.agent.resume([(second, "Not now.")])

    assert ("did not connect" in turn.results[0].text, sandbox.executions) == (True, [])


async def test_an_approved_write_needs_no_second_approval_and_counts_once(sandbox, framework):
    trash = call("arcade_gmail_trash_email", email_id="msg-1")
    product = Product(sandbox, framework, "arcade", [trash], limits=[Limit("Gmail.*", calls=1)])
    (approval,) = (await product.agent.say("Delete msg-1.")).questions

    (consent,) = (await product.agent.resume([(approval, True)])).questions
    sandbox.consent(product.link())
    turn = await product.agent.resume([(consent, True)])

    assert ([result.is_error for result in turn.results], len(sandbox.executions)) == ([False], 1)
    assert product.supervisor.pending() == []


async def test_consent_by_another_way_is_noticed_for_parallel_calls(sandbox, parallel_framework):
    product = Product(sandbox, parallel_framework, "composio", [[read("composio"), read("composio")]])
    await product.agent.say("What is new?")
    assert await product.toolbox.auth.anotice_consent() == []

    sandbox.grant(USER)
    assert len(await product.toolbox.auth.anotice_consent()) == 2
    turn = await product.resume_on_notice()

    assert [result.is_error for result in turn.results] == [False, False]


async def test_a_run_that_cannot_pause_gets_the_link(sandbox, framework):
    product = Product(sandbox, framework, "arcade", [read("arcade")], pause=False)

    turn = await product.agent.say("What is new?")

    assert (sandbox.url in turn.results[0].text, product.supervisor.pending()) == (True, [])
