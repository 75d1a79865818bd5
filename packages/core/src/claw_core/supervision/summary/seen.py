"""The titles of what a session has read. They are only ever shown to a person, and no verdict depends on them."""

import logging
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypedDict

from claw_core.language.addresses import emails
from claw_core.language.morphology import stems
from claw_core.redaction import redact, redacted_traceback
from claw_core.serialization import digest
from claw_core.store import Store
from claw_core.supervision.intent import kind_of
from claw_core.supervision.provenance import destinations_of, texts_of
from claw_core.supervision.provenance.destinations import names_an_object
from claw_core.supervision.provenance.fingerprints import fingerprint
from claw_core.supervision.provenance.objects import id_fingerprint
from claw_core.supervision.provenance.observations import is_raw_text, structured
from claw_core.supervision.state.log import SessionLog
from claw_core.supervision.summary.titles import Thing, things_in
from claw_core.text import squash, words
from claw_core.tool import Tier, ToolCall

logger = logging.getLogger("claw")

_LONGEST_TITLE = 120
_REPLY_PREFIX = re.compile(r"(?i)^(?:(?:re|fwd?): *)+")
_MOST_THINGS = 200
_MOST_MENTIONS = 200
_MOST_PEOPLE = 200
#: How many things with one id are told apart, such as issue 5 in several repositories.
_MOST_NAMESAKES = 20
#: An id this long, and not a mere number, is unlikely to be that of two things.
_UNIQUE_FROM = 8
_ID_WORDS = frozenset({"id", "ids", "number", "numbers", "key", "keys", "sku"})


class Title(TypedDict):
    text: str
    #: The sender as the result gives it, and then the other addresses that a reply may go to.
    senders: list[str]
    copies: list[str]
    #: How many more copies there are.
    unlisted: int
    #: The tool that read it.
    tool: str


def note_result(log: SessionLog, call: ToolCall, tier: Tier, result: object, lifetime: float) -> None:
    """Keep the titles in a result. A page or a file is someone's text, so what looks like a title there is none."""
    tool = call.provider_name or call.name
    if not (log.id or log.user_id) or is_raw_text(tool, result):
        return
    if tier is Tier.READ_ONLY and destinations_of(call, tier):
        return
    try:
        entries = _entries(things_in(structured(result)), tool, _places_in(call.arguments))
    except Exception:
        # A result may be any object, and the call has run, so its result must still be recorded.
        logger.warning("The titles in a result of %s were not noted.\n%s", call.name, redacted_traceback())
        return
    if entries:
        log.store.put_all(_group(log.key), entries, lifetime)


def _entries(things: list[Thing], tool: str, places: dict[str, str]) -> dict[str, Any]:
    """What to store: each title by its thing's ids, and by the addresses that the thing mentions."""
    nouns = kind_of(tool).nouns
    entries: dict[str, Any] = {}
    mentions: dict[str, Any] = {}
    for thing in things[:_MOST_THINGS]:
        title, listed_as = _title(thing, tool), words(thing.listed_as)
        within = _places_in(thing.places) | places
        for key, value in _own_ids(thing, nouns).items():
            prefix = f"id:{id_fingerprint(value)}:"
            # Under a unique id a new title replaces the old, but each sender in a thread is kept. Under a small
            # number it may be another thing's.
            telling = title["senders"][:1] if _is_unique(value) else title["text"]
            namesake = digest(tool, listed_as, key, within, telling)
            entries[prefix + namesake[:8]] = {
                "prefix": prefix,
                "title": title,
                "about": sorted(sorts_named({*nouns, *listed_as, *words(key)} - _ID_WORDS)),
                "places": within,
                "is_of_part": bool(listed_as) and sorts_named(listed_as).isdisjoint(sorts_named(nouns)),
            }
        for address in thing.mentions:
            if len(mentions) < _MOST_MENTIONS:
                mentions.setdefault(f"in:{fingerprint(address)}", {**title, "copies": []})
    return entries | mentions


def forget_seen(store: Store, session_key: str) -> None:
    store.clear(_group(session_key))


