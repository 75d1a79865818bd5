"""A host that sends a call again. The servers run in this process, so that a test can move their clock."""

import asyncio
import time

import pytest
from mcp import Client, types

from claw_core import Supervisor
from claw_core.config.settings import Settings
from claw_core.mcp.server import Service
from support.catalogs import MAIL, USER

SEND = "arcade_gmail_send_email"
DAY = 86_400


@pytest.fixture
def host(configured, granted, home, write):
    """Each call connects to a new server."""
    write(home / "claw.toml", 'allow = ["Gmail.*"]')
    return lambda **client: Client(Service(Settings(), None, discovery=True).server(), **client)


@pytest.fixture
def wait(monkeypatch):
    def wait(seconds):
        clock = time.time
        monkeypatch.setattr(time, "time", lambda: clock() + seconds)

    return wait


def outcome(result):
    return result.meta["claw/outcome"]


def sent(sandbox):
    return len(sandbox.executions)


async def test_of_the_same_writes_at_once_at_most_one_is_sent(host, sandbox):
    async with host() as client:
        at_once = await asyncio.gather(*(client.call_tool(SEND, MAIL) for _ in range(3)))

    # The first is held too if a retry overtakes it and asks.
    ends = sorted(map(outcome, at_once)), sent(sandbox)
    assert ends in [(["done", "held", "held"], 1), (["held", "held", "held"], 0)]


async def test_a_retry_asks_however_it_comes(host, sandbox):
    async with host() as client:
        first = [await client.call_tool(SEND, MAIL) for _ in range(2)]
        respelled = await client.call_tool("claw_execute", {"name": "Gmail.SendEmail", "arguments": MAIL})
    async with host() as client:
        reconnected = await client.call_tool(SEND, MAIL)

        assert list(map(outcome, first)) == ["done", "held"]
        assert (outcome(respelled), outcome(reconnected), sent(sandbox)) == ("held", "held", 1)

        Supervisor.from_config().approve(reconnected.meta["claw/approval_id"])
        assert [outcome(await client.call_tool(SEND, MAIL)) for _ in range(2)] == ["done", "held"]
    assert sent(sandbox) == 2


async def test_reads_other_users_and_later_writes_are_no_retries(host, sandbox, wait, monkeypatch):
    async with host() as client:
        assert outcome(await client.call_tool(SEND, MAIL)) == "done"
        wait(600)
        assert outcome(await client.call_tool(SEND, MAIL)) == "done"
        for _ in range(2):
            assert outcome(await client.call_tool("arcade_gmail_list_emails")) == "done"
    monkeypatch.setenv("CLAW_USER_ID", "another@example.com")
    async with host() as client:
        assert outcome(await client.call_tool(SEND, MAIL)) == "needs_consent"
        sandbox.grant("another@example.com")
        assert outcome(await client.call_tool(SEND, MAIL)) == "done"


@pytest.mark.parametrize("days", [0.01, 8, 31])
async def test_a_rejection_outlasts_its_reason(host, sandbox, wait, days):
    async with host() as client:
        await client.call_tool(SEND, MAIL)
        retry = await client.call_tool(SEND, MAIL)
    Supervisor.from_config().reject(retry.meta["claw/approval_id"])
    wait(days * DAY)

    async with host() as client:
        assert outcome(await client.call_tool(SEND, MAIL)) in ("held", "denied")
    assert sent(sandbox) == 1


@pytest.mark.parametrize("mode", ["legacy", "auto"])
async def test_a_no_that_comes_after_the_approval_expired_holds(host, sandbox, wait, mode):
    asked = []

    async def slow_person(context, question):
        asked.append(question.message)
        wait(2 * DAY)
        return types.ElicitResult(action="decline")

    async with host(mode=mode, elicitation_callback=slow_person) as client:
        outcomes = [outcome(await client.call_tool(SEND, MAIL)) for _ in range(3)]

    assert (outcomes, sent(sandbox)) == (["done", "denied", "denied"], 1)
    assert "carried out a moment ago" in asked[0] and USER in asked[0]


async def test_a_no_to_an_earlier_servers_question_holds(host, sandbox):
    no = {"approval": types.ElicitResult(action="decline")}
    async with host() as client:
        answered = await client.call_tool(SEND, MAIL, input_responses=no, request_state="an-earlier-ticket")

    assert (outcome(answered), sent(sandbox)) == ("denied", 0)
