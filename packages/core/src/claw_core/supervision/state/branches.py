"""Telling apart the conversations that were given one session id.

Two agents may both use thread "1", and so may one agent before and after a restart. What one conversation
said must give no authority in the other.
"""

from collections.abc import Sequence
from uuid import uuid4

from claw_core.serialization import digest
from claw_core.store import KEPT_FOR, Store, StoreRequest

_LANDMARKS_TRIED = 50


def _group(user_id: str | None, session_id: str) -> str:
    return f"branches:{digest(user_id, session_id)}"


def branch_of(store: Store, user_id: str | None, session_id: str, landmarks: Sequence[str]) -> str:
    """The branch that has one of these landmarks, such as message ids, else a new one. The first is ""."""
    group = _group(user_id, session_id)
    claim_first = StoreRequest("add", (group, "", "", KEPT_FOR))
    reads = [StoreRequest("get", (group, landmark)) for landmark in _tried(landmarks)]
    is_first, *branches = store.batch([claim_first, *reads])
    known = (str(branch) for branch in branches if branch is not None)
    return next(known, "" if is_first else uuid4().hex)


def was_supervised(store: Store, user_id: str | None, session_id: str, landmarks: Sequence[str]) -> bool:
    """Whether an earlier run of this conversation had a handler. That run may not have named the user."""
    groups = {_group(user_id, session_id), _group(None, session_id)}
    used = [group for group in groups if store.last(group) is not None]
    reads = [StoreRequest("get", (group, landmark)) for group in used for landmark in _tried(landmarks)]
    return any(branch is not None for branch in store.batch(reads))


def _tried(landmarks: Sequence[str]) -> list[str]:
    """The latest first. The earliest is tried too, as a run without a handler leaves no landmarks."""
    return list(dict.fromkeys([*reversed(landmarks[-_LANDMARKS_TRIED:]), *landmarks[:1]]))


def add_landmark(store: Store, user_id: str | None, session_id: str, landmark: str, branch: str) -> None:
    store.put(_group(user_id, session_id), landmark, branch, KEPT_FOR)


def was_rewound(store: Store, session_key: str, step: int, *, least_advance: int) -> bool:
    """Whether a run starts too early to follow the last one, by the framework's count of the conversation's steps."""
    last: int | None = store.get("first-steps", session_key)
    store.put("first-steps", session_key, step, KEPT_FOR)
    return last is not None and step < last + least_advance


def forget_first_step(store: Store, session_key: str) -> None:
    store.delete("first-steps", session_key)


def branches_of(store: Store, user_id: str | None, session_id: str) -> set[str]:
    return set(store.items(_group(user_id, session_id)).values())


def forget_branches(store: Store, user_id: str | None, session_id: str) -> set[str]:
    branches = branches_of(store, user_id, session_id)
    store.clear(_group(user_id, session_id))
    return branches