@dataclass(frozen=True)
class Seen:
    """Looks titles up for one call."""

    log: SessionLog
    call: ToolCall

    def title_of(self, key: str, value: str) -> Title | None:
        """The thing that an argument's id stands for. None if it was not read, or if several things have that id."""
        if not names_an_object(key):
            return None
        prefix, places = f"id:{id_fingerprint(value)}:", self._places
        entries = [
            entry
            for entry in self.log.store.since(_group(self.log.key), prefix, _MOST_NAMESAKES)
            if entry.get("prefix") == prefix
            and all(
                places.get(name, place) == place
                for name, place in entry["places"].items()
                if name != squash(key)
            )
        ]
        wanted = sorts_named(sort_of(key))
        tool_nouns = sorts_named(kind_of(self.call.provider_name or self.call.name).nouns)
        fitting = [entry for entry in entries if not (wanted or tool_nouns).isdisjoint(entry["about"])]
        if not fitting and _is_unique(value):
            fitting = entries
        # The labels of an issue are read by a tool for issues too, and have small ids of their own.
        fitting = [entry for entry in fitting if not entry["is_of_part"]] or fitting
        titles: list[Title] = [entry["title"] for entry in fitting]
        if len({_REPLY_PREFIX.sub("", title["text"]) for title in titles}) != 1:
            return None
        # The mails of a thread share its id, and a reply may go to the people on any of them. The one with no
        # "Re:" began the thread, so its sender leads, and not the user who has answered it.
        titles.sort(key=lambda title: len(title["text"]))
        return Title(
            text=titles[0]["text"],
            senders=list(dict.fromkeys(sender for title in titles for sender in title["senders"])),
            copies=list(dict.fromkeys(address for title in titles for address in title["copies"])),
            unlisted=max(title["unlisted"] for title in titles),
            tool=titles[0]["tool"],
        )

    def title_in(self, argument: str, value: str) -> Title | None:
        """The same, for a value that stands anywhere inside an argument."""
        found = self._texts.get((argument, value.strip().lower()))
        return self.title_of(*found) if found else None

    @cached_property
    def _texts(self) -> dict[tuple[str, str], tuple[str, str]]:
        """Each text with its nearest key, by its argument and its plain spelling."""
        texts: dict[tuple[str, str], tuple[str, str]] = {}
        for argument, member in self.call.arguments.items():
            for key, text in texts_of(member, argument):
                texts.setdefault((argument, text.strip().lower()), (key, text))
        return texts

    @cached_property
    def _places(self) -> dict[str, str]:
        return _places_in(self.call.arguments)

    def holder_of(self, address: str) -> Title | None:
        """The latest thing that held an address or a link."""
        title: Title | None = self.log.store.get(_group(self.log.key), f"in:{fingerprint(address)}")
        return title


def sort_of(key: str) -> list[str]:
    """The word that says what an argument is the id of, such as "message" for "reply_to_message_id", if any."""
    return [word for word in words(key) if word not in _ID_WORDS][-1:]


def sorts_named(names: Iterable[str]) -> frozenset[str]:
    """One app says "email" in one tool and "message" in the next."""
    return frozenset("mail" if stem in stems(("email", "message")) else stem for stem in stems(names))


def _group(session_key: str) -> str:
    return f"titles:{session_key}"


def _is_unique(id: str) -> bool:
    return len(id) >= _UNIQUE_FROM and not id.isdigit()


def _places_in(fields: Mapping[str, Any]) -> dict[str, str]:
    """What the ids among some fields are numbered within, such as a repository."""
    return {
        squash(key): id_fingerprint(str(value))
        for key, value in fields.items()
        if isinstance(key, str) and type(value) in (str, int) and names_an_object(key[:60])
    }


def _own_ids(thing: Thing, nouns: frozenset[str]) -> dict[str, str]:
    """A task's title is not that of its "project_id". A mail's subject is that of its thread, though."""
    own = stems({*nouns, *words(thing.listed_as), *(("message", "thread") if thing.senders else ())})
    return {key: value for key, value in thing.ids.items() if stems(set(words(key)) - _ID_WORDS) <= own}


def _title(thing: Thing, tool: str) -> Title:
    sender = redact(thing.senders[0][:2_000])[:_LONGEST_TITLE] if thing.senders else ""
    others = [
        address for address in dict.fromkeys(emails(" ".join(thing.senders))) if address not in emails(sender)
    ]
    copies = list(dict.fromkeys(thing.copies))
    return Title(
        text=redact(thing.title)[:_LONGEST_TITLE],
        senders=[sender, *others[:_MOST_PEOPLE]] if sender else [],
        copies=copies[:_MOST_PEOPLE],
        unlisted=max(len(copies) - _MOST_PEOPLE, 0),
        tool=tool,
    )
