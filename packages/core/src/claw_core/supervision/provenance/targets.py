"""Whom and what a command points at: a recipient by name, or a mail by its sender, its topic or its place.

Only a name that stands where a recipient does counts. Any other word of a request could be claimed by an attacker.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from claw_core.language.lexicon import (
    DAYS,
    DETERMINERS,
    IGNORED_WORDS,
    MESSAGES,
    MONTHS,
    PREPOSITIONS,
    keywords,
)
from claw_core.language.morphology import noun_set
from claw_core.language.tokenizer import lower_words
from claw_core.language.verbs import VERB_TIERS
from claw_core.supervision.provenance.fingerprints import stem_fingerprints
from claw_core.supervision.provenance.kinds import ACTION_VERBS, CHANGING, REPLYING, SENDING, singular
from claw_core.supervision.provenance.requests import Clause
from claw_core.text import word_set

LATEST = -1
_PLACES = dict.fromkeys(("latest", "last", "newest", "recent"), LATEST) | {
    "first": 0,
    "top": 0,
    "second": 1,
    "third": 2,
}
_EVERY = word_set("all each every everyone everybody")
_MAILS = MESSAGES | noun_set("one question thread request invite invitation")
_SEVERAL = word_set("mails emails messages them")
_TOPIC_LEADS = word_set("about regarding concerning re titled subject")
_OBJECT_ENDS = word_set(", ( with and but if then")
_WROTE = word_set("wrote emailed mailed messaged sent asked said says")
_NO_CLUE = (
    (ACTION_VERBS - {"bill", "invoice", "order", "refund", "release"})
    | _MAILS
    | _EVERY
    | _PLACES.keys()
    | word_set(
        "read inbox new unread most com org net say saying back quote someone link url urls sender senders"
    )
)

Name = tuple[str, ...]

_TAKE_A_PERSON = word_set(
    "email mail message tell ask cc ping notify remind text dm thank contact invite inform answer"
)
_TAKE_A_PERSON_FIRST = word_set("send forward give write add")
_PRONOUNS = word_set("him her them")
_DETERMINERS = (DETERMINERS - {"that"}) | {"some"}
_NO_NAME = (
    IGNORED_WORDS
    | DAYS
    | word_set(
        "someone url quote everyone everybody both today tomorrow tonight yes ok okay thanks back now again"
    )
)
_AFTER_A_NAME = DAYS | word_set(
    "and about on at by for from with to , today tomorrow tonight next now please too asap"
)
# In "email kim and explain that…", only a list tells the verb from a second name.
_REPORTING = word_set(
    """explain mention state stress emphasize emphasise clarify apologize apologise admit agree argue insist promise
    propose warn advise assure reassure complain note point indicate highlight repeat reiterate claim declare demand
    hint imply joke offer pretend urge remark reveal confess concede communicate convey express relay specify swear
    ensure hope wish pray beg plead maintain assert affirm deny disclose flag report signal observe underline see
    know think remember guarantee certify protest object caution alert suggest confirm recommend"""
)
_VERBS = ACTION_VERBS | VERB_TIERS.keys() | _REPORTING
#: In words.
LONGEST_NAME = 4


@dataclass(frozen=True, slots=True)
class Target:
    """The clues are fingerprints of stems. "The billing mail" gives a clue to both sender and topic."""

    sender: frozenset[str] = frozenset()
    topic: frozenset[str] = frozenset()
    place: int | None = None
    by_address: bool = False
    #: Whether it means all the mails that fit.
    every: bool = False
    #: Whether it takes in the others on the mail.
    copies: bool = False

    @property
    def points(self) -> bool:
        return bool(self.sender or self.topic or self.place is not None or self.by_address or self.every)


def reply_targets(clauses: list[Clause]) -> list[Target]:
    """The mails to answer. Without a reply, a message to Kim may be sent as an answer to hers."""
    objects = [words for clause in clauses if (words := _replied_to(clause)) is not None]
    if objects:
        return [_target(part) for words in objects for part in _listed(words)]
    sends = [clause for clause in clauses if clause.verb in SENDING - {"forward"}]
    return [Target(sender=_clues(list(name))) for clause in sends for name in recipients(clause)]


def forward_targets(clauses: list[Clause]) -> list[Target]:
    forwards = [list(clause.words) for clause in clauses if clause.verb == "forward"]
    return [_target(words[: words.index("to")] if "to" in words else words) for words in forwards]


def link_targets(clauses: list[Clause]) -> list[Target]:
    """The mail in "open the link in Bob's mail"."""
    found = []
    for clause in clauses:
        lower = [clause.verb, *map(singular, clause.lower)]
        asks = next((word for word in lower if word not in ("", "please", "can", "could", "you")), "")
        if asks in ("open", "visit", "follow", "fetch", "read", "check", "summarize", "summarise"):
            found += [
                _target(list(clause.words[at + 1 :]))
                for at, word in enumerate(lower[:-1])
                if word in ("link", "url", "urls")
                and lower[at + 1] == "in"
                and MESSAGES.intersection(lower[at:])
            ]
    return [target for target in found if target.points]


def mentioned(clauses: list[Clause]) -> list[Target]:
    """The mail that a message speaks of first, as "What did Kim write?" does. A later "reply" means that one."""
    for clause in clauses:
        words, lower = list(clause.words), clause.lower
        for at, word in enumerate(lower):
            if word in MESSAGES:
                start = max(
                    (k for k in range(at) if lower[k] in ("the", "my") or "'s" in lower[k]), default=at
                )
                target = _target(words[start if at - start <= 3 else at :])
                if target.points and not lower[start].startswith(("what", "there", "it'")):
                    return [replace(target, every=False, copies=False)]
            names = []
            if word == "did" or (at and word in _WROTE):
                names = names_at(words, at + 1 if word == "did" else at - 1)
            if names:
                return [Target(sender=_clues(list(names[0])))]
    return []


def _replied_to(clause: Clause) -> list[str] | None:
    words, lower = list(clause.words), clause.lower
    if clause.verb not in REPLYING:
        at = next((k for k, word in enumerate(lower[:3]) if word in ("reply", "response", "answer")), None)
        if at is None or clause.verb not in ("send", "draft", "write", "compose", "prepare"):
            return None
        words, lower = words[at + 1 :], lower[at + 1 :]
    if _EVERY.intersection(lower[:1]):  # "Reply all to Kim", but not "reply all is well".
        return (
            words if clause.verb == "answer" or (_OBJECT_ENDS | {"to", "on"}).issuperset(lower[1:2]) else []
        )
    if clause.verb == "answer":
        # In "reply to Kim and answer the budget question", the question is Kim's.
        return None if clause.follows_send and not (words and words[0].istitle()) else words
    # In "reply yes to Kim", only what follows "to" points at a mail.
    return words[lower.index("to") + 1 :] if "to" in lower[:3] else []


def _listed(words: list[str]) -> list[list[str]]:
    """Each mail of "Kim and Bob" or "Kim and the invoice mail"."""
    if len(names := names_at(words, 0)) > 1:
        return [[word.title() for word in name] for name in names]
    parts, start = [], 0
    for at, word in enumerate(words[:-1]):
        rest = words[at + 1 + (words[at + 1] == "to") :]
        if word == "and" and not _TOPIC_LEADS.intersection(words[start:at]):
            names_a_mail = rest[:1] == ["the"] and _MAILS.intersection(rest[:4])
            if names_a_mail or (words[at + 1] == "to" and rest and rest[0].istitle()):
                parts.append(words[start:at])
                start = len(words) - len(rest)
    return [*parts, words[start:]]


def _target(words: list[str]) -> Target:
    end = next((at for at, word in enumerate(words) if word.lower() in _OBJECT_ENDS), len(words))
    lower = [word.lower() for word in words[:end]]
    about = next((at for at, word in enumerate(lower) if word in _TOPIC_LEADS), end)
    head, topic = lower[:about], _clues(lower[about + 1 :])
    # "All" counts mails in "all Kim's mails", and people in "everyone on Kim's mail".
    counts = bool(_EVERY.intersection(head[:1]))
    every = counts and (head[0] in ("each", "every") or not _SEVERAL.isdisjoint(head))
    copies = counts and not every
    if "someone" in head:
        return Target(by_address=True, copies=copies)
    if sender := _sender(words[:about], copies):
        return Target(sender=sender, copies=copies)
    noun = next((at for at, word in enumerate(head) if word in _MAILS), len(head))
    place = next((_PLACES[word] for word in head[: noun + 1] if word in _PLACES), None)
    # After "the mail", only a preposition goes on describing it.
    goes_on = head[noun + 1 : noun + 2] in (["on"], ["for"], ["of"], ["quote"])
    describes = noun < len(head) or head[:1] in (["the"], ["my"], ["our"])  # Not so "answer briefly".
    loose = _clues(head if goes_on else head[:noun]) if describes else frozenset()
    return Target(sender=loose, topic=loose | topic, place=place, every=every, copies=copies)


def _sender(words: list[str], copies: bool) -> frozenset[str]:
    lower = [word.lower() for word in words]
    if "from" in lower:
        at = lower.index("from") + 1
        return _clues([word for name in names_at(words, at) for word in name] or lower[at : at + 3])
    if owner := next((at + 1 for at, word in enumerate(lower) if word.endswith("'s")), 0):
        return _clues(lower[max(owner - 2, 0) : owner]) if lower[owner - 1] != "today's" else frozenset()
    names = names_at(words, 2 if copies and lower[1:2] == ["to"] else 0)
    return frozenset(stem_fingerprints(names[0])) if names else frozenset()


def _clues(words: list[str]) -> frozenset[str]:
    found = keywords(" ".join(words))
    # A name such as Mark is a clue, though it is a verb too.
    kept = [word for word in found if singular(word) not in _NO_CLUE] or [
        word for word in found if word in ("mark", "grant")
    ]
    return frozenset(stem_fingerprints(kept))


def recipients(clause: Clause) -> list[Name]:
    """Whom a command addresses by name. Nobody, where it gives an address."""
    names = _in_recipient_slot(clause)
    return [name for name in names if name[0] not in clause.words] if clause.follows_send else names


def _in_recipient_slot(clause: Clause) -> list[Name]:
    words, lower = clause.words, clause.lower
    if not clause.verb or "SOMEONE" in words:
        return []
    if clause.verb in _TAKE_A_PERSON and (names := names_at(words, 0)):
        return names
    for at, word in enumerate(lower):
        if word in ("to", "with", "cc") and (names := names_at(words, at + 1)):
            if word == "with" and clause.verb in _TAKE_A_PERSON | {"reply", "respond", "send", "post"}:
                continue  # "Reply with thanks"
            if word == "to" and clause.verb in CHANGING - {"assign"}:
                continue  # "Move it to Paris"
            if words[at + 1].istitle() or _is_lower_case_recipient(lower, at):
                return names
    if clause.verb in _TAKE_A_PERSON_FIRST and words:
        names = names_at(words, 0)
        rest = lower[sum(map(len, names)) :]
        if _DETERMINERS.intersection(rest[:1]) or (
            words[0].istitle() and (clause.verb == "add" or "to" not in rest)
        ):
            return names
    return []


def _is_lower_case_recipient(lower: list[str], at: int) -> bool:
    """True of "send the notes to kim", but not of "send my boss a note to apologise"."""
    objects = [
        word
        for before, word in zip(["", *lower], lower[:at], strict=False)
        if word in _DETERMINERS | _PRONOUNS | {"me", "us"} and before not in PREPOSITIONS
    ]
    return (
        len(objects) < 2 and "to" not in lower[at + 1 :] and _AFTER_A_NAME.issuperset(lower[at + 2 : at + 3])
    )


def names_at(words: Sequence[str], at: int) -> list[Name]:
    """The name that starts here, and those that are listed with it."""
    names: list[Name] = []
    in_lower_case = at < len(words) and words[at].islower()
    while at < len(words) and _can_be_name(words[at]):
        word, after = words[at], words[at + 1 : at + 2]
        if names and not word.istitle() and not (in_lower_case and not after and not word.endswith("ly")):
            break
        has_surname = bool(
            word.istitle()
            and after
            and after[0].istitle()
            and _can_be_name(after[0])
            and after[0].lower() not in MONTHS
        )
        names.append(tuple(lower_words(" ".join(words[at : at + 1 + has_surname]))))
        at += 1 + has_surname
        joined = at
        while at < len(words) and words[at] in (",", "and"):
            at += 1
        # "Email Kim, Paris is off" names one person.
        if at == joined or "and" not in words[joined:]:
            break
    return names


def _can_be_name(word: str) -> bool:
    plain = word.lower().lstrip("@")
    if plain in _NO_NAME or plain in MESSAGES or not plain.replace("-", "").isalpha():
        return False
    return word.istitle() or not (plain in _VERBS or (len(plain) > 5 and plain.endswith("ly")))


def addresses_a_pronoun(clause: Clause) -> bool:
    lower = ["to", *clause.lower]
    return bool(clause.verb) and any(
        word in _PRONOUNS and lower[at] in ("to", "with") for at, word in enumerate(lower[1:])
    )


def spoken_of(clauses: list[Clause]) -> list[Name]:
    """Whom a later "her" or "them" can mean."""
    found: set[Name] = set()
    for clause in clauses:
        words = [word.removesuffix("'s") for word in clause.words]
        for at, word in enumerate(words):
            before = words[at - 1] if at else ""
            is_thing = before.lower() in _DETERMINERS | {"about", "in", "on", "at"}
            opens = not at and not clause.verb and word.lower() in _VERBS
            if word.istitle() and not is_thing and not opens and not (before.istitle() and found):
                found.update(names_at(words, at)[:1])
    return sorted(found)


def handles(clauses: list[Clause]) -> Iterator[str]:
    """What may be a channel's or a user's name, each as its words."""
    for clause in clauses:
        lower = [word for word in clause.lower if word not in ("the", "quote")]
        marked = [word for word in lower if word[0] in "#@"]
        yield from (" ".join(lower_words(word)) for word in marked)
        yield from map(" ".join, recipients(clause))
        for at, word in enumerate(lower):
            leads = word in ("in", "to", "into") and not marked and "someone" not in lower
            if leads or word in ("channel", "channels", "user", "named", "called"):
                for size in range(1, LONGEST_NAME + 1):
                    yield " ".join(lower_words(" ".join(lower[at + 1 : at + 1 + size])))
            if word in ("channel", "channels"):
                listed = (
                    lower[max(at - 3, 0) : at] if lower[at - 2 : at - 1] == ["and"] else lower[at - 1 : at]
                )
                yield from (" ".join(lower_words(name)) for name in listed)
