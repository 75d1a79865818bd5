"""What a session's events add up to."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from claw_core.serialization import digest
from claw_core.supervision.state import events, sizes
from claw_core.supervision.state.calls import Calls
from claw_core.supervision.state.dialogue import Dialogue, UserMessage
from claw_core.supervision.state.records import CallRecord, Observations
from claw_core.supervision.state.turns import ROOT, TurnTree
from claw_core.tool import Tier, ToolCall

_FORGOTTEN = "in a part of the conversation that claw no longer has"
_IN_NO_HISTORY = "lost"


class ProvenanceTracker(Protocol):
    """Follows who said what. The `provenance` package, which is a layer above this one, supplies it."""

    #: Where untrusted text first came in. None while there has been none.
    tainted_by: str | None

    def add_user_message(self, text: str) -> None: ...

    def add_untrusted(self, observations: Observations, origin: str, /) -> None: ...

    def doubts(self, call: ToolCall, tier: Tier, intent: Any, own: Collection[str], /) -> Iterable[Any]: ...


class RequestReader(Protocol):
    """Follows what the user has asked for. The `intent` package, which is a layer above this one, supplies it."""

    def catch_up(self, messages: Sequence[UserMessage]) -> None: ...

    def answer(self, messages: Sequence[UserMessage], call: ToolCall, tier: Tier) -> Any: ...


@dataclass(frozen=True, slots=True)
class StandingMessage:
    """A message on the conversation's present line that has not been edited since."""

    turn: str
    text_key: str


