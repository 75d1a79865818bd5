"""What becomes of a request to the webhook, and which stored events a toolbox may take."""

import logging
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace

from claw_core.errors import ClawError, NotFound
from claw_core.providers.composio import Composio
from claw_core.providers.composio_events import TriggerMessage, TriggerStop
from claw_core.providers.problem import VendorError
from claw_core.sans_io import Operation
from claw_core.supervision.notices.trigger_notice import trigger_notice
from claw_core.supervision.supervisor import Supervisor, notifier_of
from claw_core.text import excerpt
from claw_core.toolbox.triggers.lease import Lease, TriggerEvent
from claw_core.toolbox.triggers.queue import EventQueue, EventRecord, UnfinishedEvent

logger = logging.getLogger("claw")


class EventInbox:
    """The events of the triggers that `admits` passes, for one user or, with None, for all."""

    def __init__(
        self, provider: Composio, supervisor: Supervisor, admits: Callable[[str], bool], user_id: str | None
    ) -> None:
        self._vendor = provider.triggers
        self._notifier = notifier_of(supervisor)
        self._admits = admits
        self._user_id = user_id
        self._queue = EventQueue(
            supervisor.store, provider.api.origin, self._vendor.project_marks, self._announce_death
        )

    def keep(self, headers: Mapping[str, str], body: bytes | str) -> Operation[str | None]:
        """Verify a request and store its event. Give the event's id, or None if there is nothing to handle."""
        message = self._vendor.read(headers, body)
        if message is None:
            return None
        if isinstance(message, TriggerStop):
            yield from self._announce_stop(message)
            return None
        if not self._admits(message.trigger):
            _log_drop(message, "the toolbox does not allow that trigger")
            return None
        user_id = message.user_id or (
            yield from self._vendor.owner(message.subscription_id, is_account=False)
        )
        if not user_id:
            _log_drop(message, "it names no user, and Composio lists no such subscription")
            return None
        self._queue.keep(message.id, user_id, message.trigger, message.subscription_id, message.data)
        if self._user_id not in (None, user_id):
            logger.warning("The event %s waits for a toolbox that serves its user.", excerpt(message.id))
            return None
        return message.id

    def receive(self, headers: Mapping[str, str], body: bytes | str) -> Operation[TriggerEvent | None]:
        event_id = yield from self.keep(headers, body)
        record = self._queue.get(event_id) if event_id else None
        # A caller who never enters events has most likely handled this one.
        if record is None or (record.holder and not record.is_entered):
            return None
        return self._take(record)

    def next_due(self) -> TriggerEvent | None:
        for record in self._queue.records("open", self._user_id, until=time.time()):
            if self._admits(record.name) and (event := self._take(record)):
                return event
        return None

    def unfinished(self) -> list[UnfinishedEvent]:
        records = {
            record.id: record
            for state in ("open", "dead")
            for record in self._queue.records(state, self._user_id)
        }
        return [record.shown() for record in sorted(records.values(), key=lambda record: record.received)]

    def retry(self, event_id: str) -> None:
        while not self._queue.revive(self._idle(event_id)):
            pass

    def discard(self, event_id: str) -> None:
        self._queue.finish(self._idle(event_id).id)

    def _idle(self, event_id: str) -> EventRecord:
        record = self._queue.get(str(event_id).strip())
        is_own = record and self._queue.owns(record) and self._user_id in (None, record.user_id)
        if record is None or record.state == "done" or not is_own:
            raise NotFound(f"There is no unfinished event {excerpt(str(event_id))!r}.")
        if record.shown().state == "running":
            raise ClawError(f"The event {record.id} is being handled. Wait until that attempt has ended.")
        return record

    def _take(self, record: EventRecord) -> TriggerEvent | None:
        taken = self._queue.take(record)
        if taken is None:
            return None
        attempt, data = taken
        return TriggerEvent(
            id=attempt.id,
            user_id=attempt.user_id,
            data=data,
            name=attempt.name,
            subscription_id=attempt.subscription_id,
            attempt=attempt.attempts,
            _lease=Lease(self._queue, attempt),
        )

    def _announce_stop(self, stop: TriggerStop) -> Operation[None]:
        if not self._admits(stop.name):
            return
        if stop.user_id is None:
            with suppress(VendorError):  # The request may not come again, so a notice with no user is better.
                owner = yield from self._vendor.owner(
                    stop.subject_id, is_account=stop.type == "account.expired"
                )
                stop = replace(stop, user_id=owner)
        if self._queue.is_first_notice(stop.id):
            notice = trigger_notice(
                stop.id,
                stop.type,
                stop.user_id,
                stop.name,
                stop.subject_id,
                stop.reason,
                self._notifier.console_url,
            )
            logger.warning("%s. %s", notice.headline, " ".join(notice.lines))
            self._notifier.send(notice)

    def _announce_death(self, record: EventRecord) -> None:
        occasion = f"{record.id}:{record.due}"  # An event that is retried can die again.
        self._notifier.send(
            trigger_notice(
                occasion, "event.dead", record.user_id, record.name, record.id, record.error or "", None
            )
        )


def _log_drop(message: TriggerMessage, cause: str) -> None:
    logger.warning(
        "The event %s of %s was dropped: %s.", excerpt(message.id), excerpt(message.trigger), cause
    )
