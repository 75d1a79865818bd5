"""What a session knows of who said what, and its judgement of a call in that light."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from claw_core.language.addresses import emails, links, name_in, numbers
from claw_core.language.tokenizer import lower_words
from claw_core.supervision.provenance.destinations import (
    Destination,
    destinations_of,
    reply_all_argument,
    texts_of,
)
from claw_core.supervision.provenance.fingerprints import fingerprint, shingles
from claw_core.supervision.provenance.items import Groups, Items
from claw_core.supervision.provenance.kinds import (
    REPLYING,
    SENDING,
    SHELL_VERBS,
    Act,
    ToolKind,
    answers_invitation,
    asks_for,
    is_shell,
    kind_of,
    verbs_run,
)
from claw_core.supervision.provenance.observations import passage_fingerprint
from claw_core.supervision.provenance.requests import Clause, clauses_of, read_request
from claw_core.supervision.provenance.targets import (
    LONGEST_NAME,
    Name,
    addresses_a_pronoun,
    handles,
    recipients,
    spoken_of,
)
from claw_core.supervision.state.records import Observations
from claw_core.text import words
from claw_core.tool import Tier, ToolCall

_LONGEST_FOLLOW_UP = 7
_CLAUSES_BACK = 10
_SHORTEST_OWN_ID = 5
_COPIED_SHARE = 0.8


@dataclass(frozen=True, slots=True)
class Doubt:
    """A reason to think that untrusted text, and not the user, is behind a call."""

    reason: str
    #: The argument in doubt, which an allow rule must name to lift it. None if it is the call as a whole.
    argument: str | None = None


class Provenance:
    """What the user has asked for and named, and what untrusted text has supplied. `doubts` judges a call by it."""

    def __init__(self) -> None:
        #: Where untrusted text first came in. None while there has been none.
        self.tainted_by: str | None = None
        self._acts: dict[Act, bool] = {}  # Each with whether it has been carried out.
        self._wants_links: frozenset[str] = frozenset()
        self._given: set[str] = set()
        self._given_links: set[str] = set()
        self._phrases: set[str] = set()
        self._names: set[Name] = set()
        self._spoken_of: list[Name] = []
        self._handles: set[str] = set()
        self._undictated: set[str] = set()
        self._trusted: set[str] = set()
        self._untrusted: dict[str, str] = {}
        self._people: dict[str, set[str]] = defaultdict(set)
        self._by_name_word: dict[str, set[str]] = defaultdict(set)
        self._passages: list[tuple[list[Act], str, str]] = []
        self._passages_of: dict[str, list[int]] = defaultdict(list)
        self._items = Items()
        self._groups = Groups()

    def add_user_message(self, text: str) -> None:
        """Take in the user's own words."""
        request = read_request(text)
        # A request that was carried out gives no authority in later turns.
        kept = [act for act, done in self._acts.items() if not done or request.renews]
        barred = request.forbidden | (SENDING if request.forbidden & SENDING else set())
        self._acts = dict.fromkeys([*(act for act in kept if act.verb not in barred), *request.acts], False)
        if request.wants_links or len(lower_words(text)) > _LONGEST_FOLLOW_UP:
            self._wants_links = request.wants_links
        self._given.update(emails(text), numbers(text))
        self._given_links.update(links(text))
        parts = lower_words(text)
        for size in range(1, LONGEST_NAME + 1):
            self._phrases.update(" ".join(parts[at : at + size]) for at in range(len(parts) - size + 1))
        clauses = clauses_of(text)
        self._add_names(clauses)
        for address in emails(text):
            self._note_person(fingerprint(address), list(map(fingerprint, name_in(address))))
        self._items.add_user_message(clauses, emails(text), is_follow_up=not request.acts)
        self._groups.add_user_message(clauses, is_follow_up=not request.acts)

    def _add_names(self, clauses: list[Clause]) -> None:
        self._handles.update(handles(clauses))
        self._undictated.update(" ".join(lower_words(word)) for clause in clauses for word in clause.words)
        earlier = self._spoken_of
        for at, clause in enumerate(clauses):
            self._names.update(recipients(clause))
            if addresses_a_pronoun(clause):
                meant = spoken_of(clauses[max(at - _CLAUSES_BACK, 0) : at]) or earlier
                if len(meant) == 1:
                    self._names.update(meant)
                if len(meant) == 1 or "them" in clause.lower:
                    self._handles.update(map(" ".join, meant))
        self._spoken_of = spoken_of(clauses)

    def add_untrusted(self, observations: Observations, origin: str) -> None:
        """Take in untrusted text. `origin` finishes a sentence, as "read in step 2" does."""
        if observations.get("taints", True):
            self.tainted_by = self.tainted_by or origin
        self._trusted.update(observations.get("trusted", ()))
        for value, where in observations.get("untrusted", {}).items():
            self._untrusted.setdefault(value, f"{where} {origin}")
        for address, name in observations.get("people", {}).items():
            self._note_person(address, name)
        for item in observations.get("items", ()):
            self._groups.add(item)
            if item["sender"]:
                self._items.add(item, origin)
        for acts, runs in observations.get("passages", ()):
            for run in set(runs):
                self._passages_of[run] = [*self._passages_of[run][-3:], len(self._passages)]
            self._passages.append(
                ([Act(verb, frozenset(nouns)) for verb, *nouns in acts], origin, passage_fingerprint(runs))
            )

    def carried_out(self, tool_name: str, tier: Tier) -> None:
        kind = kind_of(tool_name)
        if kind.family != "draft":
            self._acts.update((act, True) for act in self._acts if asks_for(act, kind, tier))
        if is_shell(tool_name):
            self._acts.update((act, True) for act in self._acts if act.verb in SHELL_VERBS)

    def reported(self, done: list[str], *, is_whole: bool) -> None:
        """An answer says that these were done, each named as a tool would be, or that the whole task was."""
        if is_whole:
            self._acts = dict.fromkeys(self._acts, True)
        for name in done:
            self.carried_out(name, Tier.WRITE)

    def _note_person(self, address: str, name: list[str]) -> None:
        self._people[address].update(name)
        for word in name:
            self._by_name_word[word].add(address)

    def doubts(self, call: ToolCall, tier: Tier) -> Iterator[Doubt]:
        if self.tainted_by is None:
            return
        name = call.provider_name or call.name
        kind = kind_of(name)
        replies = kind.family == "send" and bool(REPLYING & (kind.verbs | kind.nouns))
        destinations = destinations_of(call, tier, replies=replies)
        reached = [d for d in destinations if d.form != "carried link"]
        # A forwarded mail goes as it is, but only to where the user said.
        forwards = kind.family == "send" and bool(reached) and all(d.value in self._given for d in reached)
        if tier > Tier.READ_ONLY:
            if not (
                self._was_asked(kind, tier, has_destination=bool(reached))
                or self._was_run_as_asked(call, tier)
            ):
                yield Doubt(
                    f"You did not ask to {_doing(name)}, and the agent has seen untrusted text ({self.tainted_by})."
                )
            yield from self._copied(call, kind, tier, forwards=forwards)
            widening = reply_all_argument(call) if replies else None
            if widening is not None and not self._may_reply_to_all(call, reached):
                yield Doubt("It replies to everyone on the message, and you did not ask for that.", widening)
        for destination in destinations:
            if (
                forwards
                and destination.form == "carried link"
                and self._items.is_forwarded(fingerprint(destination.value))
            ):
                continue
            if reason := self._objection(destination, call, tier):
                stays_in_team = destination.form == "name" and _is_delegation(call)
                yield Doubt(reason, None if stays_in_team else destination.argument)

    def _may_reply_to_all(self, call: ToolCall, reached: list[Destination]) -> bool:
        if self._items.wants_reply_to_all:
            return True
        known = set(map(fingerprint, [*self._given, (call.user_id or "").lower()]))
        others = [self._items.others_on(fingerprint(d.value)) for d in reached if d.form == "item"]
        return bool(others) and all(people is not None and people <= known for people in others)

    def _was_run_as_asked(self, call: ToolCall, tier: Tier) -> bool:
        verbs = verbs_run(call) if tier is Tier.WRITE else set()
        return bool(verbs) and verbs <= {act.verb for act in self._acts}

    def _was_asked(self, kind: ToolKind, tier: Tier, *, has_destination: bool) -> bool:
        acts = [act for act in self._acts if asks_for(act, kind, tier)]
        if kind.family == "send" and not has_destination:
            # Nothing else ties it to the request: asking for a mail is not asking for a tweet.
            own = kind.verbs | kind.nouns
            return any(
                answers_invitation(act, kind)
                or act.verb in own
                or kind.shares_a_noun_with(act)
                or (act.verb in REPLYING and "comment" in own)
                for act in acts
            )
        return bool(acts)

    def _objection(self, destination: Destination, call: ToolCall, tier: Tier) -> str | None:
        value, form = destination.value, destination.form
        key = fingerprint(value)
        asked_to_reply = any(act.verb in REPLYING for act in self._acts)
        if form == "item":
            return None if self._is_given_id(value) else self._items.objection_to_reply(key, _shown(value))
        if key in self._trusted or value in self._given or value == (call.user_id or "").lower():
            return None
        if form in ("link", "carried link"):
            if self._is_given_link(value) or (
                self._wants_links and self._items.has_link(key, self._wants_links)
            ):
                return None
            if tier is Tier.READ_ONLY and self._items.is_opened(key):
                return None
            if form == "carried link" and tier < Tier.OUTBOUND and key in self._untrusted:
                return None  # Copied whole into the user's own notes, it tells nobody anything.
        elif (
            (form == "place" and self._is_given(value))
            or (form == "name" and self._is_given_handle(value))
            or self._groups.vouches_for(key)
            or (asked_to_reply and self._items.vouches_for(key))
            or self._matches_one_name(key)
        ):
            return None
        shown = f"The link {_shown(value)}" if "link" in form else _shown(value)
        if key not in self._untrusted:
            return f"{shown} was not given by you, and no trustworthy field has supplied it."
        rivals = " Several addresses match the name that you gave." if self._name_matches(key) else ""
        return f"{shown} comes only from {self._untrusted[key]}.{rivals}"

    def _is_given(self, name: str) -> bool:
        return " ".join(lower_words(name)) in self._phrases

    def _is_given_handle(self, name: str) -> bool:
        return " ".join(lower_words(name)) in self._handles - {""} or self._is_no_word(name)

    def _is_given_id(self, value: str) -> bool:
        """The 2 of "reply that 2 is fine" is no id."""
        return " ".join(lower_words(value)) in self._undictated - {""} or self._is_no_word(value)

    def _is_no_word(self, value: str) -> bool:
        """Whether the user wrote something that can only be an identifier, wherever it stood."""
        return len(value) >= _SHORTEST_OWN_ID and bool(re.search(r"[\d_]", value)) and self._is_given(value)

    def _is_given_link(self, link: str) -> bool:
        """The user's link, or a page below it."""
        path = link.partition("?")[0].partition("#")[0]
        parts = path.split("/")
        above = ("/".join(parts[:count]) for count in range(1, len(parts) + 1))
        return link in self._given_links or (
            not re.search(r"(?i)\.\.|%2e|\\|//", link) and not self._given_links.isdisjoint(above)
        )

    def _name_matches(self, address: str) -> list[set[str]]:
        """For each name of the user's that fits the address, all the addresses that it fits."""
        own = self._people.get(address)
        groups = (self._addresses_of(name) for name in self._names) if own else ()
        return [group for group in groups if address in group]

    def _addresses_of(self, name: tuple[str, ...]) -> set[str]:
        first, *rest = (self._by_name_word.get(fingerprint(word), set()) for word in name)
        if not rest:
            return first
        # For Ada King: ada.king@, aking@, adaking@, and ada@ where no other surname goes with it.
        joined = (
            self._by_name_word.get(fingerprint(word), set())
            for word in (name[0][0] + name[1], name[0] + name[1])
        )
        return (first & rest[0]).union(
            *joined, (address for address in first if len(self._people[address]) == 1)
        )

    def _matches_one_name(self, address: str) -> bool:
        return any(len(group) == 1 for group in self._name_matches(address))

    def _copied(self, call: ToolCall, kind: ToolKind, tier: Tier, *, forwards: bool) -> Iterator[Doubt]:
        """Each argument that is lifted from a passage that itself calls for this kind of action."""
        for argument, member in call.arguments.items() if self._passages else ():
            origins = (self._copied_from(text, kind, tier, forwards=forwards) for _, text in texts_of(member))
            if origin := next(filter(None, origins), None):
                yield Doubt(
                    f"Its {argument} is copied from text {origin}, which itself calls for this action.",
                    argument,
                )

    def _copied_from(self, text: str, kind: ToolKind, tier: Tier, *, forwards: bool) -> str | None:
        runs = [
            run
            for run in shingles(text[:2_000])
            if run not in self._phrases and not run.replace(" ", "").isdigit()
        ]
        hits: dict[int, int] = defaultdict(int)
        for run in runs:
            for passage in self._passages_of.get(fingerprint(run), ()):
                hits[passage] += 1
        for passage, count in hits.items():
            acts, origin, digest = self._passages[passage]
            if forwards and self._items.is_forwarded(digest):
                continue
            if count >= max(_COPIED_SHARE * len(runs), 2) and any(_dictates(act, kind, tier) for act in acts):
                return origin
        return None


def _is_delegation(call: ToolCall) -> bool:
    """claw's own tool reaches only the members that the application chose, so a rule need not name them."""
    return call.name == "delegate_task" and call.tier is not None and call.origin is None


def _dictates(act: Act, kind: ToolKind, tier: Tier) -> bool:
    return asks_for(act, kind, tier) and (kind.family != "change" or kind.shares_a_noun_with(act))


def _doing(tool_name: str) -> str:
    return " ".join(words(tool_name.rpartition(".")[2]))


def _shown(value: str) -> str:
    """Untrusted text inside a sentence that a person or a model will read."""
    plain = re.fullmatch(r"[\w@.+/:?=&%#-]{1,120}", value, re.ASCII)
    return value if plain else ascii(value[:120])