@dataclass(slots=True, repr=False)
class SessionState:
    """The session as one line of its turns sees it. What was read and done on any line counts on all.

    It and all its parts are dataclasses, so that a checkpoint holds every field.
    """

    provenance: ProvenanceTracker
    rules: RequestReader
    dialogue: Dialogue = field(default_factory=Dialogue)
    calls: Calls = field(default_factory=Calls)
    #: About how many bytes of memory it takes.
    size: int = sizes.BASE_SIZE
    is_empty: bool = True
    #: False until something is taken in. A session that has only expired is not empty, but knows nothing.
    knows_conversation: bool = False
    was_rebuilt: bool = False
    #: The keys of the texts, results and calls that have been taken in.
    known: set[str] = field(default_factory=set)
    #: Why each stopped message was stopped, by the digest of its id and its text's key.
    stopped: dict[str, list[str]] = field(default_factory=dict)
    #: The keys of the claims of all writes that ran.
    sent: set[str] = field(default_factory=set)
    turns: TurnTree = field(default_factory=TurnTree)
    tip: str = ROOT
    #: By the id of each message.
    standing: dict[str, StandingMessage] = field(default_factory=dict)

    # The rest is about the present turn.
    turn: str = ""
    #: Whether claw saw the turn begin, in place of finding it in a history.
    saw_turn_begin: bool = False
    request: str = ""
    source: str = "user"
    risk: Tier = Tier.READ_ONLY
    status: dict[str, str] = field(default_factory=dict)
    advice: list[str] = field(default_factory=list)
    failed_answers: int = 0
    #: The step and the claim's key of each write that finished, by its fingerprint.
    finished: dict[str, list[str]] = field(default_factory=dict)
    #: The key by which the latest write is known.
    last_write: str = ""

    #: The numbers of the writes that the turn had made when it was last tried again or rewound.
    _retried_writes: list[int] = field(default_factory=list)
    #: The digest of the message of the last run that failed after writing, and its writes.
    _failed_run: tuple[str, list[int]] | None = None
    _line: set[str] | None = None
    _revoked: set[str] = field(default_factory=set)

    def seen_from(self, tip: str, history: Iterable[events.SessionEvent]) -> "SessionState":
        """The same session's events, added up for another tip."""
        state = SessionState(type(self.provenance)(), type(self.rules)())
        state._line, state._revoked = set(self.turns.line(tip)), self.turns.revoked_on(tip)
        for event in history:
            state.apply(event)
        state._line = None
        return state

    @property
    def writes_of_turn(self) -> list[CallRecord]:
        return self.calls.records(self.calls.writes_of_turn)

    @property
    def writes_for_request(self) -> list[CallRecord]:
        """The turn's writes, and those of the failed runs that it tries again."""
        return self.calls.records(self._writes_for_request())

    @property
    def has_failed(self) -> bool:
        """Whether this turn's run has raised after a write, and has not gone on since."""
        return self._failed_run is not None and self._failed_run[0] == digest(self.request)

    @property
    def writes_before_retry(self) -> list[CallRecord]:
        """Those that the model may make again, because it no longer sees that it made them."""
        return self.calls.records(self._writes_before_retry())

    def failure(self) -> events.RunFailed | None:
        """The event which says that this turn's run has raised. None if it has made no write to repeat."""
        writes = len(self._writes_for_request())
        return events.RunFailed(request=digest(self.request), writes=writes) if writes else None

    def _writes_for_request(self) -> list[int]:
        return list(dict.fromkeys([*self._writes_before_retry(), *self.calls.writes_of_turn]))

    def _writes_before_retry(self) -> list[int]:
        return self._failed_run[1] if self._failed_run and self.has_failed else self._retried_writes

    def apply(self, event: events.SessionEvent) -> None:
        self.is_empty = False
        self.size += sizes.growth_by(event)
        self.knows_conversation = self.knows_conversation or not isinstance(event, events.SessionExpired)
        self.known.update(event.known_as)
        self.dialogue.apply(event)
        match event:
            case events.TurnEvent():
                self._add_turn(event)
            case events.MessageStopped():
                self.stopped[digest(*event.known_as[:2])] = event.reasons
            case events.UntrustedTextRead():
                self.provenance.add_untrusted(event.observations, event.origin)
            case events.CallEnded():
                self._add_call(event)
            case events.AnswerJudged(is_retried=True):
                self.failed_answers += 1
                self._note_retry()
            case events.AnswerJudged():
                self.failed_answers, self._failed_run = 0, None
            case events.TurnRewound():
                self._note_retry()
            case events.EventsLost():
                self._assume_the_worst()
            case events.RunFailed():
                self._failed_run = event.request, self.calls.writes[-event.writes :]
            case events.RunRecovered():
                self._failed_run = None
            case events.AnchorAdded():
                self.turns.add_anchor(event.anchor, event.turn)
                self.turns.last_anchor[event.turn] = event.anchor
            case events.SessionExpired() | events.SessionRebuilt():
                self.provenance.add_untrusted({}, _FORGOTTEN)
                self.was_rebuilt = self.was_rebuilt or isinstance(event, events.SessionRebuilt)

    def _assume_the_worst(self) -> None:
        """A lost event may have been an untrusted text, a rewind, or the anchor that shows a later rewind."""
        self.provenance.add_untrusted({}, "while the store was failing")
        self._note_retry()
        self.turns.last_anchor[self.tip] = _IN_NO_HISTORY

    def _note_retry(self) -> None:
        self._retried_writes, self._failed_run = self._writes_for_request(), None

    def _add_turn(self, event: events.TurnEvent) -> None:
        if event.id in self.turns:  # Two workers took in the same message.
            return
        parent = self.turns.add(event)
        if self._line is not None:
            is_next = event.id in self._line
        else:
            # What was heard cannot be unheard, so a turn that revokes another takes a new state.
            is_next = parent == self.tip and not event.revokes
        if is_next:
            self.tip = event.id
        if isinstance(event, events.MessageHeard):
            self.turns.add_anchor(digest(*event.known_as[:2]), event.id)
            if event.observations:
                self.provenance.add_untrusted(event.observations, "from another agent")
            if is_next:
                self._start_turn(event)

    def _start_turn(self, message: events.MessageHeard) -> None:
        self.request = ""
        if message.id not in self._revoked:
            message_id, text_key, *_ = message.known_as
            self.standing[message_id] = StandingMessage(message.id, text_key)
            self.request = message.text
        if message.speaks_for_user:
            self.provenance.add_user_message(self.request)
        self.dialogue.start_turn(message, self.request)
        self.turn, self.saw_turn_begin = message.id, not message.is_history
        self.source, self.status, self.risk = message.source, message.status, Tier(message.risk)
        self.advice, self.finished = [], {}
        self._retried_writes = self._writes_before_retry() if self.has_failed else []
        self.failed_answers, self._failed_run = 0, None
        self.calls.start_turn()

    def _add_call(self, call: events.CallEnded) -> None:
        tier = Tier(call.tier)
        self.calls.add(call)
        self.risk = max(self.risk, tier)
        self.advice += call.advice
        if call.observations:
            self.provenance.add_untrusted(call.observations, f"read in step {len(self.calls)}")
        if call.claim and call.state in ("done", "unconfirmed"):
            self.sent.add(call.claim[-1])
            self.last_write = call.known_as[0] if call.known_as else ""
        if call.state == "done" and tier > Tier.READ_ONLY and call.claim:
            fingerprint, *place = call.claim
            self.finished[fingerprint] = place
