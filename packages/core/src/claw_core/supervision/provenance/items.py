"""Which of the mails, messages, events and files that were read a pointer means, and who is on them."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from claw_core.serialization import digest
from claw_core.supervision.intent import LATEST, Pointer
from claw_core.supervision.provenance.fingerprints import are_outdated, fingerprint, stem_fingerprints
from claw_core.supervision.provenance.index import FingerprintIndex, fingerprint_set, word_index
from claw_core.supervision.state.records import Item
from claw_core.supervision.state.rows import Rows


class _Mail(NamedTuple):
    """What is kept of an item, beside its words."""

    sender: list[str]
    copies: list[str]
    group: list[str]
    #: Its links and its passages.
    contents: list[str]
    time: str
    origin: str


@dataclass(slots=True)
class Mails:
    """The mails, messages and other items that have a sender. Each has one number, however often it was read."""

    _mails: Rows = field(default_factory=Rows)
    _by_content: FingerprintIndex = field(default_factory=FingerprintIndex)
    _by_id: FingerprintIndex = field(default_factory=FingerprintIndex)
    _by_sender: FingerprintIndex = field(default_factory=FingerprintIndex)
    _by_byline: FingerprintIndex = field(default_factory=word_index)
    _by_title: FingerprintIndex = field(default_factory=word_index)
    _by_body: FingerprintIndex = field(default_factory=word_index)
    _listed: list[int] = field(default_factory=list)
    _listed_in: str | None = None
    #: The list that the user had seen when they spoke.
    _shown: list[int] = field(default_factory=list)
    #: Whether a mail's words were stored with another stemmer. That mail could be the one that any clue means.
    _has_outdated_words: bool = False

    def start_turn(self) -> None:
        self._shown, self._listed_in = self._listed, None

    def add(self, mail: Item, origin: str) -> None:
        key = digest(mail)
        number = self._by_content.first(key)
        if number is None:
            number = self._add_new(mail, origin)
            self._by_content.add([key], number)
        # A later read may have been steered by an earlier one, so only a turn's first stands for "my mail".
        if self._listed_in is None:
            self._listed_in, self._listed = origin, []
        if self._listed_in == origin:
            self._listed.append(number)

    def _add_new(self, mail: Item, origin: str) -> int:
        self._has_outdated_words |= are_outdated([*mail["byline"], *mail["title"], *mail["body"]])
        contents = [*mail["links"], *mail.get("passages", ())]
        number = self._mails.add(
            _Mail(mail["sender"], mail["copies"], mail["group"], contents, mail["time"], origin)
        )
        self._by_id.add(mail["ids"], number)
        self._by_sender.add(mail["sender"], number)
        self._by_byline.add(mail["byline"], number)
        self._by_title.add(mail["title"], number)
        self._by_body.add(mail["body"], number)
        return number

    def _read(self, numbers: Iterable[int]) -> list[_Mail]:
        return [_Mail(*self._mails[number]) for number in numbers]

    def _with_id(self, mail_id: str) -> _Mail | None:
        number = self._by_id.first(mail_id)
        return None if number is None else _Mail(*self._mails[number])

    def _fitting(self, pointer: Pointer) -> set[int]:
        """No fit is better than another, or a mail that is stuffed with words would win."""
        topic = set(stem_fingerprints(pointer.topic))
        in_body = Counter(number for word in topic for number in self._by_body.numbers(word))
        return {
            *self._by_byline.numbers_of_any(stem_fingerprints(pointer.author)),
            *self._by_title.numbers_of_any(topic),
            *(number for number, count in in_body.items() if count >= min(len(topic), 2)),
        }

    def _meant_by(self, pointer: Pointer) -> list[_Mail]:
        if pointer.addresses:
            addresses = set(map(fingerprint, pointer.addresses))
            mails = self._read(self._by_sender.numbers_of_any(addresses))
            return [mail for mail in mails if addresses.issuperset(mail.sender)]
        if pointer.author or pointer.topic:
            if self._has_outdated_words:
                return []
            # A description may fit the only mail in other words than its own. A name may not.
            otherwise = self._listed if pointer.topic and not pointer.is_plural else []
            mails = self._read(self._fitting(pointer) or otherwise)
        elif pointer.position == LATEST:
            mails = [max(self._read(self._listed), key=lambda mail: mail.time)] if self._listed else []
        elif pointer.position is not None:
            mails = self._read((self._shown or self._listed)[pointer.position : pointer.position + 1])
        else:
            mails = self._read(self._listed)
        return mails if pointer.is_plural or _are_one_conversation(mails, pointer) else []

    def reach(self, pointers: Sequence[Pointer], address: str) -> bool:
        """Whether a reply to one of the mails that are meant would go to the address."""
        return any(
            address in mail.sender or (pointer.takes_in_copies and address in mail.copies)
            for pointer in pointers
            for mail in self._meant_by(pointer)
        )

    def hold(self, pointers: Sequence[Pointer], contents: set[str]) -> bool:
        """Whether one of these links or passages stands in a mail that is meant."""
        meant = (mail for pointer in pointers for mail in self._meant_by(pointer))
        return any(not contents.isdisjoint(mail.contents) for mail in meant)

    def objection_to_reply(self, pointers: Sequence[Pointer], mail_id: str, shown: str) -> str | None:
        mail = self._with_id(mail_id)
        if mail is None:
            return f"{shown} is not a message that was read or that you named." if self._by_id else None
        meant = (other for pointer in pointers for other in self._meant_by(pointer))
        if any(set(other.sender) == set(mail.sender) for other in meant):
            return None
        return f"It replies to {shown}, {mail.origin}, which is not clearly the message that you asked about."

    def others_on(self, mail_id: str) -> set[str] | None:
        """Whom a reply to all would reach besides the sender. None if the mail was not read."""
        mail = self._with_id(mail_id)
        return None if mail is None else {*mail.copies, *mail.group} - set(mail.sender)


def _are_one_conversation(mails: list[_Mail], pointer: Pointer) -> bool:
    """Mails from two senders are rivals, unless everyone on them is meant and each sender is on all of them."""
    senders = {frozenset(mail.sender) for mail in mails}
    everyone = frozenset().union(*senders)
    is_thread = all(everyone <= {*mail.sender, *mail.copies} for mail in mails)
    return len(senders) == 1 or (pointer.takes_in_copies and is_thread)


@dataclass(slots=True)
class Groups:
    """The people on the events and files that were read. Each set of people has one number."""

    _count: int = 0
    _by_content: FingerprintIndex = field(default_factory=FingerprintIndex)
    _by_member: FingerprintIndex = field(default_factory=FingerprintIndex)
    _by_word: FingerprintIndex = field(default_factory=word_index)
    _titles: Rows = field(default_factory=Rows)
    _titles_by_member: FingerprintIndex = field(default_factory=FingerprintIndex)
    #: Each title is kept once for each group, however often it was read.
    _seen: FingerprintIndex = field(default_factory=fingerprint_set)
    _has_outdated_titles: bool = False

    def add(self, item: Item) -> None:
        members, title = sorted(set(item["group"])), item["title"]
        if not members or digest(members, title) in self._seen:
            return
        self._seen.add([digest(members, title)])
        number = self._by_content.first(digest(members))
        if number is None:
            number, self._count = self._count, self._count + 1
            self._by_content.add([digest(members)], number)
            self._by_member.add(members, number)
        self._has_outdated_titles |= are_outdated(title)
        self._by_word.add(title, number)
        self._titles_by_member.add(members, self._titles.add(title))

    def is_on_item_titled(self, words: Iterable[str], address: str) -> bool:
        """Whether the address is on an item whose whole title is among these words."""
        titles = [self._titles[number] for number in self._titles_by_member.numbers(address)]
        said = set(stem_fingerprints(words)) if titles else set()
        return any(title and said.issuperset(title) for title in titles)

    def reach(self, pointers: Sequence[Pointer], address: str) -> bool:
        return any(self._by_member.numbers(address) & self._meant_by(pointer) for pointer in pointers)

    def _meant_by(self, pointer: Pointer) -> set[int]:
        clues = stem_fingerprints(word for word in pointer.topic if word.isalpha())
        if clues and self._has_outdated_titles:
            return set()  # The group that the user means may be one whose title cannot be matched.
        groups = self._by_word.numbers_of_any(clues) if clues else set(range(self._count))
        return groups if len(groups) == 1 or pointer.is_plural else set()
