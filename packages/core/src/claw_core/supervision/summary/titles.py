"""Finding in a result what a person knows each thing by: its subject, title or name, and its sender."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from claw_core.language.addresses import addresses, emails
from claw_core.supervision.provenance.destinations import names_an_object
from claw_core.supervision.provenance.observations import COPY_KEYS, MOST_CHARACTERS, SENDER_KEYS, key_words
from claw_core.text import words

_MOST_VALUES = 5_000
_DEEPEST = 10
_LONGEST_FIELD = 2_000
_LONGEST_ID = 200
#: The fields that may give a title, the best first. A chat message has only its text.
_TITLE_FIELDS = ("subject", "title", "name", "filename", "summary", "text")
_OWN_NAMES = ("display", "full", "real", "file")


@dataclass(slots=True)
class Thing:
    """A mail, a file, an issue or anything else with a title."""

    #: The words of the field that lists it, such as "emails".
    listed_as: str
    title: str = ""
    senders: list[str] = field(default_factory=list)
    #: Whom a reply to all would reach too.
    copies: list[str] = field(default_factory=list)
    #: By the name of each field.
    ids: dict[str, str] = field(default_factory=dict)
    #: What it says that its ids are numbered within, such as its repository.
    places: dict[str, str] = field(default_factory=dict)
    #: The addresses and links that its fields hold.
    mentions: list[str] = field(default_factory=list)


def things_in(result: object) -> list[Thing]:
    """Past its bounds it reads no more, and a summary then shows the bare id."""
    reader = _ThingReader()
    reader.read(result, "", None, 0)
    return reader.things


class _ThingReader:
    def __init__(self) -> None:
        self.things: list[Thing] = []
        self._values = self._characters = 0

    def read(self, value: Any, key: str, thing: Thing | None, depth: int) -> None:
        self._values += 1
        if self._values > _MOST_VALUES or self._characters > MOST_CHARACTERS or depth > _DEEPEST:
            return
        if isinstance(value, str):
            self._characters += len(value)
            if thing:
                thing.mentions += addresses(value[:MOST_CHARACTERS])
        elif isinstance(value, Mapping):
            if found := _thing(value, key):
                self.things.append(found)
            for name, member in value.items():
                self.read(member, str(name), found or thing, depth + 1)
        elif isinstance(value, list | tuple):
            for member in value[:_MOST_VALUES]:
                self.read(member, key, thing, depth + 1)
        elif hasattr(value, "model_dump"):
            self.read(value.model_dump(), key, thing, depth + 1)
        elif hasattr(value, "__dataclass_fields__"):
            self.read(
                {name: getattr(value, name) for name in value.__dataclass_fields__}, key, thing, depth + 1
            )


def _thing(members: Mapping[Any, Any], listed_as: str) -> Thing | None:
    if members.keys() == {"name", "value"}:  # A mail's header, which is read with its mail.
        return None
    thing, best = Thing(listed_as[:60]), len(_TITLE_FIELDS)
    for name, value in (*members.items(), *_headers(members)):
        key = str(name)[:60]
        meaning = key_words(key)
        if type(value) in (str, int) and names_an_object(key):
            (thing.ids if _is_id(key) else thing.places)[key] = str(value)[:_LONGEST_ID]
        elif meaning & SENDER_KEYS:
            thing.senders += _people(value)
        elif meaning & COPY_KEYS:
            thing.copies += emails(" ".join(_people(value)))
        elif isinstance(value, str) and value.strip() and (rank := _title_rank(meaning)) < best:
            thing.title, best = value[:_LONGEST_FIELD], rank
    return thing if thing.title or thing.senders else None


def _is_id(key: str) -> bool:
    """The owner and the repository of an issue are places, and the issue's title is not theirs."""
    return words(key)[-1] in ("id", "number", "key", "sku")


def _title_rank(meaning: frozenset[str]) -> int:
    """A field such as "owner_name" names something else."""
    own = meaning.difference(_OWN_NAMES)
    return next((rank for rank, name in enumerate(_TITLE_FIELDS) if own == {name}), len(_TITLE_FIELDS))


def _headers(members: Mapping[Any, Any]) -> list[tuple[Any, Any]]:
    payload = members.get("payload")
    headers = payload.get("headers") if isinstance(payload, Mapping) else None
    if not isinstance(headers, list):
        return []
    pairs = ((header.get("name"), header.get("value")) for header in headers if isinstance(header, Mapping))
    return [pair for pair in pairs if str(pair[0]).lower() in ("subject", "from", "reply-to", "to", "cc")]


def _people(value: Any, depth: int = 0) -> list[str]:
    if isinstance(value, str):
        return [value] if value.strip() else []
    if isinstance(value, Mapping) and depth < 3:
        telling = {"name", "email", "address", "login", "username"}
        fields = [member for key, member in value.items() if key_words(str(key)[:60]) & telling]
        person = " ".join(part for member in fields for part in _people(member, depth + 1))
        return [person] if person else []
    if isinstance(value, list | tuple) and depth < 3:
        return [person for member in value[:_MOST_VALUES] for person in _people(member, depth + 1)]
    return []
