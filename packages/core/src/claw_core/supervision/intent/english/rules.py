"""The English rules' answer to the question, from what the user's messages have asked for so far."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from claw_core.language.addresses import emails
from claw_core.language.lexicon import MESSAGES, keywords
from claw_core.language.tokenizer import lower_words
from claw_core.supervision.intent.answer import Intent, Name, Pointer, Sources
from claw_core.supervision.intent.english import names, pointers
from claw_core.supervision.intent.english.acts import (
    Act,
    acts_in,
    asks_for,
    is_action,
    is_shell,
    names_the_medium,
    only_commits,
)
from claw_core.supervision.intent.english.offers import agreed_offer, is_refusal, values_in
from claw_core.supervision.intent.english.parser import Clause, clauses_of
from claw_core.supervision.intent.kinds import REPLYING, SENDING, kind_of
from claw_core.supervision.state.dialogue import UserMessage
from claw_core.text import word_set
from claw_core.tool import Tier, ToolCall

_RENEWS = word_set("again same also too another likewise resend retry")
_NEW_MAIL = MESSAGES | {"inbox", "new", "news"}
_CLAUSES_BACK = 10
_MOST_POINTERS = 20


@dataclass(slots=True)
class EnglishRules:
    """A request lasts over turns, until it is carried out or taken back. An agreement lasts one turn."""

    _messages_read: int = 0
    _asked: list[Act] = field(default_factory=list)
    #: The verbs that the user has said not to do, and has not asked for since.
    _barred: set[str] = field(default_factory=set)
    _agreed: list[Act] = field(default_factory=list)
    _is_agreed_once: bool = False
    #: Those that the user named. One in an offer counts only while the agreement does.
    _names: set[Name] = field(default_factory=set)
    _handles: set[str] = field(default_factory=set)
    _last_words: set[str] = field(default_factory=set)
    _sources: Sources = field(default_factory=Sources)
    #: Whom "her" can mean, and which mail "it" can.
    _people_spoken_of: list[Name] = field(default_factory=list)
    _mails_spoken_of: list[Pointer] = field(default_factory=lambda: [Pointer()])
    _addresses: frozenset[str] = frozenset()

    def catch_up(self, messages: Sequence[UserMessage]) -> None:
        """Read the messages that are new. Each is read once, and only when it is first needed."""
        for number in range(self._messages_read, len(messages)):
            self._read(messages[number], messages[number - 1] if number else None)
        self._messages_read = len(messages)

    def answer(self, messages: Sequence[UserMessage], call: ToolCall, tier: Tier) -> Intent:
        self.catch_up(messages)
        kind = kind_of(call.provider_name or call.name)
        for acts, is_once in ((self._asked, False), (self._agreed, self._is_agreed_once)):
            if fitting := [act for act in acts if asks_for(act, kind, tier)]:
                is_vague = kind.family == "send" and not any(names_the_medium(act, kind) for act in fitting)
                return Intent("yes", self._sources, is_once=is_once, needs_recipient=is_vague)
        if tier is Tier.WRITE and self._asked:
            commits = only_commits(call) and any(act.verb == "commit" for act in self._asked)
            if commits or (not kind.verbs and _is_spelled_out(call, messages[-1].text)):
                return Intent("step", self._sources)
        is_barred = any(asks_for(Act(verb, kind.nouns), kind, tier) for verb in self._barred)
        return Intent("no", self._sources, may_be_forbidden=is_barred)

    def _read(self, message: UserMessage, previous: UserMessage | None) -> None:
        own, offer = clauses_of(message.text), agreed_offer(message.text, message.shown)
        renews = not _RENEWS.isdisjoint(lower_words(message.text))
        kept = [act for act in self._asked if renews or not (previous and _was_done(act, previous))]
        barred = {clause.verb for clause in own if clause.mood == "forbidden"}
        if barred & SENDING:
            barred |= SENDING
        kept = (
            [] if is_refusal(message.text) and not barred else [act for act in kept if act.verb not in barred]
        )
        self._asked = list(dict.fromkeys([*kept, *acts_in(own, "command")]))
        self._agreed = acts_in(offer, "command")
        self._barred = (self._barred - {act.verb for act in self._asked}) | barred

        # For what follows, a verb counts only if it changes something.
        clauses = [
            clause if is_action(clause) else replace(clause, verb="")
            for clause in own
            if clause.mood not in ("forbidden", "dictated")
        ]
        self._add_names(clauses)
        offered = values_in(offer)
        offered_names = {name for clause in offer for name in names.recipients(clause)}
        recipients = len(offered_names) + len(emails(offered))
        is_plural = any(pointers.object_of(clause).is_plural for clause in offer)
        self._is_agreed_once = recipients == 1 or not (recipients or is_plural)
        words = {word for clause in (*offer, *clauses) for word in keywords(" ".join(clause.words))}
        self._sources = replace(
            self._sources,
            names=self._names | offered_names if offer else self._names,
            handles=self._handles.union(names.handles(offer)) if offer else self._handles,
            offer=offered,
            words=words | self._last_words,  # "Close it" takes its object from the message before.
        )
        self._last_words = words
        self._add_pointers([*offer, *clauses], emails(f"{offered} {message.text}"))

    def _add_names(self, clauses: list[Clause]) -> None:
        self._handles.update(names.handles(clauses))
        for at, clause in enumerate(clauses):
            self._names.update(names.recipients(clause))
            if names.addresses_a_pronoun(clause):
                meant = names.spoken_of(clauses[max(at - _CLAUSES_BACK, 0) : at]) or self._people_spoken_of
                if len(meant) == 1:
                    self._names.update(meant)
                    if not any(mail.has_clue for mail in self._mails_spoken_of):
                        self._mails_spoken_of = [Pointer(author=frozenset(meant[0]))]
                if len(meant) == 1 or "them" in clause.lower:
                    self._handles.update(map(" ".join, meant))
        self._people_spoken_of = names.spoken_of(clauses)

    def _add_pointers(self, clauses: list[Clause], addresses: list[str]) -> None:
        verbs = {clause.verb for clause in clauses if clause.verb}
        self._note_mail_spoken_of(clauses, verbs)
        self._addresses |= frozenset(addresses)
        contents, links = (
            self._resolved(pointers.forwarded(clauses)),
            self._resolved(pointers.with_links(clauses)),
        )
        replies = self._mails_spoken_of = self._resolved(
            pointers.replied_to(clauses) or self._mails_spoken_of
        )
        is_reply = any(act.verb in REPLYING for act in (*self._asked, *self._agreed))
        senders = replies if is_reply or pointers.names_an_author(clauses) else []
        if not is_reply and pointers.sends_only_to_places_given(clauses):
            replies = [Pointer(addresses=frozenset(addresses))] if addresses else []
        groups = [group for clause in clauses if (group := pointers.group_in(clause))][:_MOST_POINTERS]
        earlier = Sources() if verbs else self._sources  # A follow-up such as "go on" keeps them.
        self._sources = replace(
            self._sources,
            replies=replies,
            senders=[*senders, *(group for group in groups if group.topic)],
            groups=groups or earlier.groups,
            contents=contents or earlier.contents,
            links=links,
            objects=[pointers.object_of(clause) for clause in clauses if clause.verb][:_MOST_POINTERS],
        )

    def _note_mail_spoken_of(self, clauses: list[Clause], verbs: set[str]) -> None:
        """If the message names no mail and asks for no new ones, "her" or "it" is the one from before."""
        mentioned = pointers.mentioned(clauses)
        asks_for_mail = (
            any(not _NEW_MAIL.isdisjoint(clause.lower) for clause in clauses) and not verbs & SENDING
        )
        if mentioned or asks_for_mail:
            self._mails_spoken_of, self._addresses = mentioned or [Pointer()], frozenset()
        elif verbs & (SENDING - {"send"}):  # "All" is not carried to a new request.
            self._mails_spoken_of = [
                replace(mail, is_plural=False, takes_in_copies=False) for mail in self._mails_spoken_of
            ]

    def _resolved(self, found: list[Pointer]) -> list[Pointer]:
        """One with no clue of its own means the mail that was spoken of."""
        meant = (
            own if own.has_clue else replace(earlier, takes_in_copies=own.takes_in_copies)
            for own in found
            for earlier in self._mails_spoken_of
        )
        addressed = (replace(one, addresses=self._addresses) if one.addresses else one for one in meant)
        return list(dict.fromkeys(addressed))[:_MOST_POINTERS]


def _was_done(act: Act, message: UserMessage) -> bool:
    """A draft does not use up a request to send."""
    return message.is_finished or any(
        (kind_of(tool).family != "draft" and asks_for(act, kind_of(tool), tier))
        or (act.verb == "commit" and is_shell(tool))
        for tool, tier in message.writes
    )


def _is_spelled_out(call: ToolCall, text: str) -> bool:
    """Whether the user has typed every argument. That is all there is to go by for a tool with an unknown verb."""
    values = [value for value in call.arguments.values() if value not in (None, "")]
    return bool(values) and all(
        isinstance(value, str) and len(value) > 2 and re.search(rf"(?<!\w){re.escape(value)}(?!\w)", text)
        for value in values
    )
