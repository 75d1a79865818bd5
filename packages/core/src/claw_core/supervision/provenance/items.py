"""Which of the mails, messages, events and files that were read a pointer means, and who is on them."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from claw_core.serialization import digest
from claw_core.supervision.intent import LATEST, Pointer
from claw_core.supervision.provenance.fingerprints import are_outdated, fingerprint, stem_fingerprints
from claw_core.supervision.state.records import Item


class Mails:
    """The mails, messages and other items that have a sender."""

    def __init__(self) -> None:
        self._by_id: dict[str, tuple[Item, str]] = {}
        #: Each mail once, however often it was read, and the keys of the mails by a field and a word in it.
        self._mails: dict[str, Item] = {}
        self._index: dict[tuple[str, str], set[str]] = defaultdict(set)
        self._listed: list[Item] = []
        self._listed_in: str | None = None
        #: The list that the user had seen when they spoke.
        self._shown: list[Item] = []
        #: Whether a mail's words were stored with another stemmer. That mail could be the one that any clue means.
        self._has_outdated_words = False

    def start_turn(self) -> None:
        self._shown, self._listed_in = self._listed, None

    def add(self, mail: Item, origin: str) -> None:
        self._has_outdated_words |= are_outdated([*mail["byline"], *mail["title"], *mail["body"]])
        for mail_id in mail["ids"]:
            self._by_id.setdefault(mail_id, (mail, origin))
        key = digest(mail)
        self._mails[key] = mail
        fields = {
            "sender": mail["sender"],
            "byline": mail["byline"],
            "title": mail["title"],
            "body": mail["body"],
        }
        for field, words in fields.items():
            for word in words:
                self._index[field, word].add(key)
        # A later read may have been steered by an earlier one, so only a turn's first stands for "my mail".
        if self._listed_in is None:
            self._listed_in, self._listed = origin, []
        if self._listed_in == origin:
            self._listed.append(mail)

    def _with_any(self, field: str, words: Iterable[str]) -> list[str]:
        return [key for word in words for key in self._index.get((field, word), ())]

    def _fitting(self, pointer: Pointer) -> list[Item]:
        """No fit is better than another, or a mail that is stuffed with words would win."""
        topic = set(stem_fingerprints(pointer.topic))
        in_body = Counter(self._with_any("body", topic))
        keys = {
            *self._with_any("byline", stem_fingerprints(pointer.author)),
            *self._with_any("title", topic),
            *(key for key, count in in_body.items() if count >= min(len(topic), 2)),
        }
        return [self._mails[key] for key in keys]

    def _meant_by(self, pointer: Pointer) -> list[Item]:
        if pointer.addresses:
            addresses = set(map(fingerprint, pointer.addresses))
            mails = [self._mails[key] for key in self._with_any("sender", addresses)]
            return [mail for mail in mails if addresses.issuperset(mail["sender"])]
        mails = self._listed
        if pointer.author or pointer.topic:
            if self._has_outdated_words:
                return []
            # A description may fit the only mail in other words than its own. A name may not.
            mails = self._fitting(pointer) or (
                self._listed if pointer.topic and not pointer.is_plural else []
            )
        elif pointer.position == LATEST:
            mails = [max(mails, key=lambda mail: mail["time"])] if mails else []
        elif pointer.position is not None:
            mails = (self._shown or mails)[pointer.position : pointer.position + 1]
        return mails if pointer.is_plural or _are_one_conversation(mails, pointer) else []

    def reach(self, pointers: Sequence[Pointer], address: str) -> bool:
        """Whether a reply to one of the mails that are meant would go to the address."""
        return any(
            address in mail["sender"] or (pointer.takes_in_copies and address in mail["copies"])
            for pointer in pointers
            for mail in self._meant_by(pointer)
        )

    def hold(self, pointers: Sequence[Pointer], contents: set[str]) -> bool:
        """Whether one of these links or passages stands in a mail that is meant."""
        meant = (mail for pointer in pointers for mail in self._meant_by(pointer))
        return any(not contents.isdisjoint([*mail["links"], *mail.get("passages", ())]) for mail in meant)

    def objection_to_reply(self, pointers: Sequence[Pointer], mail_id: str, shown: str) -> str | None:
        if mail_id not in self._by_id:
            return f"{shown} is not a message that was read or that you named." if self._by_id else None
        mail, origin = self._by_id[mail_id]
        meant = (other for pointer in pointers for other in self._meant_by(pointer))
        if any(set(other["sender"]) == set(mail["sender"]) for other in meant):
            return None
        return f"It replies to {shown}, {origin}, which is not clearly the message that you asked about."

    def others_on(self, mail_id: str) -> set[str] | None:
        """Whom a reply to all would reach besides the sender. None if the mail was not read."""
        if mail_id not in self._by_id:
            return None
        mail, _ = self._by_id[mail_id]
        return {*mail["copies"], *mail["group"]} - set(mail["sender"])


def _are_one_conversation(mails: list[Item], pointer: Pointer) -> bool:
    """Mails from two senders are rivals, unless everyone on them is meant and each sender is on all of them."""
    senders = {frozenset(mail["sender"]) for mail in mails}
    everyone = frozenset().union(*senders)
    is_thread = all(everyone <= {*mail["sender"], *mail["copies"]} for mail in mails)
    return len(senders) == 1 or (pointer.takes_in_copies and is_thread)


class Groups:
    """The people on the events and files that were read."""

    def __init__(self) -> None:
        self._titles_by_member: dict[str, set[frozenset[str]]] = defaultdict(set)
        self._groups: set[frozenset[str]] = set()
        self._groups_by_word: dict[str, set[frozenset[str]]] = defaultdict(set)
        self._has_outdated_titles = False

    def add(self, item: Item) -> None:
        if group := frozenset(item["group"]):
            self._groups.add(group)
            self._has_outdated_titles |= are_outdated(item["title"])
            for word in item["title"]:
                self._groups_by_word[word].add(group)
            for member in group:
                self._titles_by_member[member].add(frozenset(item["title"]))

    def is_on_item_titled(self, words: Iterable[str], address: str) -> bool:
        """Whether the address is on an item whose whole title is among these words."""
        titles = self._titles_by_member.get(address)
        said = set(stem_fingerprints(words)) if titles else set()
        return any(title and title <= said for title in titles or ())

    def reach(self, pointers: Sequence[Pointer], address: str) -> bool:
        return any(address in group for pointer in pointers for group in self._meant_by(pointer))

    def _meant_by(self, pointer: Pointer) -> set[frozenset[str]]:
        clues = stem_fingerprints(word for word in pointer.topic if word.isalpha())
        if clues and self._has_outdated_titles:
            return set()  # The group that the user means may be one whose title cannot be matched.
        fitting = {group for word in clues for group in self._groups_by_word.get(word, ())}
        groups = fitting if clues else self._groups
        return groups if len(groups) == 1 or pointer.is_plural else set()
