"""The events that make up a session, and the form in which they are stored."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import Any

from claw_core.serialization import digest
from claw_core.supervision.state.records import CallState, Observations
from claw_core.tool import ToolCall, identifying_arguments


@dataclass(frozen=True, kw_only=True)
class SessionEvent:
    #: The keys of the texts, results and calls that the event takes in, so that they are taken in once.
    known_as: Sequence[str] = field(default=(), compare=False)


@dataclass(frozen=True, kw_only=True)
class TurnEvent(SessionEvent):
    """An event that is a node in the session's tree of turns."""

    id: str
    #: None for a message that claw 0.1 stored, which follows the one before it.
    parent: str | None = None
    #: The earlier turns whose messages this one edits, and so takes back.
    revokes: Sequence[str] = ()


@dataclass(frozen=True, kw_only=True)
class MessageHeard(TurnEvent):
    """A message has started a turn. It is known as its id, and then as the key of each form of its text."""

    text: str
    source: str
    speaks_for_user: bool
    risk: str
    #: Further fields for the status line.
    status: dict[str, str] = field(default_factory=dict)
    #: For another agent's message, which is untrusted text.
    observations: Observations | None = None
    #: Whether it was found in a history, after its turn had begun.
    is_history: bool = False
    #: The visible text of the assistant's answer to which it replies.
    shown: str = ""


@dataclass(frozen=True, kw_only=True)
class MessageEdited(TurnEvent):
    """Someone other than the user has changed a message in the history."""


@dataclass(frozen=True, kw_only=True)
class MessageStopped(SessionEvent):
    reasons: list[str]


@dataclass(frozen=True, kw_only=True)
class UntrustedTextRead(SessionEvent):
    observations: Observations
    #: The end of a sentence, such as "from a retriever".
    origin: str


@dataclass(frozen=True, kw_only=True)
class TextExpected(SessionEvent):
    """The history is about to hold a text that needs no reading: the model's own, or a result that is recorded."""


@dataclass(frozen=True, kw_only=True)
class CallEnded(SessionEvent):
    tool: str
    description: str
    arguments: dict[str, Any]
    tier: str
    state: CallState
    #: Why the call would have asked, in the mode "advise".
    advice: list[str]
    #: For a write: its fingerprint, its model step and the key of its claim.
    claim: list[str] | None
    observations: Observations


def call_key(call: ToolCall) -> str:
    """The key as which a call that has ended is known, and by which a history's result is matched to it."""
    return digest(call.id, call.name)


@dataclass(frozen=True, kw_only=True)
class WriteStarted(SessionEvent):
    """A write has been let through on a request that covers one call, so that a parallel one sees it."""

    tool: str
    call: str
    #: Tells apart the calls to which a model gave one id.
    arguments: str


def write_started(call: ToolCall) -> WriteStarted:
    return WriteStarted(
        tool=call.provider_name or call.name,
        call=call_key(call),
        arguments=digest(identifying_arguments(call)),
    )


@dataclass(frozen=True, kw_only=True)
class IntentAsked(SessionEvent):
    """A worker is about to ask the intent model. Of several that would ask the same, the first does."""

    turn: str
    question: str
    #: A random id, by which a worker tells its own event from the others.
    asker: str
    #: When the model's time is up.
    until: float


@dataclass(frozen=True, kw_only=True)
class IntentAnswered(SessionEvent):
    question: str
    #: As the model wrote it. It is empty if the model failed.
    reply: str


@dataclass(frozen=True, kw_only=True)
class AnswerShown(SessionEvent):
    """An answer has gone to the user, whose next message may agree to an offer in it."""

    text: str


@dataclass(frozen=True, kw_only=True)
class WorkReported(SessionEvent):
    """An answer in a history says that work was done, and the calls behind it may have been trimmed."""

    done: list[str]
    is_whole: bool


@dataclass(frozen=True, kw_only=True)
class AnswerJudged(SessionEvent):
    is_retried: bool


@dataclass(frozen=True, kw_only=True)
class AnchorAdded(SessionEvent):
    anchor: str
    turn: str


@dataclass(frozen=True, kw_only=True)
class TurnRewound(SessionEvent):
    """The turn is being run again from before one of its writes."""


@dataclass(frozen=True, kw_only=True)
class EventsLost(SessionEvent):
    """The store failed, so that some events before this one may be missing."""


@dataclass(frozen=True, kw_only=True)
class RunFailed(SessionEvent):
    """After a write, the run has raised or lost its answer. It may be tried again with the same message."""

    #: The digest of the run's message.
    request: str
    #: How many of the session's latest writes were made for it.
    writes: int


@dataclass(frozen=True, kw_only=True)
class RunRecovered(SessionEvent):
    """The run that failed has gone on from where it was."""


@dataclass(frozen=True, kw_only=True)
class SessionExpired(SessionEvent):
    """The events before this one were dropped, because the session was idle."""


@dataclass(frozen=True, kw_only=True)
class SessionRebuilt(SessionEvent):
    """The conversation began before this session did, and what follows comes from its history."""


_BY_STORED_TYPE: dict[str, type[SessionEvent]] = {
    "message": MessageHeard,
    "edit": MessageEdited,
    "stopped": MessageStopped,
    "text": UntrustedTextRead,
    "known": TextExpected,
    "call": CallEnded,
    "started": WriteStarted,
    "intent-asked": IntentAsked,
    "intent": IntentAnswered,
    "shown": AnswerShown,
    "reported": WorkReported,
    "answer": AnswerJudged,
    "anchor": AnchorAdded,
    "rewound": TurnRewound,
    "lost": EventsLost,
    "failed": RunFailed,
    "recovered": RunRecovered,
    "expired": SessionExpired,
    "rebuilt": SessionRebuilt,
}
_STORED_TYPES = {kind: name for name, kind in _BY_STORED_TYPE.items()}
#: The fields that format 1 of the store knows by another name.
_STORED_NAMES = {"observations": "sightings", "is_retried": "again"}


def to_stored(event: SessionEvent) -> dict[str, Any]:
    stored = {_STORED_NAMES.get(name, name): value for name, value in vars(event).items()}
    return {"type": _STORED_TYPES[type(event)], **stored}


def from_stored(stored: dict[str, Any]) -> SessionEvent:
    # An event of a later claw may have taken trust away, so one that is unknown counts as untrusted text.
    kind = _BY_STORED_TYPE.get(stored["type"], SessionExpired)
    names = {member.name: _STORED_NAMES.get(member.name, member.name) for member in fields(kind)}
    return kind(**{name: stored[key] for name, key in names.items() if key in stored})
