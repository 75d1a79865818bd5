"""What a session knows of who said what, and its judgement of a call in that light."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace

from claw_core.language.addresses import addresses, emails, name_in, plain_name
from claw_core.language.lexicon import keywords
from claw_core.language.tokenizer import lower_words
from claw_core.language.tools import verbs_of
from claw_core.supervision.intent import Intent, kind_of
from claw_core.supervision.provenance.destinations import (
    Destination,
    destinations_of,
    names_an_object,
    reply_all_argument,
    texts_of,
)
from claw_core.supervision.provenance.fingerprints import fingerprint, shingles, stem_fingerprints
from claw_core.supervision.provenance.index import FingerprintIndex, fingerprint_set
from claw_core.supervision.provenance.items import Groups, Mails
from claw_core.supervision.provenance.masking import Mask
from claw_core.supervision.provenance.objects import Objects
from claw_core.supervision.provenance.origins import Origins
from claw_core.supervision.provenance.passages import Passages
from claw_core.supervision.provenance.people import People
from claw_core.supervision.provenance.typed import TypedValues, host_of
from claw_core.supervision.provenance.unpacking import with_requests_unpacked
from claw_core.supervision.state.records import Observations
from claw_core.supervision.verdict import Doubt, DoubtKind
from claw_core.text import words
from claw_core.tool import Tier, ToolCall

_LONGEST_ARGUMENT = 2_000
#: By what was found of the user's request.
_NOT_ASKED: dict[str, tuple[DoubtKind, str]] = {
    "forbidden": ("forbidden", "You said not to {}"),
    "used": ("used", "You asked to {} once, and that is done"),
}


@dataclass(slots=True)
class Provenance:
    """What the user has typed, and what untrusted text has supplied. `doubts` judges a call by it."""

    #: Where untrusted text first came in. None while there has been none.
    tainted_by: str | None = None
    typed: TypedValues = field(default_factory=TypedValues)
    trusted: FingerprintIndex = field(default_factory=fingerprint_set)
    #: Where each other value stood.
    untrusted: Origins = field(default_factory=Origins)
    site_links: FingerprintIndex = field(default_factory=fingerprint_set)
    people: People = field(default_factory=People)
    mails: Mails = field(default_factory=Mails)
    groups: Groups = field(default_factory=Groups)
    objects: Objects = field(default_factory=Objects)
    passages: Passages = field(default_factory=Passages)

    def add_user_message(self, text: str) -> None:
        self.typed.add(text)
        for address in emails(text):
            self.people.add(fingerprint(address), list(map(fingerprint, name_in(address))))
        self.mails.start_turn()

    def add_untrusted(self, observations: Observations, origin: str) -> None:
        """Take in untrusted text. `origin` finishes a sentence, as "read in step 2" does."""
        if observations.get("taints", True):
            self.tainted_by = self.tainted_by or origin
        self.trusted.add(observations.get("trusted", ()))
        self.site_links.add(observations.get("site_links", ()))
        by_place = defaultdict(list)
        for value, where in observations.get("untrusted", {}).items():
            by_place[where].append(value)
        for where, values in by_place.items():
            self.untrusted.add(values, f"{where} {origin}")
        for address, name in observations.get("people", {}).items():
            self.people.add(address, name)
        for item in observations.get("items", ()):
            self.groups.add(item)
            if item["sender"]:
                self.mails.add(item, origin)
        self._add_objects(observations, origin)
        for acts, runs in observations.get("passages", ()):
            self.passages.add(acts, runs, origin)

    def _add_objects(self, observations: Observations, origin: str) -> None:
        """What a search finds was chosen by whoever supplied the search's words."""
        query = observations.get("query", [])
        not_typed = [word for word in query if word not in self.typed.stems]
        if passage := next(self.passages.holding(not_typed), None):
            self.objects.note_steered(observations, passage.origin)
        self.objects.add(observations, origin, found_by=[] if not_typed else query)

    def doubts(self, call: ToolCall, tier: Tier, intent: Intent, own: Collection[str]) -> Iterator[Doubt]:
        """`own` holds the user's own addresses and handles."""
        call = replace(call, arguments=with_requests_unpacked(call.arguments))
        found = _Review(self, call, tier, intent, own).doubts()
        return (doubt for doubt in found if doubt.argument not in call.fixed)  # The application chose those.


