"""Whether the thing that a call acts on is the one that the user asked about. This needs no language."""

import re
from collections import defaultdict
from dataclasses import dataclass, field

from claw_core.language.verbs import VERB_TIERS
from claw_core.supervision.intent import Pointer, Sources, known_nouns
from claw_core.supervision.provenance.fingerprints import fingerprint, stem_fingerprints
from claw_core.supervision.state.records import Entity, Observations

#: Among a result's mentions, it says that there were too many to keep.
TOO_MANY = "*"
_TOKEN = re.compile(r"[A-Za-z0-9][A-Za-z0-9_/-]{0,100}")


def identifiers(text: str) -> list[str]:
    """The tokens that may be ids: those with a digit or a slash."""
    tokens = (token.rstrip("/-").lower() for token in _TOKEN.findall(text))
    return [token for token in tokens if re.search(r"[\d/]", token)]


def id_fingerprint(value: str) -> str:
    return fingerprint(value.strip().lstrip("#").lower())


@dataclass(slots=True)
class _Thing:
    sorts: set[str] = field(default_factory=set)
    words: set[str] = field(default_factory=set)
    #: Whether a result showed it before any text had pointed to it.
    was_listed: bool = False


class Objects:
    def __init__(self) -> None:
        self._things: dict[str, _Thing] = defaultdict(_Thing)
        #: For each word of a title, the sorts of thing that have it.
        self._sorts_by_title: dict[str, set[str]] = defaultdict(set)
        #: Where each id was written in someone's text.
        self._mentions: dict[str, str] = {}

    def add(self, observations: Observations, origin: str, found_by: list[str]) -> None:
        """`found_by` holds the user's own words, if a search for them gave the result."""
        for entity in observations.get("entities", ()):
            self._add_entity(entity, [*entity["title"], *found_by])
        for mention in observations.get("mentions", ()):
            self._mentions.setdefault(mention, origin)

    def note_steered(self, observations: Observations, origin: str) -> None:
        """The things that a result is the first to show were looked up because a passage described them."""
        for entity in observations.get("entities", ()):
            for key in entity["ids"]:
                if key not in self._things:
                    self._mentions.setdefault(key, origin)

    def _add_entity(self, entity: Entity, title: list[str]) -> None:
        for word in title:
            self._sorts_by_title[word].add(entity["sort"])
        for key in entity["ids"]:
            self._things[key].was_listed |= key not in self._mentions
            self._things[key].sorts.add(entity["sort"])
            self._things[key].words.update(title, entity["fields"])

    def objection(self, value: str, sources: Sources) -> str | None:
        """The end of a sentence about an id that the user did not type."""
        key = id_fingerprint(value)
        thing = self._things.get(key)
        if thing and _is_meant(thing, sources):
            return None
        origin = self._mentions.get(key) or (None if thing else self._mentions.get(TOO_MANY))
        if origin:
            return f"is pointed to by text {origin}, and you did not clearly ask about it"
        if (
            thing
            and sources.objects
            and all(self._fits_another(pointer, thing) for pointer in sources.objects)
        ):
            return "does not fit what you asked for, while something else that was read does"
        return None

    def _fits_another(self, pointer: Pointer, thing: _Thing) -> bool:
        # A request for several, such as "the receipts", may fit some of them in other words.
        return not pointer.is_plural and any(
            thing.sorts & self._sorts_by_title.get(word, set()) for word in _clues(pointer)
        )


def _is_meant(thing: _Thing, sources: Sources) -> bool:
    # A word such as "issue" or "open" is in the fields of every item of its sort.
    distinctive = sources.words - VERB_TIERS.keys() - set(known_nouns(frozenset(sources.words)))
    clues = set(stem_fingerprints(distinctive)).union(*map(_clues, sources.objects))
    means_all = any(pointer.is_plural and not _clues(pointer) for pointer in sources.objects)
    return bool(thing.words & clues) or (means_all and thing.was_listed)


def _clues(pointer: Pointer) -> set[str]:
    return set(stem_fingerprints(pointer.author | pointer.topic))
