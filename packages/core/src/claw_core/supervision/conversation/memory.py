"""What a session's events add up to."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from claw_core.serialization import digest
from claw_core.supervision.conversation.turns import ROOT, TurnTree
from claw_core.supervision.provenance.tracker import Provenance
from claw_core.supervision.state.records import CallRecord
from claw_core.tool import Tier

_FORGOTTEN = "in a part of the conversation that claw no longer has"


@dataclass(frozen=True, slots=True)
class StandingMessage:
    """A message on the conversation's present line that has not been edited since."""

    turn: str
    text_key: str


class Memory:
    """The session as one line of its turns sees it. What was read and done on any line counts on all."""

    def __init__(self) -> None:
        self.trust = Provenance()
        self.is_empty = True
        #: False until something is taken in. A session that has only expired is not empty, but knows nothing.
        self.knows_conversation = False
        #: The keys of the texts, results and calls that have been taken in.
        self.known: set[str] = set()
        #: Why each stopped message was stopped, by the digest of its id and its text's key.
        self.stopped: dict[str, list[str]] = {}
        self.turns = TurnTree()
        self.tip = ROOT
        #: By the id of each message.
        self.standing: dict[str, StandingMessage] = {}
        self.turn = ""
        self.request = ""
        self.source = "user"
        self.risk = Tier.READ_ONLY
        self.status: dict[str, str] = {}
        self.advice: list[str] = []
        self.failed_answers = 0
        #: For each write that finished in this turn, where its claim is.
        self.finished: dict[str, list[str]] = {}
        #: The keys of the claims of all writes that ran.
        self.sent: set[str] = set()
        #: The writes that this turn had made when it was last tried again or rewound.
        self.writes_before_retry: list[CallRecord] = []
        self.was_rebuilt = False
        #: Whether claw saw the present turn begin, in place of finding it in a history.
        self.saw_turn_begin = False
        self._deeds: list[CallRecord] = []
        self._first_of_turn = 0
        self._line: set[str] | None = None
        self._revoked: set[str] = set()

    def seen_from(self, tip: str, events: Sequence[dict[str, Any]]) -> "Memory":
        """The same session's events, added up for another tip."""
        memory = Memory()
        memory._line, memory._revoked = set(self.turns.line(tip)), self.turns.revoked_on(tip)
        for event in events:
            memory.apply(event)
        memory._line = None
        return memory

    @property
    def deeds(self) -> list[CallRecord]:
        earlier = [replace(deed, this_turn=False) for deed in self._deeds[: self._first_of_turn]]
        return earlier + self._deeds[self._first_of_turn :]

    @property
    def writes_of_turn(self) -> list[CallRecord]:
        """Those that were carried out, or may have been."""
        return [
            deed
            for deed in self._deeds[self._first_of_turn :]
            if deed.tier > Tier.READ_ONLY and deed.state in ("done", "unconfirmed")
        ]

    def apply(self, event: dict[str, Any]) -> None:
        self.is_empty = False
        self.knows_conversation = self.knows_conversation or event["type"] != "expired"
        self.known.update(event.get("known_as", ()))
        match event["type"]:
            case "message" | "edit":
                self._add_turn(event)
            case "stopped":
                self.stopped[digest(*event["known_as"][:2])] = event["reasons"]
            case "text":
                self.trust.add_untrusted(event["sightings"], event["origin"])
            case "call":
                self._note_call(event)
            case "reported":
                self.trust.reported(event["done"], is_whole=event["is_whole"])
            case "answer":
                self.failed_answers = self.failed_answers + 1 if event["again"] else 0
                if event["again"]:
                    self.writes_before_retry = self.writes_of_turn
            case "rewound":
                self.writes_before_retry = self.writes_of_turn
            case "anchor":
                self.turns.add_anchor(event["anchor"], event["turn"])
            case "expired" | "rebuilt":
                self.trust.add_untrusted({}, _FORGOTTEN)
                self.was_rebuilt = self.was_rebuilt or event["type"] == "rebuilt"

    def _add_turn(self, event: dict[str, Any]) -> None:
        turn = event["id"]
        if turn in self.turns:  # Two workers took in the same message.
            return
        parent = self.turns.add(event)
        if event.get("sightings"):
            self.trust.add_untrusted(event["sightings"], "from another agent")
        if event["type"] == "message":
            self.turns.add_anchor(digest(*event["known_as"][:2]), turn)
        if self._line is not None:
            is_next = turn in self._line
        else:
            # What was heard cannot be unheard, so a turn that revokes another takes a new memory.
            is_next = parent == self.tip and not event.get("revokes")
        if is_next:
            self.tip = turn
            if event["type"] == "message":
                self._start_turn(event, is_revoked=turn in self._revoked)

    def _start_turn(self, event: dict[str, Any], *, is_revoked: bool) -> None:
        text = "" if is_revoked else event["text"]
        if not is_revoked:
            message_id, text_key, *_ = event["known_as"]
            self.standing[message_id] = StandingMessage(event["id"], text_key)
        if event["speaks_for_user"]:
            self.trust.add_user_message(text)
        self.source, self.status = event["source"], event["status"]
        self.turn, self.request, self.risk = event["id"], text, Tier(event["risk"])
        self.advice, self.finished, self.failed_answers = [], {}, 0
        self.writes_before_retry, self.saw_turn_begin = [], not event.get("is_history")
        self._first_of_turn = len(self._deeds)

    def _note_call(self, event: dict[str, Any]) -> None:
        tier = Tier(event["tier"])
        self._deeds.append(
            CallRecord(
                tool=event["tool"],
                description=event["description"],
                arguments=event["arguments"],
                tier=tier,
                state=event["state"],
            )
        )
        self.risk = max(self.risk, tier)
        self.advice += event["advice"]
        if event["sightings"]:
            self.trust.add_untrusted(event["sightings"], f"read in step {len(self._deeds)}")
        if event["claim"] and event["state"] in ("done", "unconfirmed"):
            self.sent.add(event["claim"][-1])
        if event["state"] == "done" and tier > Tier.READ_ONLY:
            self.trust.carried_out(event["tool"], tier)
            if event["claim"]:
                twin, *place = event["claim"]
                self.finished[twin] = place


#: Of a session that knows no conversation. No event is ever applied to it.
NO_MEMORY = Memory()
