"""The English rules' answer to the question, from what the user's messages have asked for so far."""

import re
from collections.abc import Sequence
from dataclasses import replace

from claw_core.language.addresses import emails
from claw_core.language.lexicon import MESSAGES, QUANTIFIERS, keywords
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
    things_wanted,
)
from claw_core.supervision.intent.english.offers import agreed_offer
from claw_core.supervision.intent.english.parser import NEGATIONS, Clause, clauses_of
from claw_core.supervision.intent.kinds import SENDING, kind_of
from claw_core.supervision.state.dialogue import UserMessage
from claw_core.text import word_set
from claw_core.tool import Tier, ToolCall

_RENEWS = word_set("again same also too another likewise resend retry")
_CLAUSES_BACK = 10
_MOST_POINTERS = 20


class EnglishRules:
    """A request lasts over turns, until it is carried out or taken back. An agreement lasts one turn."""

    def __init__(self) -> None:
        self._messages_read = 0
        self._asked: list[Act] = []
        self._agreed: list[Act] = []
        self._is_agreed_once = False
        self._names: set[Name] = set()
        self._handles: set[str] = set()
        self._words: set[str] = set()
        self._sources = Sources(self._names, self._handles, words=self._words)
        #: Whom "her" can mean, and which mail "it" can.
        self._people_spoken_of: list[Name] = []
        self._mails_spoken_of = [Pointer()]
        self._addresses: frozenset[str] = frozenset()

    def answer(self, messages: Sequence[UserMessage], call: ToolCall, tier: Tier) -> Intent:
        for number in range(self._messages_read, len(messages)):
            self._read(messages[number], messages[number - 1] if number else None)
        self._messages_read = len(messages)
        kind = kind_of(call.provider_name or call.name)
        for acts, is_once in ((self._asked, False), (self._agreed, self._is_agreed_once)):
            if fitting := [act for act in acts if asks_for(act, kind, tier)]:
                is_vague = kind.family == "send" and not any(names_the_medium(act, kind) for act in fitting)
                return Intent("yes", self._sources, is_once=is_once, needs_recipient=is_vague)
        if tier is Tier.WRITE and self._asked:
            commits = only_commits(call) and any(act.verb == "commit" for act in self._asked)
            if commits or (not kind.verbs and _is_spelled_out(call, messages[-1].text)):
                return Intent("step", self._sources)
        return Intent("no", self._sources)

    def _read(self, message: UserMessage, previous: UserMessage | None) -> None:
        own, said = clauses_of(message.text), lower_words(message.text)
        offer = agreed_offer(message.text, message.shown)
        acts = [*acts_in(own, "command"), *things_wanted(own)]
        renews = not _RENEWS.isdisjoint(said) or (
            said[:1] == ["and"] and not acts and "?" not in message.text
        )
        kept = [act for act in self._asked if renews or not (previous and _was_done(act, previous))]
        barred = {clause.verb for clause in own if clause.mood == "forbidden"}
        if barred & SENDING:
            barred |= SENDING
        is_refusal = not acts and not barred and not NEGATIONS.isdisjoint(said[:2])
        self._asked = list(
            dict.fromkeys([*(a for a in kept if a.verb not in barred and not is_refusal), *acts])
        )
        self._agreed = acts_in(offer, "command")
        offered = offer[0].sentence if offer else ""
        self._is_agreed_once = (QUANTIFIERS | {"and", "them"}).isdisjoint(lower_words(offered))

        # For what follows, a verb counts only if it changes something.
        clauses = [
            clause if is_action(clause) else replace(clause, verb="")
            for clause in (*offer, *own)
            if clause.mood not in ("forbidden", "dictated")
        ]
        named_by_pronoun = self._add_names(clauses)
        self._sources = replace(self._sources, offer=offered)
        if named_by_pronoun and not any(mail.has_clue for mail in self._mails_spoken_of):
            self._mails_spoken_of = [Pointer(author=frozenset(named_by_pronoun))]
        self._add_pointers(clauses, f"{offered} {message.text}", may_open=_asks_for_something(own))

    def _add_names(self, clauses: list[Clause]) -> Name:
        """Gives the one person whom a pronoun in the clauses means, if there is one."""
        named: Name = ()
        self._handles.update(names.handles(clauses))
        for at, clause in enumerate(clauses):
            self._words.update(keywords(" ".join(clause.words)))
            self._names.update(names.recipients(clause))
            if names.addresses_a_pronoun(clause):
                meant = names.spoken_of(clauses[max(at - _CLAUSES_BACK, 0) : at]) or self._people_spoken_of
                if len(meant) == 1:
                    named = meant[0]
                    self._names.add(named)
                if len(meant) == 1 or "them" in clause.lower:
                    self._handles.update(map(" ".join, meant))
        self._people_spoken_of = names.spoken_of(clauses)
        return named

    def _add_pointers(self, clauses: list[Clause], text: str, *, may_open: bool) -> None:
        spoken_of = pointers.mentioned(clauses)
        verbs = {clause.verb for clause in clauses if clause.verb}
        said = {word for clause in clauses for word in clause.lower}
        if not spoken_of and (verbs & SENDING or said.isdisjoint(MESSAGES | {"inbox", "new", "news"})):
            # It names no mail, so "her" or "it" is the one from before. "All" is not carried to a new request.
            spoken_of = self._mails_spoken_of
            if verbs & (SENDING - {"send"}):
                spoken_of = [replace(mail, is_plural=False, takes_in_copies=False) for mail in spoken_of]
        else:
            self._addresses = frozenset()
        self._addresses |= frozenset(emails(text))
        spoken_of = spoken_of or [Pointer()]

        def resolved(found: list[Pointer]) -> list[Pointer]:
            meant = (
                own if own.has_clue else replace(earlier, takes_in_copies=own.takes_in_copies)
                for own in found
                for earlier in spoken_of
            )
            addressed = (replace(p, addresses=self._addresses) if p.addresses else p for p in meant)
            return list(dict.fromkeys(addressed))[:_MOST_POINTERS]

        replies = self._mails_spoken_of = resolved(pointers.replied_to(clauses) or spoken_of)
        groups = [group for clause in clauses if (group := pointers.group_in(clause))][:_MOST_POINTERS]
        is_reply = any(act.verb in ("reply", "respond", "answer") for act in (*self._asked, *self._agreed))
        senders = replies if is_reply or pointers.names_an_author(clauses) else []
        links = resolved(pointers.with_links(clauses)) if may_open else []
        earlier = self._sources if not verbs else Sources()  # A follow-up such as "go on" keeps them.
        objects = [pointers.object_of(clause) for clause in clauses if clause.verb][:_MOST_POINTERS]
        self._sources = replace(
            self._sources,
            replies=replies,
            senders=[*senders, *(group for group in groups if group.topic)],
            groups=groups or earlier.groups,
            contents=resolved(pointers.forwarded(clauses)) or earlier.contents,
            links=links,
            objects=objects,
        )


def _asks_for_something(clauses: list[Clause]) -> bool:
    moods = {clause.mood for clause in clauses}
    return "command" in moods and "forbidden" not in moods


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
