"""A run's requests share round trips, and nothing is lost or reordered for that."""

import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

from claw_core import Denied, Done, Supervisor, ToolCall
from claw_core.adapter import Permit, Run, Turn, batched
from claw_core.errors import StoreError
from claw_core.store import StoreRequest, open_store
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
