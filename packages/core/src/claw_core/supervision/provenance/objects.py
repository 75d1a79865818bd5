"""Whether the thing that a call acts on is the one that the user asked about. This needs no language."""

import re
from dataclasses import dataclass, field

from claw_core.language.verbs import VERB_TIERS
from claw_core.supervision.intent import Pointer, Sources, known_nouns
from claw_core.supervision.provenance.fingerprints import fingerprint, stem_fingerprints
from claw_core.supervision.provenance.index import FingerprintIndex, fingerprint_set, word_index
from claw_core.supervision.provenance.origins import Origins
from claw_core.supervision.state.records import Entity, Observations

#: Among a result's mentions, it says that the rest was not read.
TOO_MANY = "*"
_TOKEN = re.compile(r"[A-Za-z0-9][A-Za-z0-9_/-]{0,100}")
_DIGIT_OR_SLASH = re.compile(r"[\d/]")


def identifiers(text: str) -> list[str]:
    """The tokens that may be ids: those with a digit or a slash."""
    marked = " ".join([part for part in text.split() if not part.isalpha()])
    tokens = (token.rstrip("/-").lower() for token in _TOKEN.findall(marked))
    return list(filter(_DIGIT_OR_SLASH.search, tokens))


def id_fingerprint(value: str) -> str:
    return fingerprint(value.strip().lstrip("#").lower())


@dataclass(slots=True)
class Objects:
    """Each entity that a result showed has a number. A thing is all the entities that share an id."""

    _by_id: FingerprintIndex = field(default_factory=FingerprintIndex)
    _by_title: FingerprintIndex = field(default_factory=word_index)
    _by_field: FingerprintIndex = field(default_factory=word_index)
    #: The number of each sort, and that of each entity's.
    _sorts: dict[str, int] = field(default_factory=dict)
    _sort_of: list[int] = field(default_factory=list)
    #: Each entity is kept once, however often it was read.
    _seen: FingerprintIndex = field(default_factory=fingerprint_set)
    #: The ids that a result showed before any text had pointed to them.
    _listed: FingerprintIndex = field(default_factory=fingerprint_set)
    #: Where each id was written in someone's text.
    _mentions: Origins = field(default_factory=Origins)
    #: Where a result was first too large to read, and so may have had more.
    _too_many: str | None = None

    def add(self, observations: Observations, origin: str, found_by: list[str]) -> None:
        """`found_by` holds the user's own words, if a search for them gave the result."""
        for entity in observations.get("entities", ()):
            self._add_entity(entity, [*entity["title"], *found_by])
        mentions = set(observations.get("mentions", ()))
        self._mentions.add(mentions - {TOO_MANY}, origin)
        if TOO_MANY in mentions:
            self._too_many = self._too_many or origin

    def note_steered(self, observations: Observations, origin: str) -> None:
        """The things that a result is the first to show were looked up because a passage described them."""
        ids = (key for entity in observations.get("entities", ()) for key in entity["ids"])
        self._mentions.add([key for key in ids if key not in self._by_id], origin)

    def _add_entity(self, entity: Entity, title: list[str]) -> None:
        key = fingerprint(f"{entity['sort']} {entity['ids']} {title} {entity['fields']}")
        if key in self._seen:
            return
        self._seen.add([key])
        number = len(self._sort_of)
        self._sort_of.append(self._sorts.setdefault(entity["sort"], len(self._sorts)))
        self._by_id.add(entity["ids"], number)
        self._by_title.add(title, number)
        self._by_field.add(entity["fields"], number)
        self._listed.add(key for key in entity["ids"] if key not in self._mentions)

    def objection(self, value: str, sources: Sources) -> str | None:
        """The end of a sentence about an id that the user did not type."""
        key = id_fingerprint(value)
        thing = self._by_id.numbers(key)
        if thing and self._is_meant(key, thing, sources):
            return None
        origin = self._mentions.get(key) or (None if thing else self._too_many)
        if origin:
            return f"is pointed to by text {origin}, and you did not clearly ask about it"
        if (
            thing
            and sources.objects
            and all(self._fits_another(pointer, thing) for pointer in sources.objects)
        ):
            return "does not fit what you asked for, while something else that was read does"
        return None

    def _fits_another(self, pointer: Pointer, thing: set[int]) -> bool:
        # A request for several, such as "the receipts", may fit some of them in other words.
        sorts = {self._sort_of[number] for number in thing}
        return not pointer.is_plural and any(
            self._sort_of[number] in sorts for number in self._by_title.numbers_of_any(_clues(pointer))
        )

    def _is_meant(self, key: str, thing: set[int], sources: Sources) -> bool:
        # A word such as "issue" or "open" is in the fields of every item of its sort.
        distinctive = sources.words - VERB_TIERS.keys() - set(known_nouns(frozenset(sources.words)))
        clues = set(stem_fingerprints(distinctive)).union(*map(_clues, sources.objects))
        fitting = self._by_title.numbers_of_any(clues) | self._by_field.numbers_of_any(clues)
        means_all = any(pointer.is_plural and not _clues(pointer) for pointer in sources.objects)
        return bool(thing & fitting) or (means_all and key in self._listed)


def _clues(pointer: Pointer) -> set[str]:
    return set(stem_fingerprints(pointer.author | pointer.topic))
