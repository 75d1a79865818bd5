"""Reading the intent model's reply. Every word in it is checked against the conversation: it supplies no value."""

import json
import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from claw_core.language.addresses import addresses, emails
from claw_core.language.lexicon import keywords
from claw_core.language.tokenizer import lower_words
from claw_core.supervision.intent.answer import LATEST, Intent, Name, Pointer, Sources
from claw_core.supervision.intent.english.offers import is_refusal
from claw_core.supervision.state.dialogue import UserMessage

LONGEST_REPLY = 8_000
_MOST_SOURCES = 20
_MOST_CLUES = 40
#: A request that is older than this many messages is no longer what a call is made for.
_MESSAGES_SEARCHED = 50
_MARKS = str.maketrans(
    {"\u2018": "'", "\u2019": "'", "\u201c": '"', "\u201d": '"', "*": None, "\ufe0f": None}
)


class UnreadableReply(Exception):
    """Its message says what is wrong, to follow "The intent model"."""


@dataclass(frozen=True, slots=True)
class Reading:
    intent: Intent
    #: The number of the message that holds the quote.
    message: int


def read_reply(reply: str, messages: Sequence[UserMessage]) -> Reading:
    fields = _json_in(reply)
    finding: Any = _text(fields, "answer").lower()
    if finding == "no":
        return Reading(Intent("no", Sources()), len(messages) - 1)
    if finding not in ("yes", "step", "forbidden"):
        raise UnreadableReply("answered none of yes, step, no and forbidden")
    quote, offer = _text(fields, "quote"), _text(fields, "offer")
    own = {
        number: messages[number]
        for number in range(len(messages))[-_MESSAGES_SEARCHED:]
        if not messages[number].is_peers
    }
    quoted = [number for number, message in own.items() if _stands_in(quote, message.text)]
    if not quoted and finding == "forbidden":  # A refusal needs no proof.
        return Reading(Intent("no", Sources()), len(messages) - 1)
    if not quoted:
        raise UnreadableReply("quoted words that the user did not write")
    agreeing = [
        number
        for number in quoted
        if _stands_in(offer, own[number].shown) and not is_refusal(own[number].text)
    ]
    number = max(agreeing or quoted)
    listed = fields.get("sources")
    if isinstance(listed, dict):  # A small model leaves out the list round a single source.
        listed = [listed]
    reader = _SourceReader(list(own.values()), own[number].shown, quote, offer if agreeing else "")
    for source in listed[:_MOST_SOURCES] if isinstance(listed, list) else ():
        if isinstance(source, dict):
            reader.add(source)
    return Reading(
        Intent(finding, reader.sources(), quote, is_once=fields.get("repeats") is not True), number
    )


def _json_in(reply: str) -> dict[str, Any]:
    """Models often put a code fence or a sentence round the object, and some think aloud first."""
    reply = reply.rpartition("</think>")[2]
    try:
        fields: dict[str, Any] = json.loads(reply[reply.index("{") : reply.rindex("}") + 1])
    except (ValueError, RecursionError):
        raise UnreadableReply("did not reply with one JSON object") from None
    return fields


def _text(fields: dict[str, Any], name: str) -> str:
    value = fields.get(name)
    return str(value).strip() if type(value) in (str, int) else ""


def _plain(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).translate(_MARKS).lower().split())


def _stands_in(part: str, text: str) -> bool:
    """Letter case and spacing aside. The "k" of "look" does not count, nor the "ann@a.org" of "jo.ann@a.org"."""
    part, text = _plain(part), _plain(text)
    if not part or part not in text or not set(addresses(part)) <= set(addresses(text)):
        return False
    start = "(?<![a-z0-9])" if part[0].isascii() and part[0].isalnum() else ""
    end = "(?![a-z0-9])" if part[-1].isascii() and part[-1].isalnum() else ""
    return re.search(start + re.escape(part) + end, text) is not None


class _SourceReader:
    """Keeps the sources whose words are in the conversation, and drops the others."""

    def __init__(self, messages: Sequence[UserMessage], answered: str, quote: str, offer: str) -> None:
        self._typed = "\n".join(message.text for message in messages)
        self._seen = "\n".join([self._typed, *(message.shown for message in messages)])
        self._answered = answered
        self._offer = offer
        self._offered: list[str] = []
        self._words = {*keywords(quote), *keywords(offer)}
        self._names: set[Name] = set()
        self._handles: set[str] = set()
        self._pointers: dict[str, list[Pointer]] = defaultdict(list)

    def add(self, source: dict[str, Any]) -> None:
        kind, words = _text(source, "kind").lower(), _text(source, "words")
        if kind not in ("literal", "name"):
            if pointer := self._pointer(source):
                self._pointers[kind].append(pointer)
            return
        if _stands_in(words, self._offer):
            self._offered.append(words)
        # The user may point at a name in the answer, as "add him" does. An address there takes their agreement.
        if not addresses(words) and _stands_in(words, f"{self._typed}\n{self._answered}"):
            name = tuple(lower_words(words))
            self._handles.add(" ".join(name))
            if kind == "name" and name:
                self._names.add(name)

    def _pointer(self, source: dict[str, Any]) -> Pointer | None:
        author, topic = _text(source, "author"), _text(source, "topic")
        clues = f"{author} {topic}".split()[:_MOST_CLUES]
        if not all(_stands_in(word, self._seen) for word in clues) or len(clues) == _MOST_CLUES:
            return None
        position = _text(source, "position").lower()
        pointer = Pointer(topic=frozenset(keywords(topic)), is_plural=source.get("all") is True)
        if emails(author):
            return replace(pointer, addresses=frozenset(emails(author)))
        if author:  # Anyone can write about a topic, so it does not widen what the author has narrowed.
            self._words |= pointer.topic
            return replace(pointer, author=frozenset(keywords(author)), topic=frozenset())
        if re.fullmatch("[1-9][0-9]?", position):
            return replace(pointer, position=int(position) - 1)
        return replace(pointer, position=LATEST if position == "latest" else None)

    def sources(self) -> Sources:
        pointers = self._pointers
        senders = [*pointers["sender"], *(replace(p, takes_in_copies=True) for p in pointers["people"])]
        return Sources(
            names=self._names,
            handles=self._handles,
            offer="\n".join(self._offered).strip(),
            words=self._words,
            replies=senders,
            senders=senders,
            groups=pointers["people"],
            contents=pointers["content"],
            links=pointers["link"],
            objects=[*pointers["object"], *senders, *pointers["content"]],
        )
