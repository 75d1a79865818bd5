"""A run's requests share round trips, and nothing is lost or reordered for that."""

import threading
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from claw_core import Denied, Done, Supervisor, ToolCall
from claw_core.adapter import History, HistoryMessage, Permit, Run, Turn, batched
from claw_core.errors import StoreError
from claw_core.store import DAY, StoreRequest, open_store
from claw_core.supervision.state.batching import BatchingStore

SEND = ToolCall(id="send", name="send_email", arguments={"to": "eve@example.net"})
GROUPS, KEYS = st.sampled_from("ab"), st.sampled_from("123")
REQUESTS = st.one_of(
    st.tuples(st.sampled_from(["put", "add"]), st.tuples(GROUPS, KEYS, st.integers(0, 9), st.just(60))),
    st.tuples(st.sampled_from(["get", "since", "delete"]), st.tuples(GROUPS, KEYS)),
    st.tuples(st.sampled_from(["items", "last", "clear"]), st.tuples(GROUPS)),
)


@given(st.lists(REQUESTS, max_size=20), st.booleans())
def test_a_batch_gives_what_the_same_requests_give_one_by_one(requests, reads_ahead):
    plain, behind = open_store("memory"), open_store("memory")
    store = BatchingStore(behind)

    with store.batched():
        for method, arguments in requests if reads_ahead else ():
            if method in ("get", "since", "items", "last"):
                store.expect(method, *arguments)
        results = [StoreRequest(*request).run_on(store) for request in requests]

    assert results == [StoreRequest(*request).run_on(plain) for request in requests]
    assert [behind.items(group) for group in "ab"] == [plain.items(group) for group in "ab"]


def turn_on(store, **options):
    return Turn(Run("ada", "s", supervisor=Supervisor(store=store, **options)))


def read(turn, name):
    turn._gate.record(ToolCall(id=name, name=name), Done(f"Text from {name}."))


def test_entries_that_another_worker_got_ahead_of_follow_its_own(tmp_path):
    one, other = turn_on(tmp_path / "store.db"), turn_on(tmp_path / "store.db")
    read(one, "read_first")

    with batched(one.supervisor):
        read(one, "read_a")
        read(one, "read_b")
        read(other, "read_between")

    order = ["read_first", "read_between", "read_a", "read_b"]
    for turn in (one, other, turn_on(tmp_path / "store.db")):
        with turn._log.state() as state:
            assert [call.tool for call in state.calls.records(range(len(state.calls)))] == order
    trace = one.supervisor.trace
    assert [record["tool"] for record in trace.records(one.key)] == order
    assert trace.verify(trace.sessions()[0]) is None


def running(store, request="Hello.", **options):
    turn, message = (
        turn_on(store, **options),
        HistoryMessage(role="user", text=request, id="1", is_passed_in=True),
    )
    turn.catch_up(History([message], message))
    return turn


def tools_called(turn):
    with turn._log.state() as state:
        return [call.tool for call in state.calls.records(range(len(state.calls)))]


def test_a_run_notes_a_result_and_goes_on_from_it_without_reading_the_session(monkeypatch):
    turn = running("memory")
    result = HistoryMessage(role="tool", text="Text.", id="2", call=ToolCall(id="read_a", name="read_a"))

    with monkeypatch.context() as patch:
        patch.setattr(turn.supervisor.store, "since", lambda *_: pytest.fail("The session was read."))
        read(turn, "read_a")
        turn.note_result("read_a", result.text)
        turn.catch_up(History([result]))

    assert tools_called(turn) == ["read_a"]


def test_a_result_that_another_worker_noted_is_not_taken_in_twice(tmp_path):
    one, other = running(tmp_path / "store.db"), turn_on(tmp_path / "store.db")
    read(other, "read_a")
    other.note_result("read_a", "Text.")

    one.catch_up(
        History([HistoryMessage(role="tool", text="Text.", call=ToolCall(id="read_a", name="read_a"))])
    )

    assert tools_called(one) == ["read_a"]


def test_a_verdict_in_the_same_batch_as_a_note_sees_what_another_worker_has_read(tmp_path):
    one, other = running(tmp_path / "store.db"), turn_on(tmp_path / "store.db")
    read(other, "read_mail")

    with batched(one.supervisor):
        one.note_output("One moment.")
        assert "untrusted text" in one.authorize(SEND).reasons[0]


@pytest.mark.parametrize("begins_again", [False, True])
def test_a_note_does_not_continue_a_session_that_another_worker_has_ended(tmp_path, begins_again):
    store = tmp_path / "store.db"
    turn = running(store, "Email eve@example.net.")
    Supervisor(store=store).session("s", user_id="ada").end()
    if begins_again:  # With as many events as the first had.
        running(store)

    read(turn, "read_mail")

    assert not isinstance(turn.authorize(SEND), Permit)
    assert tools_called(turn) == tools_called(turn_on(store)) == ["read_mail", "send_email"]


def test_a_note_does_not_make_an_expired_session_look_new(monkeypatch):
    turn, later = running("memory"), time.time() + 100 * DAY
    monkeypatch.setattr(time, "time", lambda: later)

    turn.note_output("One moment.")

    assert "claw no longer has" in turn.authorize(SEND).reasons[0]


def test_another_thread_sees_no_event_before_the_store_has_it():
    turn, seen = turn_on("memory"), []

    def look():
        with turn._log.state() as state:
            seen.append((len(state.calls), len(turn.supervisor.store.items(f"session:{turn.key}"))))

    with batched(turn.supervisor):
        read(turn, "read_mail")
        looking = threading.Thread(target=look)
        looking.start()
        looking.join(0.1)
    looking.join()

    assert seen == [(1, 1)]


def fail(*arguments, **options):
    raise StoreError("The disk is full.")


def test_a_read_whose_batch_was_lost_still_counts(monkeypatch):
    turn = turn_on("memory")

    with monkeypatch.context() as patch, batched(turn.supervisor):
        patch.setattr(turn.supervisor.store, "batch", fail)
        read(turn, "read_mail")

    assert "while the store was failing" in turn.authorize(SEND).reasons[0]


@pytest.mark.parametrize("method", ["add_all", "add", "put"])
def test_no_permit_is_given_before_its_verdict_and_its_claim_are_stored(monkeypatch, method):
    turn = turn_on("memory")
    assert isinstance(turn.authorize(ToolCall(id="first", name="create_note")), Permit)
    monkeypatch.setattr(turn.supervisor.store, method, fail)

    with batched(turn.supervisor):
        assert isinstance(turn.authorize(SEND), Denied)


def test_the_application_s_own_code_runs_with_nothing_held_back():
    def reviewer(call, verdict):
        stored.append(len(turn.supervisor.store.items(f"session:{turn.key}")))
        return True

    turn, stored = turn_on("memory", reviewer=reviewer), []

    with batched(turn.supervisor):
        read(turn, "read_mail")
        turn.authorize(SEND)

    assert stored == [1]
