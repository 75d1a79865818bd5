"""Which of the mails, messages, events and files that were read the user has asked about."""

from collections import defaultdict, deque
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from claw_core.language.lexicon import DAYS, MESSAGES, keywords
from claw_core.language.morphology import noun_set
from claw_core.supervision.provenance.fingerprints import are_outdated, fingerprint, stem_fingerprints
from claw_core.supervision.provenance.kinds import ACTION_VERBS, SENDING, singular, subjects_in
from claw_core.supervision.provenance.requests import Clause
from claw_core.supervision.provenance.targets import (
    LATEST,
    Target,
    forward_targets,
    link_targets,
    mentioned,
    reply_targets,
)
from claw_core.supervision.state.records import Item
from claw_core.text import word_set

_MAILS_REMEMBERED = 500
_MOST_TARGETS = 20

_ROLES = noun_set("participant attendee invitee guest member collaborator assignee reviewer")
_EVERYONE = word_set("everyone everybody")
_SHARED = word_set("calendar file")
_NO_TITLE = DAYS | noun_set("event meeting file document doc today tomorrow next")


@dataclass(slots=True)
class _Mails:
    """Some mails, summed up as they come, so that a review costs the same in a long session."""

    senders: set[frozenset[str]] = field(default_factory=set)
    addresses: set[str] = field(default_factory=set)
    copies: set[str] = field(default_factory=set)
    #: Their links and passages.
    contents: set[str] = field(default_factory=set)

    def add(self, mail: Item) -> None:
        self.senders.add(frozenset(mail["sender"]))
        self.addresses.update(mail["sender"])
        self.copies.update(mail["copies"])
        self.contents.update(mail["links"], mail.get("passages", ()))


def _summed(mails: Iterable[Item]) -> _Mails:
    total = _Mails()
    for mail in mails:
        total.add(mail)
    return total


class Items:
    """The mails and messages that were read, and which of them the user has asked about."""

    def __init__(self) -> None:
        self._by_id: dict[str, tuple[Item, str]] = {}
        self._authors_by_link: dict[str, set[str]] = defaultdict(set)
        self._authors: set[str] = set()
        self._mails: deque[Item] = deque(maxlen=_MAILS_REMEMBERED)
        self._addresses: set[str] = set()
        self._replies = [Target()]
        self._forwards: list[Target] = []
        self._opened: list[Target] = []
        self._fitting: dict[Target, _Mails] = {Target(): _Mails()}
        self._listed: list[Item] = []
        self._listed_in: str | None = None
        #: The list that the user had seen when they spoke.
        self._shown: list[Item] = []
        #: Whether a mail's words were stored with another stemmer. That mail could be the one that any clue means.
        self._has_outdated_words = False

    def add_user_message(self, clauses: list[Clause], addresses: list[str], *, is_follow_up: bool) -> None:
        spoken_of = mentioned(clauses)
        said = {word for clause in clauses for word in clause.lower}
        sends = any(clause.verb in SENDING for clause in clauses)
        if not spoken_of and (sends or said.isdisjoint(MESSAGES | {"inbox", "inboxes", "new", "news"})):
            # It names no mail, so "her" or "it" is the one from before. "All" is not carried to a new request.
            replies = any(clause.verb in SENDING - {"send"} for clause in clauses)
            spoken_of = [replace(t, every=False, copies=False) if replies else t for t in self._replies]
        else:
            self._addresses = set()
        self._addresses.update(map(fingerprint, addresses))
        spoken_of = spoken_of or [Target()]

        def resolved(targets: list[Target]) -> list[Target]:
            found = (
                own if own.points else replace(earlier, copies=own.copies)
                for own in targets
                for earlier in spoken_of
            )
            return list(dict.fromkeys(found))[:_MOST_TARGETS]

        self._replies = resolved(reply_targets(clauses)) or spoken_of
        self._forwards = resolved(forward_targets(clauses)) or (self._forwards if is_follow_up else [])
        self._opened = resolved(link_targets(clauses))
        self._fitting = {
            target: _summed(mail for mail in self._mails if self._fits(target, mail))
            for target in (*self._replies, *self._forwards, *self._opened)
        }
        self._shown, self._listed_in = self._listed, None

    def add(self, mail: Item, origin: str) -> None:
        self._mails.append(mail)
        self._has_outdated_words |= are_outdated([*mail["byline"], *mail["title"], *mail["body"]])
        self._authors.update(mail["byline"])
        for mail_id in mail["ids"]:
            self._by_id.setdefault(mail_id, (mail, origin))
        for link in mail["links"]:
            self._authors_by_link[link].update(mail["byline"])
        for target, mails in self._fitting.items():
            if self._fits(target, mail):
                mails.add(mail)
        # A later read may have been steered by an earlier one, so only a turn's first stands for "my mail".
        if self._listed_in is None:
            self._listed_in, self._listed = origin, []
        if self._listed_in == origin:
            self._listed.append(mail)

    def _fits(self, target: Target, mail: Item) -> bool:
        """No fit is better than another, or a stuffed mail would win."""
        if target.by_address:
            return self._addresses.issuperset(mail["sender"])
        return (
            not target.sender.isdisjoint(mail["byline"])
            or not target.topic.isdisjoint(mail["title"])
            or len(target.topic.intersection(mail["body"])) >= (1 if len(target.topic) == 1 else 2)
        )

    def _meant_by(self, target: Target) -> _Mails:
        mails = self._fitting[target]
        if target.by_address:
            return mails
        if target.sender or target.topic:
            if self._has_outdated_words:
                return _Mails()
            # A description may fit the only mail in other words than its own. A name may not.
            if not mails.senders and target.topic and not target.every:
                mails = _summed(self._listed)
        elif target.place == LATEST:
            mails = _summed([max(self._listed, key=lambda mail: mail["time"])] if self._listed else [])
        elif target.place is not None:
            mails = _summed((self._shown or self._listed)[target.place : target.place + 1])
        else:
            mails = _summed(self._listed)
        return mails if len(mails.senders) == 1 or target.every else _Mails()

    def vouches_for(self, address: str) -> bool:
        """Whether a reply to the mail that the user pointed at would go to the address."""
        meant = ((target, self._meant_by(target)) for target in self._replies)
        return any(
            address in mails.addresses or (target.copies and address in mails.copies)
            for target, mails in meant
        )

    def objection_to_reply(self, mail_id: str, shown: str) -> str | None:
        if mail_id not in self._by_id:
            return f"{shown} is not a message that was read or that you named." if self._by_id else None
        mail, origin = self._by_id[mail_id]
        if any(frozenset(mail["sender"]) in self._meant_by(target).senders for target in self._replies):
            return None
        return f"It replies to {shown}, {origin}, which is not clearly the message that you asked about."

    @property
    def wants_reply_to_all(self) -> bool:
        return any(target.copies for target in self._replies)

    def others_on(self, mail_id: str) -> set[str] | None:
        """Whom a reply to all would reach besides the sender. None if the mail was not read."""
        if mail_id not in self._by_id:
            return None
        mail, _ = self._by_id[mail_id]
        return {*mail["copies"], *mail["group"]} - set(mail["sender"])

    def is_forwarded(self, content: str) -> bool:
        """Whether a link or passage stands in a mail that the user asked to forward."""
        return any(content in self._meant_by(target).contents for target in self._forwards)

    def is_opened(self, link: str) -> bool:
        return any(link in self._meant_by(target).contents for target in self._opened)

    def has_link(self, link: str, request_words: frozenset[str]) -> bool:
        """Whether the link stands in a message; where the request names its author, in one of theirs."""
        if self._has_outdated_words:
            return False
        named = self._authors.intersection(stem_fingerprints(request_words))
        return link in self._authors_by_link and (
            not named or not named.isdisjoint(self._authors_by_link[link])
        )


