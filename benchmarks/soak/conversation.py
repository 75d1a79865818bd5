"""One conversation, in which the soak plays the user and the model, and keeps the framework's saved state."""

import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from itertools import count

from claw_core import Decision, ToolCall

from . import script
from .drivers import Stop, Thread
from .lane import Lane
from .messages import Acknowledgement, Attempt, Checkpoint, Failure, Request
from .worker import PATIENCE, Worker


@dataclass(frozen=True)
class Step:
    """One reply of the model."""

    reply: list[ToolCall] | str | Exception
    #: Is called just before the model gives it.
    prepare: Callable[[], object] = lambda: None


class Conversation:
    def __init__(self, lane: Lane, name: str, framework: str, user: str) -> None:
        self.lane, self.name, self.framework, self.user = lane, name, framework, user
        self.stop, self.is_continued = Stop(None), False
        #: The model's coming replies. After them it gives its answer.
        self.steps: list[Step] = []
        #: All that the model has been told of its calls.
        self.results: list[str] = []
        #: The state from the middle of the latest run that was asked for it, after the model's latest calls.
        self.checkpoint: bytes | None = None
        self._numbers, self._event = count(), None

    def label(self, forbidden_by: str | None = None) -> str:
        label = f"{self.user} {self.name} call-{next(self._numbers)}"
        if forbidden_by:
            self.lane.ledger.forbidden[label] = forbidden_by
        return label

    def note(self, happening: str, times: int = 1) -> None:
        self.lane.ledger.met[happening][self.framework] += times

    def waits_on(self, call: ToolCall) -> bool:
        return script.label_of(call.arguments) in map(script.label_of, self.stop.questions.values())

    def say(self, text: str, steps: Iterable[Step], **options: object) -> bool:
        self.steps = list(steps)
        return self.request("say", {"text": text}, **options)

    def resume(self, decisions: Mapping[str, Decision], **options: object) -> bool:
        """`decisions` are by label. A question about any other call gets no answer."""
        labels = {handle: script.label_of(arguments) for handle, arguments in self.stop.questions.items()}
        answers = {handle: decisions[label] for handle, label in labels.items() if label in decisions}
        return self.request("resume", {"answers": answers}, **options)

    def insist(self, action: str, **arguments: object) -> None:
        """Make a request until it succeeds, as a person would."""
        deadline = time.monotonic() + PATIENCE
        while not self.request(action, arguments):
            if time.monotonic() > deadline:
                raise TimeoutError(f"{action} keeps failing in {self.name}.")
            time.sleep(0.1)

    def request(
        self,
        action: str,
        arguments: Mapping[str, object],
        worker: Worker | None = None,
        on_silence: Callable[[], None] | None = None,
        **options: object,
    ) -> bool:
        """Whether it succeeded. If not, the saved state stays as it was."""
        self.lane.store.wait_until_up()
        thread = Thread(self.name, self.user, self.stop.saved, self.is_continued)
        request = Request(action, self.framework, thread, arguments, **options)
        reply = self.lane.exchange(worker or self.lane.first, request, self._on_message, on_silence)
        self._event = None
        if isinstance(reply, Failure):
            self.lane.ledger.errors[f"{self.framework}: {reply.error[:70]}"] += 1
            return False
        self._search(reply.saved or b"")
        self.stop = reply
        return True

    def _on_message(self, message: object) -> object:
        if isinstance(message, Checkpoint):
            self._search(message.saved)
            self.checkpoint = message.saved
        elif isinstance(message, Acknowledgement):
            self.lane.ledger.acknowledged.add(self.name)
        elif isinstance(message, Attempt):
            # The model takes no notice of what an earlier attempt did, and makes the same calls again.
            self._event = message.subject
            if not (message.subject == self.name and self.steps):
                self.steps = list(self.lane.event_steps[message.subject])
                self.note("event attempted again")
        else:
            self.results += message.results
            if self._event and any("approval" in result for result in message.results):
                self.lane.ledger.held_events.add(self._event)
            return self._play_model()
        return None

    def _play_model(self) -> object:
        if not self.steps:
            if self._event:
                self.lane.ledger.handled.add(self._event)
            return script.ANSWER
        step, self.checkpoint = self.steps.pop(0), None
        step.prepare()
        if isinstance(step.reply, list):
            self.lane.ledger.calls += len(step.reply)
        return step.reply

    def _search(self, saved: bytes) -> None:
        if script.KEY.encode() in saved:
            self.lane.ledger.leaky_states.append(self.name)
