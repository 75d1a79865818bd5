"""The notice that a user's events have stopped, or that one of them was given up."""

import time
from dataclasses import dataclass
from typing import Literal

from claw_core.redaction import redact
from claw_core.serialization import digest
from claw_core.supervision.notices.notice import BaseNotice

TriggerNoticeType = Literal["account.expired", "trigger.disabled", "event.dead"]

#: For each type, the headline and the line that says what to do.
_WORDING = {
    "account.expired": (
        "A connected account has expired",
        "The user must connect the {name} account {id} again, and then be subscribed again.",
    ),
    "trigger.disabled": (
        "A trigger was disabled",
        "The subscription {id} sends no more {name} events. Subscribe again to restore it.",
    ),
    "event.dead": (
        "An event was given up",
        "The {name} event {id} comes again only after `claw triggers retry`.",
    ),
}


@dataclass(frozen=True, slots=True)
class TriggerNotice(BaseNotice):
    """Says that a user's events have stopped, or that one was given up. It holds no payload and no credential.

    Attributes:
        id: The same for each delivery of this notice.
        type: "account.expired", "trigger.disabled" or "event.dead".
        created: When it was made, in seconds since 1970.
        user_id: The user, unless the vendor no longer says who that is.
        url: The console's page of connections, if there is a `console_url` and the notice is not of an event.
        name: The account's toolkit, or else the trigger.
        subject_id: The id of the account, of the subscription or of the event.
        reason: The cause, if one is known.
    """

    type: TriggerNoticeType
    name: str
    subject_id: str
    reason: str

    @property
    def headline(self) -> str:
        """What has happened, in claw's own words alone."""
        return _WORDING[self.type][0]

    @property
    def lines(self) -> list[str]:
        """What to do, and the cause. They quote the vendor, so show them as plain text."""
        advice = _WORDING[self.type][1].format(name=self.name, id=self.subject_id)
        return [advice, f"The cause: {self.reason}"] if self.reason else [advice]


def trigger_notice(
    occasion: str,
    kind: TriggerNoticeType,
    user_id: str | None,
    name: str,
    subject_id: str,
    reason: str,
    console_url: str | None,
) -> TriggerNotice:
    return TriggerNotice(
        id=f"ntc_{digest(kind, occasion)[:24]}",
        type=kind,
        created=time.time(),
        user_id=user_id,
        url=f"{console_url}/connections" if console_url else None,
        name=name,
        subject_id=subject_id,
        reason=redact(reason),
    )
