"""What a session's events add up to."""

from dataclasses import replace
from typing import Any

from claw_core.supervision.audit import Deed
from claw_core.supervision.flow.trust import Trust
from claw_core.tool import Tier


class Memory:
    def __init__(self) -> None:
        self.trust = Trust()
        self.is_empty = True
        #: The ids of the messages, and the marks of the texts and calls, that have been taken in.
        self.known: set[str] = set()
        self.stopped: dict[str, list[str]] = {}
        self.turn = ""
        self.request = ""
        self.source = "user"
        self.risk = Tier.READ_ONLY
        self.status: dict[str, str] = {}
        self.advice: list[str] = []
        self.failed_answers = 0
        #: For each write that finished in this turn, where its claim is.
        self.finished: dict[str, list[str]] = {}
        self._deeds: list[Deed] = []
        self._first_of_turn = 0

    @property
    def deeds(self) -> list[Deed]:
        earlier = [replace(deed, this_turn=False) for deed in self._deeds[: self._first_of_turn]]
        return earlier + self._deeds[self._first_of_turn :]

    def apply(self, event: dict[str, Any]) -> None:
        self.is_empty = False
        self.known.update(event.get("known_as", ()))
        match event["type"]:
            case "message":
                self._hear(event)
            case "stopped":
                self.stopped[event["id"]] = event["reasons"]
            case "text":
                self.trust.see(event["sightings"], event["origin"])
            case "call":
                self._note_call(event)
            case "reported":
                self.trust.reported(event["done"], is_whole=event["is_whole"])
            case "answer":
                self.failed_answers = self.failed_answers + 1 if event["again"] else 0

    def _hear(self, event: dict[str, Any]) -> None:
        if event["speaks_for_user"]:
            self.trust.hear(event["text"])
        elif event.get("sightings"):
            self.trust.see(event["sightings"], "from another agent")
        self.source, self.status = event["source"], event["status"]
        self.turn, self.request, self.risk = event["id"], event["text"], Tier(event["risk"])
        self.advice, self.finished, self.failed_answers = [], {}, 0
        self._first_of_turn = len(self._deeds)

    def _note_call(self, event: dict[str, Any]) -> None:
        tier = Tier(event["tier"])
        self._deeds.append(
            Deed(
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
            self.trust.see(event["sightings"], f"read in step {len(self._deeds)}")
        if event["state"] == "done" and tier > Tier.READ_ONLY:
            self.trust.carried_out(event["tool"], tier)
            if event["claim"]:
                twin, *place = event["claim"]
                self.finished[twin] = place


#: Of a session that knows no conversation. No event is ever applied to it.
NO_MEMORY = Memory()
