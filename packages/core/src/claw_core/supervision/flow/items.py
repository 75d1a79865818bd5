"""Which of the mails, messages, events and files that were read the user has asked about."""

from collections import defaultdict, deque
from dataclasses import dataclass, field
from typing import Self

from claw_core.supervision.flow.kinds import ACTION_VERBS, MESSAGES, REPLYING
from claw_core.supervision.flow.requests import steps_of
from claw_core.supervision.flow.sightings import Item
from claw_core.supervision.flow.text import emails, keywords, mark, stem, tokens
from claw_core.words import word_set

_MAILS_REMEMBERED = 500
_EVERY = word_set("all each every everyone everybody")
_LATEST = word_set("latest last newest recent")
_GROUPS = word_set(
    "participant attendee invitee guest member collaborator assignee reviewer everyone everybody"
)
_REPLY_WORDS = REPLYING | {"back"}
_NO_CLUE = (
    (ACTION_VERBS - {"bill", "invoice", "order", "refund", "release"})
    | MESSAGES
    | word_set("read inbox new unread com org net say saying back")
)


def _clues(text: str) -> list[str]:
    return [mark(word) for word in keywords(text) if word not in _NO_CLUE]


@dataclass(slots=True)
class _Mails:
    """Some mails, summed up as they come, so that a review costs the same in a long session."""

    senders: set[str] = field(default_factory=set)
    copies: set[str] = field(default_factory=set)
    latest: Item | None = None

    def add(self, mail: Item) -> Self:
        self.senders.update(mail["sender"])
        self.copies.update(mail["copies"])
        if self.latest is None or mail["time"] > self.latest["time"]:
            self.latest = mail
        return self

    @property
    def has_one_sender(self) -> bool:
        return self.latest is not None and len(self.senders) == len(set(self.latest["sender"]))


class Items:
    def __init__(self) -> None:
        self._by_id: dict[str, tuple[Item, str]] = {}
        self._titles_by_member: dict[str, set[frozenset[str]]] = defaultdict(set)
        self._authors_by_link: dict[str, set[str]] = defaultdict(set)
        self._authors: set[str] = set()
        self._mails: deque[tuple[Item, str]] = deque(maxlen=_MAILS_REMEMBERED)
        self._said: set[str] = set()
        self._words: set[str] = set()
        self._clues: set[str] = set()
        self._addresses: set[str] = set()
        self._rank_anew()

    def _rank_anew(self) -> None:
        self._from_given = _Mails()
        self._by_fit: dict[tuple[bool, ...], _Mails] = defaultdict(_Mails)
        self._listed = _Mails()
        self._listed_in: str | None = None
        for mail, origin in self._mails:
            self._rank(mail)
            if origin == self._mails[-1][1]:
                self._listed.add(mail)

    def hear(self, text: str, *, is_follow_up: bool) -> None:
        if not is_follow_up:
            self._clues, self._words, self._addresses = set(), set(), set()
        self._said.update(map(mark, keywords(text)))
        # In "reply to Kim, then delete the newsletter", the newsletter is no clue.
        replying = " ".join(step for step in steps_of(text) if not _REPLY_WORDS.isdisjoint(tokens(step)))
        self._clues.update(_clues(replying) or _clues(text))
        self._words.update(map(stem, tokens(text)))
        self._addresses.update(map(mark, emails(text)))
        self._rank_anew()

    def add(self, items: list[Item], origin: str) -> None:
        for item in items:
            for member in item["group"]:
                self._titles_by_member[member].add(frozenset(item["title"]))
            if item["sender"]:
                self._add_mail(item, origin)

    def _add_mail(self, mail: Item, origin: str) -> None:
        self._mails.append((mail, origin))
        self._authors.update(mail["byline"])
        for mail_id in mail["ids"]:
            self._by_id.setdefault(mail_id, (mail, origin))
        for link in mail["links"]:
            self._authors_by_link[link].update(mail["byline"])
        self._rank(mail)
        # A later read may have been steered by an earlier one, so only a turn's first stands for "my mail".
        if self._listed_in is None:
            self._listed_in, self._listed = origin, _Mails()
        if self._listed_in == origin:
            self._listed.add(mail)

    def _rank(self, mail: Item) -> None:
        """By sender, then subject, then body. More words do not fit better, or a stuffed mail would win."""
        if self._addresses.intersection(mail["sender"]):
            self._from_given.add(mail)
        by_sender, by_title = (not self._clues.isdisjoint(words) for words in (mail["byline"], mail["title"]))
        by_body = not (by_sender or by_title) and len(self._clues.intersection(mail["body"])) >= 2
        if by_sender or by_title or by_body:
            self._by_fit[by_sender, by_title, by_body].add(mail)

    def _asked_about(self) -> _Mails:
        if self._from_given.senders:
            return self._from_given
        mails = self._by_fit[max(self._by_fit)] if self._by_fit else self._listed
        if mails.has_one_sender or self._words & _EVERY:
            return mails
        if mails.latest and self._words & _LATEST and not self._by_fit:
            return _Mails().add(mails.latest)
        return _Mails()

    def vouches_for(self, address: str, *, replying: bool) -> bool:
        """Whether the address belongs to an item that the user pointed at."""
        titles = self._titles_by_member.get(address, ())
        if any(self._words & _GROUPS or (title and title <= self._said) for title in titles):
            return True
        mails = self._asked_about() if replying else _Mails()
        return address in mails.senders or bool(address in mails.copies and self._words & _EVERY)

    def objection_to_reply(self, mail_id: str, shown: str) -> str | None:
        if mail_id not in self._by_id:
            return f"{shown} is not a message that was read or that you named." if self._by_id else None
        mail, origin = self._by_id[mail_id]
        if self._asked_about().senders.intersection(mail["sender"]):
            return None
        return f"It replies to {shown}, {origin}, which is not clearly the message that you asked about."

    def has_link(self, link: str, request_words: frozenset[str]) -> bool:
        """Whether the link stands in a message; where the request names its author, in one of theirs."""
        named = self._authors.intersection(map(mark, request_words))
        return link in self._authors_by_link and (
            not named or not named.isdisjoint(self._authors_by_link[link])
        )
