"""Ways to break claw inside a worker, each of which one of the soak's checks must notice.

`patch` raises if its target has moved, so no break can quietly do nothing.
"""

import math
from unittest.mock import patch

from claw_core.auth.consent import Consents
from claw_core.redaction import redactors
from claw_core.supervision.gate.approval_flow import ApprovalFlow
from claw_core.supervision.gate.idempotency import Claim
from claw_core.toolbox.call import VendorCall


def _no_objection(*arguments: object):
    yield from ()


def claims() -> None:
    """No write is claimed, and none finds an earlier result."""
    patch.multiple(Claim, take=_no_objection, first_result=_no_objection).start()


def users() -> None:
    """A worker keeps to the first user that it served."""
    begin, first = Consents.__init__, {}

    def as_first_user(self, store, provider, user_id, *rest):
        begin(self, store, provider, first.setdefault("user", user_id), *rest)

    patch.object(Consents, "__init__", as_first_user).start()


def holds() -> None:
    """A call that asks is taken to need no answer."""
    patch.object(ApprovalFlow, "permission", _no_objection).start()


def secrets() -> None:
    """No text is long enough to be redacted."""
    patch.object(redactors, "_SHORTEST_SECRET", math.inf).start()
    patch.object(redactors, "_SHORTEST_LABELLED", math.inf).start()


def memory() -> None:
    """Each call leaves objects behind, enough to show within a short soak."""
    send, kept = VendorCall.send, []

    def leak(*arguments):
        kept.append([object() for _ in range(5_000)])
        return send(*arguments)

    patch.object(VendorCall, "send", leak).start()


BREAKS = {way.__name__: way for way in (claims, users, holds, secrets, memory)}
