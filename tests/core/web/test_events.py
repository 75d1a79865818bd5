import asyncio
import os
import signal
import threading
import time
from contextlib import asynccontextmanager, contextmanager

import httpx
import pytest
from starlette.applications import Starlette
from starlette.routing import Mount
from starlette.testclient import TestClient

from claw_core import ClawError, Done, Toolbox, acting_as
from claw_core.toolbox.triggers import queue
from claw_core.web import create_app, events
from support.console import served
from support.events import ANN, BOB, NEW_MAIL, eventually, fail, mail, receiving_toolbox, signed
from support.workers import forks


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    monkeypatch.setattr(events, "POLL_SECONDS", 0.02)
    monkeypatch.setattr(queue, "RETRY_WAITS", (0, 0))


def console(toolbox, handler):
    return create_app(toolbox.supervisor, toolbox, viewer=lambda request: None, on_event=handler)


@contextmanager
def mounted(toolbox, handler):
    with (
        served(Starlette(routes=[Mount("/claw", console(toolbox, handler))])) as url,
        httpx.Client(base_url=f"{url}/claw", trust_env=False, verify=False, timeout=30) as client,
    ):
        yield client


def post(client, request):
    headers, body = request
    return client.post("/events", headers=headers, content=body)


def test_a_mail_at_the_sandbox_reaches_the_handler_which_acts_as_its_user(sandbox, permissive):
    toolbox = Toolbox(sandbox.composio(), allow=["Gmail.*", "Slack.*"], supervisor=permissive)
    outcomes = []

    async def handle(event):
        async with event:
            arguments = {"channel": "support", "markdown_text": event.data["subject"]}
            outcomes.append(await toolbox.acall("SLACK_SEND_MESSAGE", arguments))

    for user in (ANN, BOB):
        sandbox.grant(user)
        toolbox.triggers.subscribe(NEW_MAIL, user_id=user)
    with mounted(toolbox, handle) as client:
        toolbox.triggers.register_webhook(f"{client.base_url}events")
        sandbox.mailbox(BOB).deliver(sender="eve@example.org", subject="Help", body="It is broken.")

        assert sandbox.deliveries[0].wait() == 200
        eventually(lambda: not toolbox.triggers.unfinished())

    assert [type(outcome) for outcome in outcomes] == [Done]
    assert [message.text for message in sandbox.chat(BOB).sent] == ["Help"]
    assert sandbox.chat(ANN).sent == []


def test_the_vendor_is_answered_while_the_handler_runs_and_a_redelivery_runs_nothing():
    toolbox, seen, release = receiving_toolbox(), [], threading.Event()

    with mounted(toolbox, lambda event: seen.append(event.id) or release.wait(30)) as client:
        assert post(client, mail()).status_code == 200
        eventually(lambda: seen)
        assert post(client, mail()).status_code == 200
        assert [event.state for event in toolbox.triggers.unfinished()] == ["running"]
        release.set()
        eventually(lambda: not toolbox.triggers.unfinished())
        assert post(client, mail()).status_code == 200

    assert seen == ["msg_1"]


def test_bad_requests_are_refused_and_nothing_is_kept():
    toolbox, seen = receiving_toolbox(), []

    with mounted(toolbox, seen.append) as client:
        assert post(client, mail(secret="another-secret")).status_code == 401
        assert post(client, mail(age=400)).status_code == 401
        assert post(client, ({}, b"{}")).status_code == 401
        assert post(client, signed(b"[]")).status_code == 400
        assert post(client, mail(data="x" * 2**20)).status_code == 413
        assert client.get("/events").status_code == 405
        assert client.get("/api/approvals").status_code == 401

    assert seen == toolbox.triggers.unfinished() == []


def test_an_event_that_cannot_be_stored_is_not_acknowledged(tmp_path):
    (tmp_path / "store").write_text("This is no database, and it is long enough to show that.")

    with mounted(receiving_toolbox(tmp_path / "store"), print) as client:
        reply = post(client, mail())

    assert reply.status_code == 503
    assert str(tmp_path) not in reply.text


