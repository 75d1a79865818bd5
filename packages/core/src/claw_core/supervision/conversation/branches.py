"""Telling apart the conversations that were given one session id.

Two agents may both use thread "1", and so may one agent before and after a restart. What one conversation
said must give no authority in the other.
"""

from collections.abc import Sequence
from uuid import uuid4

from claw_core.store import KEPT_FOR, Store
from claw_core.values import digest

_LANDMARKS_TRIED = 50


def _group(user_id: str | None, session_id: str) -> str:
    return f"branches:{digest(user_id, session_id)}"


def branch_of(store: Store, user_id: str | None, session_id: str, landmarks: Sequence[str]) -> str:
    """The branch that has one of these landmarks, such as message ids, else a new one. The first is ""."""
    group = _group(user_id, session_id)
    for landmark in reversed(landmarks[-_LANDMARKS_TRIED:]):
        if (branch := store.get(group, landmark)) is not None:
            return str(branch)
    return "" if store.add(group, "", "", KEPT_FOR) else uuid4().hex


def add_landmark(store: Store, user_id: str | None, session_id: str, landmark: str, branch: str) -> None:
    store.put(_group(user_id, session_id), landmark, branch, KEPT_FOR)


def forget_branches(store: Store, user_id: str | None, session_id: str) -> set[str]:
    group = _group(user_id, session_id)
    branches = set(store.items(group).values())
    store.clear(group)
    return branches
