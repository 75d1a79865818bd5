"""Which values a store can list by user, state and time.

A store writes a value and its index entry in one atomic step, so no crash can leave one without the other.
What is indexed is part of the stored format: a change here needs a migration.
"""

import hashlib
import json
import re
from dataclasses import dataclass
from typing import Any, NamedTuple

from claw_core.errors import ClawError

APPROVALS = "approvals"
EVENTS = "events"
GRANTS = "grants"
TRACES = "traces"
#: For each indexed group, the field of its values that holds the time by which they are ordered.
INDEXED_GROUPS = {APPROVALS: "created", EVENTS: "due", GRANTS: "created", TRACES: "updated"}
#: Sorts after every position.
_END = "~"


class IndexEntry(NamedTuple):
    """Where a value is listed. One that is not listed has None in each field."""

    owner: str | None = None
    state: str | None = None
    position: str | None = None


@dataclass(frozen=True, slots=True)
class IndexQuery:
    """A page of an indexed group. `user_id` and `state` match anything if they are None."""

    user_id: str | None = None
    state: str | None = None
    #: The position of the last value of the previous page.
    after: str | None = None
    limit: int | None = None
    latest_first: bool = False
    #: The earliest time to include.
    since: float = 0

    def __post_init__(self) -> None:
        if self.limit is not None and (not isinstance(self.limit, int) or not 0 < self.limit < 2**31):
            raise ClawError(f"limit must be a whole number from 1 to {2**31 - 1}, not {self.limit!r}.")
        if self.after is not None and not re.fullmatch(r"[0-9]{10}\.[0-9]{6}:[ -~]+", str(self.after)):
            raise ClawError(f"after must be the cursor of the previous page's last item, not {self.after!r}.")
        if not isinstance(self.since, int | float) or not 0 <= self.since < 10**10:
            raise ClawError(f"since must be a time in seconds since 1970, not {self.since!r}.")

    @property
    def owner(self) -> str | None:
        return None if self.user_id is None else _owner(self.user_id)

    @property
    def bounds(self) -> tuple[str, str]:
        """The page lies between these two positions, and includes neither."""
        start = position(self.since, "")
        if self.latest_first:
            return start, self.after or _END
        return max(start, self.after or ""), _END


def position(seconds: float, key: str) -> str:
    """Text that sorts by time, and then by key."""
    return f"{seconds:017.6f}:{key}"


def index_entry(group: str, key: str, value: Any) -> IndexEntry:
    if group not in INDEXED_GROUPS:
        return IndexEntry()
    seconds = value[INDEXED_GROUPS[group]]
    return IndexEntry(_owner(value["user_id"]), value.get("state"), position(seconds, key))


def index_entry_of_text(group: str, key: str, text: str) -> IndexEntry:
    """For a migration. A damaged value stays unlisted, and does not keep the whole store from opening."""
    try:
        return index_entry(group, key, json.loads(text))
    except (ValueError, LookupError, TypeError):
        return IndexEntry()


def _owner(user_id: str | None) -> str:
    """A digest, since an id may be too long for an index or hold characters that a store refuses."""
    return hashlib.sha256(json.dumps(user_id).encode()).hexdigest()[:32]