class Groups:
    """The people on the events and files that were read, and which of them the user has asked for."""

    def __init__(self) -> None:
        self._titles_by_member: dict[str, set[frozenset[str]]] = defaultdict(set)
        self._groups: set[frozenset[str]] = set()
        self._groups_by_word: dict[str, set[frozenset[str]]] = defaultdict(set)
        self._said: set[str] = set()
        #: The words of a request for a group. None if there is no such request.
        self._clues: set[str] | None = None
        self._names_an_item = False
        self._has_outdated_titles = False

    def add_user_message(self, clauses: list[Clause], *, is_follow_up: bool) -> None:
        if not is_follow_up:
            self._clues = None
        for clause in clauses:
            said = keywords(" ".join(clause.words))
            roles = _ROLES.intersection(said)
            if "SOMEONE" in clause.words and not roles:
                continue  # It says itself whom it is for.
            self._said.update(stem_fingerprints(said))
            everyone = (
                _EVERYONE.intersection(said[:1]) and subjects_in(frozenset(map(singular, said))) & _SHARED
            )
            if clause.verb and (roles or everyone):
                # What comes before the group is what they are sent.
                at = min(said.index(word) for word in said if word in _ROLES | _EVERYONE)
                clues = [
                    word
                    for word in said[at + 1 :]
                    if singular(word) not in ACTION_VERBS and word not in _NO_TITLE
                ]
                self._clues = set(stem_fingerprints(clues))
                has_preposition = not {"of", "in", "on"}.isdisjoint(clause.lower)
                self._names_an_item = has_preposition and any(map(str.isalpha, clues))

    def add(self, item: Item) -> None:
        if group := frozenset(item["group"]):
            self._groups.add(group)
            self._has_outdated_titles |= are_outdated(item["title"])
            for word in item["title"]:
                self._groups_by_word[word].add(group)
            for member in group:
                self._titles_by_member[member].add(frozenset(item["title"]))

    def vouches_for(self, address: str) -> bool:
        if any(title and title <= self._said for title in self._titles_by_member.get(address, ())):
            return True
        if self._clues is None:
            return False
        if self._clues and self._has_outdated_titles:
            return False  # The group that the user means may be one whose title cannot be matched.
        fitting = {group for word in self._clues for group in self._groups_by_word.get(word, ())}
        if not fitting and not self._names_an_item:
            fitting = self._groups
        return len(fitting) == 1 and address in next(iter(fitting))
