"""What an agent's owner is told, and its peers are not."""

import logging
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from claw_core.outcome import Held, NeedsConsent
from claw_core.redaction import redact, redacted_traceback
from claw_core.supervision.markers import MARKER
from claw_core.text import plain
from claw_core.tool import ToolCall

logger = logging.getLogger("claw")


@dataclass(frozen=True, slots=True)
class Notice:
    kind: Literal["received", "sent", "approval", "consent", "problem"]
    peer: str
    text: str
    outcome: Held | NeedsConsent | None = None

    def __str__(self) -> str:
        leads = {"received": f"from {self.peer}", "sent": f"to {self.peer}"}
        # The owner has to open a consent link, and so it stays whole.
        text = self.text if self.kind == "consent" else redact(self.text)
        return plain(f"{MARKER} {leads.get(self.kind, f'{self.kind} ({self.peer})')}: {text}")


def print_notice(notice: Notice) -> None:
    print(notice, file=sys.stderr, flush=True)


def tell(notify: Callable[[Notice], object], notice: Notice) -> None:
    try:
        notify(notice)
    except Exception:
        logger.error("notify failed.\n%s", redacted_traceback())


def tell_of_call(
    notify: Callable[[Notice], object], peer: str, call: ToolCall, outcome: Held | NeedsConsent
) -> None:
    name = call.provider_name or call.name
    if isinstance(outcome, Held):
        text = f"{name} is held. See `claw approvals list`, and run `claw approvals approve {outcome.approval_id}`."
        tell(notify, Notice("approval", peer, text, outcome))
    else:
        text = f"{name} needs your consent. {' or '.join(link.url for link in outcome.links)}"
        tell(notify, Notice("consent", peer, text, outcome))
