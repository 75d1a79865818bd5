"""Erasing all that the store holds on one user."""

from typing import Any

from claw_core.serialization import digest
from claw_core.store.holdings import erase_holdings, erase_session_holdings
from claw_core.store.index import IndexQuery
from claw_core.supervision.gate.gate import Guardrails
from claw_core.supervision.gate.idempotency import erase_claim, erase_stepless_claims
from claw_core.supervision.session import authors
from claw_core.supervision.state.batching import BatchingStore
from claw_core.supervision.state.branches import branches_of, forget_branches, forget_first_step
from claw_core.supervision.state.events import CallEnded, SessionEvent
from claw_core.supervision.state.journal import Journal
from claw_core.supervision.state.trace import Trace
from claw_core.supervision.summary import forget_seen

#: In these groups a key can pass from one user to another, so each value says whose it is.
_NAMING_THEIR_USER = ("session-users", "tasks", "waves")


def erase_user(
    store: BatchingStore, journal: Journal, trace: Trace, guardrails: Guardrails, user_id: str
) -> None:
    """What leads to other entries is erased after them, so an erasure that is cut off can be run again."""
    for grant in guardrails.grants.page(IndexQuery(user_id)):
        guardrails.grants.revoke(grant.id)
    guardrails.approvals.erase_all(user_id)
    guardrails.meter.forget(user_id)
    for key, session_id in trace.sessions_with(user_id).items():
        _erase_session(store, journal, trace, guardrails, key, session_id, user_id)
    for group in _NAMING_THEIR_USER:
        for key, value in store.items(group).items():
            if (value.get("user_id") if isinstance(value, dict) else value) == user_id:
                store.delete(group, key)
    erase_holdings(store.direct, user_id)


def _erase_session(
    store: BatchingStore,
    journal: Journal,
    trace: Trace,
    guardrails: Guardrails,
    key: str,
    session_id: str,
    user_id: str,
) -> None:
    """A session that names no user can hold several users' calls, each made by a toolbox of that user."""
    records = trace.records(key)
    is_shared = any(record["user"] not in (None, user_id) for record in records)
    with store.batched():
        if not is_shared:
            _erase_unlisted_claims(store, session_id, journal.events(key), records)
        (journal.expire if is_shared else journal.clear)(key)
        forget_seen(store, key)
        authors.forget(store, key)
        forget_first_step(store, key)
        forget_branches(store, user_id, session_id)
    if session_id and not is_shared:
        _erase_unnamed(store, trace, guardrails, key, session_id, records)
    trace.erase(key, user_id)


def _erase_unnamed(
    store: BatchingStore,
    trace: Trace,
    guardrails: Guardrails,
    key: str,
    session_id: str,
    records: list[dict[str, Any]],
) -> None:
    """Where only the toolbox named the user, the session's other entries, such as its own tools', name nobody."""
    guardrails.grants.end_conversation(key)
    for record in records:
        if record["kind"] == "approval" and record["user"] is None:
            guardrails.approvals.erase(record["approval_id"], key)
    # The rest is listed by the session's id, which another person's conversation may have too.
    keys = {digest(None, session_id, branch) for branch in {"", *branches_of(store, None, session_id)}}
    if key in keys and not any(map(trace.session, keys - {key})):
        erase_session_holdings(store.direct, session_id)
        forget_branches(store, None, session_id)


def _erase_unlisted_claims(
    store: BatchingStore, session_id: str, events: list[SessionEvent], records: list[dict[str, Any]]
) -> None:
    """claw 0.1 kept no list of a user's claims, so they are found by the calls that the session has on record."""
    for event in events:
        if isinstance(event, CallEnded) and event.claim:
            _, step, claim_key = event.claim
            erase_claim(store, session_id, step, claim_key)
    results = {(record["call_id"], record["digest"]) for record in records if record["kind"] == "call"}
    erase_stepless_claims(store, session_id, results)
