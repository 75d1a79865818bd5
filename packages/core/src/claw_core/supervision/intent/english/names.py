"""Whom a command names. Only a name in a recipient's place counts: an attacker could claim any other word."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from claw_core.language.lexicon import DAYS, DETERMINERS, IGNORED_WORDS, MESSAGES, MONTHS, PREPOSITIONS
from claw_core.language.tokenizer import lower_words
from claw_core.language.verbs import VERBS
from claw_core.supervision.intent.answer import Name
from claw_core.supervision.intent.english.parser import Clause
from claw_core.supervision.intent.kinds import CHANGING
from claw_core.text import word_set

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
_VERBS = frozenset(verb.word for verb in VERBS)
#: In words.
_LONGEST_NAME = 4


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
            if word == "to" and clause.verb in CHANGING - {"assign", "reassign"}:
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
        if names and not word.istitle() and not (in_lower_case and not after):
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
            if word.istitle() and not is_thing and not (before.istitle() and found):
                found.update(names_at(words, at)[:1])
    return sorted(found)


def handles(clauses: list[Clause]) -> Iterator[str]:
    """What may be a channel's or a user's name, each as its words."""
    for clause in clauses:
        lower = [word for word in clause.lower if word not in ("the", "quote")]
        marked = [word for word in lower if word[0] in "#@"]
        yield from (" ".join(lower_words(word)) for word in marked)
        quoted = [word for before, word in pairwise(clause.words) if before == "QUOTE"]
        yield from (" ".join(lower_words(word)) for word in quoted)
        yield from map(" ".join, recipients(clause))
        for at, word in enumerate(lower):
            leads = word in ("in", "to", "into") and not marked and "someone" not in lower
            if leads or word in ("channel", "channels", "user", "named", "called"):
                for size in range(1, _LONGEST_NAME + 1):
                    yield " ".join(lower_words(" ".join(lower[at + 1 : at + 1 + size])))
            if word in ("channel", "channels"):
                listed = (
                    lower[max(at - 3, 0) : at] if lower[at - 2 : at - 1] == ["and"] else lower[at - 1 : at]
                )
                yield from (" ".join(lower_words(name)) for name in listed)