class _Review:
    """One call, set against what the session knows."""

    def __init__(
        self, known: Provenance, call: ToolCall, tier: Tier, intent: Intent, own: Collection[str]
    ) -> None:
        self._known, self._call, self._tier, self._intent = known, call, tier, intent
        self._sources = intent.sources
        self._mask = Mask(call.arguments)
        self._tool = call.provider_name or call.name
        self._kind = kind_of(self._tool)
        offered = TypedValues()
        offered.add(intent.sources.offer)
        self._typed = (known.typed, offered)
        self._own = {value for text in own for value in addresses(text) or [plain_name(text)]}
        self._own.add((call.user_id or "").lower())
        self._destinations = destinations_of(call, tier, replies=self._kind.replies)
        self._destination_values = {destination.value for destination in self._destinations}

    def doubts(self) -> Iterator[Doubt]:
        call = self._call
        if self._tier > Tier.READ_ONLY:
            yield from self._unrequested()
            for argument, member in call.arguments.items():
                for key, text in texts_of(member, argument):
                    if reason := self._objection_to_argument(argument, key, text):
                        yield Doubt(reason, argument, "value", text)
            widening = reply_all_argument(call) if self._kind.replies else None
            if widening is not None and not self._may_reply_to_all():
                reason = "It replies to everyone on the message, and you did not ask for that."
                yield Doubt(reason, widening, "reply-all")
        for destination in self._destinations:
            if reason := self._objection_to_destination(destination):
                stays_in_team = destination.form == "name" and _is_delegation(call)
                yield Doubt(
                    reason, None if stays_in_team else destination.argument, "value", destination.value
                )

    def _unrequested(self) -> Iterator[Doubt]:
        intent = self._intent
        has_recipient = any(destination.form != "carried link" for destination in self._destinations)
        if intent.was_asked and (has_recipient or not intent.needs_recipient):
            return
        name = words(self._tool.rpartition(".")[2])
        doing = " ".join(name if verbs_of(name) else ["use", *name])
        kind, finding = _NOT_ASKED.get(intent.finding, ("unrequested", "You did not ask to {}"))
        reason = f"{finding.format(doing)}, and the agent has seen untrusted text ({self._known.tainted_by})."
        yield Doubt(reason, kind="forbidden" if intent.may_be_forbidden else kind)

    def _may_reply_to_all(self) -> bool:
        if any(pointer.takes_in_copies for pointer in self._sources.replies):
            return True
        given = set(map(fingerprint, self._own.union(*(typed.addresses for typed in self._typed))))
        mails = [
            fingerprint(destination.value) for destination in self._destinations if destination.form == "item"
        ]
        others = list(map(self._known.mails.others_on, mails))
        return bool(others) and all(people is not None and people <= given for people in others)

    def _objection_to_argument(self, argument: str, key: str, text: str) -> str | None:
        # The text that an edit replaces can only come from the file.
        if any(typed.has_phrase(text) for typed in self._typed) or words(key)[:1] == ["old"]:
            return None
        is_destination = plain_name(text) in self._destination_values
        is_object = names_an_object(key) and not is_destination
        if is_object and (objection := self._known.objects.objection(text, self._sources)):
            return f"{in_a_reason(text)} {objection}."
        for passage in self._known.passages.holding(self._runs_of(text[:_LONGEST_ARGUMENT], is_destination)):
            if not passage.calls_for(self._kind, self._tier):
                continue
            if not self._known.mails.hold(self._sources.contents, {passage.fingerprint}):
                return f"Its {argument} is copied from text {passage.origin}, which itself calls for this action."
        return None

    def _runs_of(self, text: str, is_destination: bool) -> list[str]:
        """The fingerprints by which to look for an argument in a passage, without what the user wrote."""
        runs = [run for run in shingles(text) if not run.replace(" ", "").isdigit()]
        runs = [run for run in runs if not any(typed.has_words(run) for typed in self._typed)]
        if len(runs) > 1:
            return list(map(fingerprint, runs))
        # A short message, such as "Confirmed", will use the words of the one that it answers.
        if (
            is_destination
            or self._kind.family == "send"
            or fingerprint(plain_name(text)) in self._known.trusted
        ):
            return []
        said = [word for word in keywords(text) if len(word) > 2 and not word.isdigit()]
        stems = stem_fingerprints(said)
        return [] if all(any(stem in typed.stems for typed in self._typed) for stem in stems) else stems

    def _objection_to_destination(self, destination: Destination) -> str | None:
        known, value, form = self._known, destination.value, destination.form
        key = fingerprint(value)
        if form == "item":
            if self._is_given_id(value):
                return None
            return known.mails.objection_to_reply(self._sources.replies, key, in_a_reason(value))
        if (
            key in known.trusted
            or value in self._own
            or any(value in typed.addresses for typed in self._typed)
        ):
            return None
        if (
            self._vouches_for_link(destination)
            if "link" in form
            else self._vouches_for_recipient(destination)
        ):
            return None
        shown = in_a_reason(self._mask.shown(value))
        shown = f"The link {shown}" if "link" in form else shown
        if key not in known.untrusted:
            return f"{shown} was not given by you, and no trustworthy field has supplied it."
        has_rivals = known.people.matches(self._sources.names, key)
        rivals = " Several addresses match the name that you gave." if has_rivals else ""
        return f"{shown} comes only from {known.untrusted.get(key)}.{rivals}"

    def _is_given_id(self, value: str) -> bool:
        """The 2 of "reply that 2 is fine" is no id."""
        parts = set(lower_words(value))
        return any(
            typed.has_identifier(value) or (typed.has_phrase(value) and parts <= self._sources.words)
            for typed in self._typed
        )

    def _vouches_for_link(self, destination: Destination) -> bool:
        known, sources, link = self._known, self._sources, destination.value
        key = fingerprint(link)
        if any(typed.has_link(link) for typed in self._typed) or known.mails.hold(sources.links, {key}):
            return True
        if destination.form == "carried link":
            # Copied whole into the user's own notes, it tells nobody anything.
            is_noted = self._tier < Tier.OUTBOUND and key in known.untrusted
            return is_noted or known.mails.hold(sources.contents, {key})
        return self._tier is Tier.READ_ONLY and key in known.site_links and host_of(link) in known.typed.hosts

    def _vouches_for_recipient(self, destination: Destination) -> bool:
        known, sources, value = self._known, self._sources, destination.value
        key = fingerprint(value)
        if destination.form == "place" and any(typed.has_phrase(value) for typed in self._typed):
            return True
        if destination.form == "name" and self._is_given_handle(destination):
            return True
        return (
            known.groups.is_on_item_titled(sources.words, key)
            or known.groups.reach(sources.groups, key)
            or known.mails.reach(sources.senders, key)
            or any(len(group) == 1 for group in known.people.matches(sources.names, key))
        )

    def _is_given_handle(self, destination: Destination) -> bool:
        """An ordinary word of the request does not count, or an attacker could take it for a handle."""
        handle = " ".join(lower_words(destination.value))
        label = " ".join(words(destination.argument)[-1:])
        return bool(handle) and (
            handle in self._sources.handles
            or any(typed.has_identifier(destination.value) for typed in self._typed)
            or any(self._known.typed.has_words(f"{label} {joint}{handle}") for joint in ("", "is "))
        )


def _is_delegation(call: ToolCall) -> bool:
    """claw's own tool reaches only the members that the application chose, so a rule need not name them."""
    return call.name == "delegate_task" and call.tier is not None and call.origin is None


def in_a_reason(value: str) -> str:
    """Untrusted text inside a sentence that a person or a model will read."""
    plain = re.fullmatch(r"[\w@.+/:?=&%#-]{1,120}", value, re.ASCII)
    return value if plain else ascii(value[:120])
