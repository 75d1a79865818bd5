"""A session's messages as a tree.

A conversation can be forked, rewound and edited, so the message that came last is not always the one that a run
continues. Each message is a turn under the one that it followed. A run has a *tip*, and only the turns on the way
from the root to that tip give it authority.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from claw_core.supervision.state.events import TurnEvent

#: The tip of a conversation in which nothing has been said.
ROOT = ""


@dataclass(frozen=True, slots=True)
class _Node:
    parent: str
    #: Its place in the order in which the turns were added.
    number: int
    #: The earlier turns whose messages it edits, and so takes back.
    revokes: Sequence[str]


@dataclass(slots=True)
class TurnTree:
    #: The turn that was added last.
    latest: str = ROOT
    #: The turn to which each anchor belongs. An anchor is the key of a message that has a lasting id.
    anchors: dict[str, str] = field(default_factory=dict)
    #: The latest anchor that each turn has added after its own message.
    last_anchor: dict[str, str] = field(default_factory=dict)
    _turns: dict[str, _Node] = field(default_factory=dict)
    _with_text: dict[str, list[str]] = field(default_factory=dict)
    #: By the text's key and then the parent.
    _child_with_text: dict[str, str] = field(default_factory=dict)

    def __contains__(self, turn: object) -> bool:
        return turn == ROOT or turn in self._turns

    def add(self, event: TurnEvent) -> str:
        """Add a turn, and give its parent."""
        turn = event.id
        parent = self.latest if event.parent is None else event.parent
        if parent not in self:
            parent = ROOT
        self._turns[turn] = _Node(parent, len(self._turns), event.revokes)
        self.latest = turn
        for text_key in event.known_as[1:]:
            self._with_text.setdefault(text_key, []).append(turn)
            self._child_with_text[text_key + parent] = turn
        return parent

    def add_anchor(self, anchor: str, turn: str) -> None:
        if turn in self and anchor not in self.anchors:
            self.anchors[anchor] = turn

    def line(self, tip: str) -> Iterator[str]:
        """The turns from a tip back to the root."""
        while tip != ROOT:
            yield tip
            tip = self._turns[tip].parent

    def revoked_on(self, tip: str) -> set[str]:
        return {revoked for turn in self.line(tip) for revoked in self._turns[turn].revokes}

    def newest(self, turns: Sequence[str]) -> str:
        return max(turns, key=lambda turn: -1 if turn == ROOT else self._turns[turn].number)

    def parent(self, turn: str) -> str:
        return self._turns[turn].parent

    def has_text(self, text_key: str) -> bool:
        return text_key in self._with_text

    def child_with_text(self, parent: str, text_key: str) -> str | None:
        """The latest, if there are several."""
        return self._child_with_text.get(text_key + parent)

    def following(self, tips: Sequence[str], text_key: str) -> list[str]:
        """The turns with this text that come right after one of the tips, or else further down.

        The turns in between are those that the history has trimmed or summarised.
        """
        children = [child for tip in tips if (child := self.child_with_text(tip, text_key))]
        if children:
            return children
        candidates = self._with_text.get(text_key, [])
        if ROOT in tips:
            return list(candidates)
        above = set(tips)
        return [turn for turn in candidates if not above.isdisjoint(self.line(self.parent(turn)))]

    def common_ancestor(self, tips: Sequence[str]) -> str:
        """The last turn that is on the line of every tip."""
        first, *others = tips
        line = list(self.line(first))
        for tip in others:
            shared = set(self.line(tip))
            line = [turn for turn in line if turn in shared]
        return line[0] if line else ROOT
