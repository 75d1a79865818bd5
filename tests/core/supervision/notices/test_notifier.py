import asyncio
import queue
import threading
from dataclasses import replace

import pytest

from claw_core import ClawError, acting_as, flush_notices
from claw_core.auth.identity import agreed_user
from claw_core.store import open_store
from claw_core.supervision.notices import Notifier, background, notifier


@pytest.fixture
def store():
    return open_store("memory")


@pytest.fixture
def only_when_flushed(monkeypatch):
    monkeypatch.setattr(notifier, "QUIET_SECONDS", 60)
    monkeypatch.setattr(notifier, "LONGEST_GATHERING", 60)


def test_like_calls_share_a_notice_and_others_do_not(store, approval, only_when_flushed):
    heard = []
    announce = Notifier(store, heard.append).announce
    alike = [approval(group="archive") for _ in range(10)]

    for one in [
        *alike,
        approval(group="send"),
        approval(),
        approval(),
        approval(group="archive", user_id="bo"),
    ]:
        announce(one)
    flush_notices()

    assert sorted(len(notice.calls) for notice in heard) == [1, 1, 1, 1, 10]
    assert [one.id for one in alike] in [[call.approval_id for call in notice.calls] for notice in heard]


def test_a_notice_goes_out_by_itself(store, approval):
    heard = queue.Queue()

    Notifier(store, heard.put, " https://app.example/claw/ ").announce(waiting := approval())

    assert heard.get(timeout=30).url == f"https://app.example/claw/approvals/{waiting.id}"


def test_each_wait_and_each_answer_is_announced_once_across_workers(store, approval):
    heard, waiting = [], approval()
    approved = replace(waiting, state="approved", answered=1.0)
    rejected = replace(waiting, state="rejected", answered=2.0)

    for event in [waiting, waiting, approved, waiting, approved, rejected]:
        Notifier(store, heard.append).announce(event)
        flush_notices()

    assert [notice.calls[0].state for notice in heard] == ["pending", "approved", "rejected"]
    assert len({notice.id for notice in heard}) == 3


def test_a_broken_store_does_not_stop_a_notice(tmp_path, approval):
    heard = []

    Notifier(open_store(tmp_path), heard.append).announce(approval())
    flush_notices()

    assert len(heard) == 1


def test_a_target_that_hangs_or_fails_delays_no_other(store, approval, caplog):
    may_end, heard = threading.Event(), queue.Queue()
    announce = Notifier(store, [lambda _: may_end.wait(60), lambda _: 1 / 0, heard.put]).announce

    for _ in range(20):
        announce(approval())

    assert len({heard.get(timeout=30).id for _ in range(20)}) == 20
    assert not flush_notices(0.01)
    may_end.set()
    assert flush_notices()
    assert caplog.text.count("ZeroDivisionError") == 20


def test_a_backlog_is_bounded(store, notice, monkeypatch, caplog):
    monkeypatch.setattr(background, "MOST_WAITING", 3)
    may_end, heard = threading.Event(), []
    send = Notifier(store, lambda sent: heard.append(sent) or may_end.wait(60)).send

    for _ in range(40):
        send(notice())
    may_end.set()
    flush_notices()

    assert 3 <= len(heard) <= 3 + 16
    assert caplog.text.count("waiting to be sent already") == 40 - len(heard)


async def test_an_async_callback_runs_on_the_application_s_loop_and_as_nobody(store, approval):
    heard = asyncio.Queue()

    async def callback(notice):
        heard.put_nowait((asyncio.get_running_loop(), agreed_user()))

    announce = Notifier(store, callback).announce
    with acting_as("ann"):
        await asyncio.to_thread(announce, approval())

    assert await asyncio.wait_for(heard.get(), 30) == (asyncio.get_running_loop(), None)


@pytest.mark.parametrize("targets", ["https://app.example/hook", [print, 7], {"url": "x"}])
def test_a_target_that_cannot_be_called_is_refused(store, targets):
    with pytest.raises(ClawError, match="notify takes a function, a Webhook"):
        Notifier(store, targets)


@pytest.mark.parametrize(
    "url",
    ["app.example", "http://localhost:1/?token=abc", "https://me:pw@app.example", "https://a.example/|x"],
)
def test_a_console_url_that_is_no_plain_address_is_refused(store, url):
    with pytest.raises(ClawError, match="console_url must be"):
        Notifier(store, print, url)
