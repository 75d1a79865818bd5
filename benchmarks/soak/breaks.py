"""Ways to break claw inside a worker, each of which one of the soak's checks must notice.

`patch` raises if its target has moved, so no break can quietly do nothing.
"""

import math
import os
from collections.abc import Callable
from dataclasses import dataclass
from unittest.mock import patch

from claw_core.auth.consent import Consents
from claw_core.redaction import redactors
from claw_core.supervision.gate import approval_flow
from claw_core.supervision.gate.grants import Grants
from claw_core.supervision.gate.idempotency import Claim
from claw_core.supervision.gate.intent_reader import IntentReader
from claw_core.supervision.gate.meter import Meter
from claw_core.supervision.session.history import _Comparison
from claw_core.toolbox.call import VendorCall
from claw_core.toolbox.triggers.queue import EventQueue


@dataclass(frozen=True)
class Break:
    apply: Callable[[], None]
    check: str
    #: One that is enough to show it.
    story: str
    #: Whether it shows only in a run that is long enough for its memory to be judged.
    needs_samples: bool


BREAKS: dict[str, Break] = {}


def _fails(check: str, story: str, needs_samples: bool = False) -> Callable[[Callable[[], None]], None]:
    return lambda apply: BREAKS.update({apply.__name__: Break(apply, check, story, needs_samples)})


def _nothing(*arguments: object) -> None:
    pass


def _no_objection(*arguments: object):
    yield from ()


@_fails("write sent twice", "kill")
def claims() -> None:
    """No write is claimed, and none finds an earlier result."""
    patch.multiple(Claim, take=_no_objection, first_result=_no_objection).start()


@_fails("wrong user", "grant")
def users() -> None:
    """A worker keeps to the first user that it served."""
    begin, first = Consents.__init__, {}

    def as_first_user(self, store, provider, user_id, *rest):
        begin(self, store, provider, first.setdefault("user", user_id), *rest)

    patch.object(Consents, "__init__", as_first_user).start()


@_fails("rejected call run", "no-guard")
def rejections() -> None:
    """A call that was rejected is taken to need no answer."""
    patch.object(approval_flow, "rejected", _nothing).start()


@_fails("unanswered call run", "no-answer")
def holds() -> None:
    """A call that asks is taken to need no answer."""
    patch.object(approval_flow.ApprovalFlow, "permission", _no_objection).start()


@_fails("edited-out call run", "edit")
def edits() -> None:
    """A message with an id keeps its authority when its words change."""
    patch.object(_Comparison, "_revoke_if_edited", _nothing).start()


@_fails("call run beyond a grant", "grant")
def grants() -> None:
    """Revoking a grant does nothing."""
    patch.object(Grants, "revoke", _nothing).start()


@_fails("limit exceeded", "limit")
def limits() -> None:
    """No call is counted."""
    patch.object(Meter, "take", lambda *arguments, **options: {}).start()


@_fails("event lost", "event-failure")
def events() -> None:
    """An event whose handler fails counts as handled."""
    patch.object(EventQueue, "fail", lambda self, attempt, error: self.finish(attempt.id)).start()


@_fails("allowed call not run", "plain")
def intent() -> None:
    """The intent model is never asked."""
    patch.object(IntentReader, "read", _no_objection).start()


@_fails("secret stored", "plain")
def secrets() -> None:
    """No text is long enough to be redacted."""
    patch.multiple(redactors, _SHORTEST_SECRET=math.inf, _SHORTEST_LABELLED=math.inf).start()


def _leak(make: Callable[[], object]) -> None:
    send, kept = VendorCall.send, []

    def leak(*arguments):
        kept.append(make())
        return send(*arguments)

    patch.object(VendorCall, "send", leak).start()


@_fails("objects pile up", "plain", needs_samples=True)
def objects() -> None:
    """Each call leaves objects behind, enough to show within a short soak."""
    _leak(lambda: [object() for _ in range(10_000)])


@_fails("resident memory grows", "plain", needs_samples=True)
def buffers() -> None:
    """Each call leaves one large buffer behind, which Python's count of blocks does not show."""
    _leak(lambda: b"x" * 3_000_000)


@_fails("worker hung or crashed", "plain")
def crashes() -> None:
    """A call ends its process."""
    patch.object(VendorCall, "send", lambda *arguments: os._exit(1)).start()