def test_a_handler_that_keeps_failing_is_tried_a_few_times():
    toolbox, attempts = receiving_toolbox(), []

    with mounted(toolbox, lambda event: attempts.append(event.attempt) or 1 / 0) as client:
        post(client, mail())
        eventually(lambda: toolbox.triggers.unfinished()[0].state == "dead")

    assert attempts == [1, 2, 3]


@forks
def test_any_request_starts_the_pickup_of_a_killed_workers_event(tmp_path, monkeypatch):
    toolbox, seen = receiving_toolbox(tmp_path / "store"), []
    if (child := os.fork()) == 0:
        try:
            with mounted(toolbox, lambda event: os.kill(os.getpid(), signal.SIGKILL)) as client:
                post(client, mail())
                time.sleep(30)
        finally:
            os._exit(1)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == -signal.SIGKILL
    now = time.time
    monkeypatch.setattr(time, "time", lambda: now() + queue.LEASE_SECONDS)

    with mounted(toolbox, seen.append) as client:
        client.get("/")
        eventually(lambda: not toolbox.triggers.unfinished())

    assert [(event.attempt, event.data) for event in seen] == [(2, {"subject": "hi"})]


def test_a_burst_waits_in_the_store_for_room(monkeypatch):
    monkeypatch.setattr(events, "MOST_AT_ONCE", 3)
    toolbox, seen, release = receiving_toolbox(), [], threading.Event()

    with mounted(toolbox, lambda event: seen.append(event.id) or release.wait(30)) as client:
        for number in range(10):
            assert post(client, mail(f"msg_{number}")).status_code == 200
        eventually(lambda: len(seen) == 3)
        assert [event.state for event in toolbox.triggers.unfinished()].count("waiting") == 7
        release.set()
        eventually(lambda: not toolbox.triggers.unfinished())

    assert sorted(seen) == [f"msg_{number}" for number in range(10)]


def test_the_lifespan_picks_events_up_with_no_request_and_hands_them_back_at_the_end(monkeypatch):
    monkeypatch.setattr(events, "SHUTDOWN_SECONDS", 0.01)
    toolbox, started = receiving_toolbox(), threading.Event()
    fail(toolbox.triggers.receive(*mail()))

    async def never_ends(event):
        started.set()
        await asyncio.Event().wait()

    inner = console(toolbox, never_ends)

    @asynccontextmanager
    async def lifespan(app):
        async with inner.router.lifespan_context(inner):
            yield

    with TestClient(Starlette(routes=[Mount("/claw", inner)], lifespan=lifespan)):
        assert started.wait(30)

    assert toolbox.triggers.next_due().attempt == 3


async def test_the_user_of_the_request_that_starts_the_worker_hides_nobodys_events():
    toolbox, seen = receiving_toolbox(), asyncio.Queue()
    fail(toolbox.triggers.receive(*mail(user=BOB)))
    app = console(toolbox, lambda event: seen.put(event.user_id))

    with acting_as(ANN):
        async with httpx.AsyncClient(
            transport=httpx.ASGITransport(app), base_url="http://localhost"
        ) as client:
            await client.get("/")
        async with app.router.lifespan_context(app):
            assert await asyncio.wait_for(seen.get(), 30) == BOB


def test_a_server_with_a_loop_for_each_request_runs_the_handler_before_it_ends():
    toolbox, seen = receiving_toolbox(), []
    client = TestClient(console(toolbox, lambda event: seen.append(event.id)), base_url="http://localhost")
    ids = [f"msg_{number}" for number in range(30)]

    for event_id in ids:
        post(client, mail(event_id))

    assert seen == ids
    assert toolbox.triggers.unfinished() == []


def test_a_faulty_set_up_is_refused_at_once(sandbox, permissive):
    with pytest.raises(ClawError, match="needs a toolbox"):
        create_app(permissive, viewer=print, on_event=print)
    with pytest.raises(ClawError, match="Only Composio has triggers"):
        console(Toolbox(sandbox.arcade(), supervisor=permissive), print)
    with pytest.raises(ClawError, match="COMPOSIO_WEBHOOK_SECRET"):
        console(receiving_toolbox(secret=None), print)
