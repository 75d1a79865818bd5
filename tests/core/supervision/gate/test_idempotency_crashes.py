"""A run that is resumed twice, or retried, repeats no write, at whichever request the store or the worker fails."""

from contextlib import suppress
from dataclasses import replace
from itertools import count
from math import inf

import pytest

from claw_core import Supervisor, ToolCall
from claw_core.adapter import History, HistoryMessage, Permit, Run, Turn
from claw_core.errors import StoreError
from claw_core.store import StoreRequest, open_store

REQUEST = HistoryMessage(role="user", text="Mail the notes to kim@example.com.", id="1", is_passed_in=True)
SEND = ToolCall(name="send_email", arguments={"to": "kim@example.com"})


class FailingStore:
    """Refuses `length` requests from the one numbered `start`. Like SQLite, it runs a batch one request at a time."""

    def __init__(self, store, start, length):
        self._store, self._start, self._end = store, start, start + length
        self.location, self.requests = None, 0

    def batch(self, requests):
        return [request.run_on(self) for request in requests]

    def __getattr__(self, method):
        def request(*arguments, **options):
            self.requests += 1
            if self._start < self.requests <= self._end:
                raise StoreError("The store is away.")
            return StoreRequest(method, arguments, options).run_on(self._store)

        return request


def supervisor_on(store):
    supervisor = Supervisor(store="memory")
    supervisor._batching.direct = store
    return supervisor


def saved_position(store):
    turn = Turn(Run("ada", "s", supervisor=supervisor_on(store)))
    turn.catch_up(History([REQUEST], REQUEST))
    return turn.position


def resume(store, position, name):
    """On a new worker, the model takes a step of its own and sends the mail. Gives how many mails went out."""
    sent, messages = 0, [REQUEST]
    with suppress(StoreError):
        turn = Turn(Run("ada", "s", supervisor=supervisor_on(store)), position=position)
        turn.catch_up(History(messages, is_resumed=True))
        turn.catch_up(History([*messages, HistoryMessage(role="assistant", text="", id=name)], has_past=True))
        permit = turn.authorize(replace(SEND, id=name))
        if isinstance(permit, Permit):
            sent = 1
            permit.succeeded("Sent.")
    return sent


@pytest.mark.parametrize("failing_run", ["first", "second"])
@pytest.mark.parametrize("length", [1, 2, 3, 5, inf])
def test_a_write_is_not_repeated_wherever_the_store_fails(failing_run, length, monkeypatch):
    monkeypatch.setattr("claw_core.supervision.gate.idempotency._WAIT_FOR_FIRST", 0)
    totals = []
    for start in count():
        store = open_store("memory")
        failing, position = FailingStore(store, start, length), saved_position(store)
        runs = {"first": store, "second": store} | {failing_run: failing}
        totals.append(sum(resume(runs[name], position, name) for name in runs))
        if failing.requests <= start:
            break

    assert [start for start, total in enumerate(totals) if total > 1] == []
    assert len(totals) > 5 and totals[-1] == 1


def test_a_run_whose_failure_could_not_be_noted_does_not_repeat_its_write_when_retried():
    store = open_store("memory")
    supervisor = supervisor_on(store)

    def send(name):
        turn, request = Turn(Run("ada", "s", supervisor=supervisor)), replace(REQUEST, id=name)
        turn.catch_up(History([request], request))
        return turn, turn.authorize(replace(SEND, id=name))

    turn, permit = send("first")
    permit.succeeded("Sent.")
    supervisor._batching.direct = FailingStore(store, 0, inf)
    turn.note_failure()
    supervisor._batching.direct = store

    assert "is being tried again" in str(send("second")[1])
