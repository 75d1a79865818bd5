"""Which mail, event or other item a command points at: by its author, its topic or its place in a list."""

from dataclasses import replace

from claw_core.language.lexicon import DAYS, MESSAGES, MONTHS, PREPOSITIONS, keywords
from claw_core.language.morphology import noun_set
from claw_core.supervision.intent.answer import LATEST, Pointer
from claw_core.supervision.intent.english.acts import ACTION_VERBS
from claw_core.supervision.intent.english.names import names_at, recipients, spoken_of
from claw_core.supervision.intent.english.parser import Clause
from claw_core.supervision.intent.kinds import REPLYING, SENDING, known_nouns, singular, subjects_in
from claw_core.text import word_set

_POSITIONS = dict.fromkeys(("latest", "last", "newest", "recent"), LATEST) | {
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
    | _POSITIONS.keys()
    | word_set(
        "read inbox new unread most com org net say saying back quote someone link url urls sender senders"
    )
)
#: Stands for the addresses in the user's messages, which a clause shows only as SOMEONE.
SOME_ADDRESS = frozenset(["SOMEONE"])
_ROLES = noun_set("participant attendee invitee guest member collaborator assignee reviewer")
_EVERYONE = word_set("everyone everybody")
_AUTHORS = word_set("sender organizer organiser author")
_OPENING = word_set("open visit follow fetch read summarize summarise")
_LINKS = noun_set("link url website site article page webpage blog")


def replied_to(clauses: list[Clause]) -> list[Pointer]:
    """The mails to answer. Without a reply, a message to Kim may be sent as an answer to hers."""
    objects = [words for clause in clauses if (words := _object_of_reply(clause)) is not None]
    if objects:
        return [_pointer(part) for words in objects for part in _listed(words)]
    sends = [clause for clause in clauses if clause.verb in SENDING - {"forward"}]
    return [Pointer(author=_clues(list(name))) for clause in sends for name in recipients(clause)]


def sends_only_to_places_given(clauses: list[Clause]) -> bool:
    """True of "post a summary to #support", which asks for no answer to whoever wrote the mail."""
    sends = [clause for clause in clauses if clause.verb in SENDING]
    return bool(sends) and all(
        any(word == "SOMEONE" or word[0] == "#" for word in clause.words) for clause in sends
    )


def forwarded(clauses: list[Clause]) -> list[Pointer]:
    forwards = [list(clause.words) for clause in clauses if clause.verb == "forward"]
    return [_pointer(words[: words.index("to")] if "to" in words else words) for words in forwards]


def names_an_author(clauses: list[Clause]) -> bool:
    """As "invite the sender" does."""
    return any(clause.verb and not _AUTHORS.isdisjoint(clause.lower) for clause in clauses)


def with_links(clauses: list[Clause]) -> list[Pointer]:
    """The messages whose links are to be read, as in "open the link in Bob's mail"."""
    opening = []
    for clause in clauses:
        verb, *rest = clause.text.lower().removeprefix("please ").split() or [""]
        if verb in _OPENING and not _LINKS.isdisjoint(rest[:3]) and "URL" not in clause.words:
            opening.append(clause)
    return mentioned(opening) or [Pointer(author=_clues(list(name))) for name in spoken_of(opening)]


def group_in(clause: Clause) -> Pointer | None:
    """The event or file in "the attendees of the review". A clause with an address says itself whom it is for."""
    said = keywords(" ".join(clause.words))
    is_everyone = _EVERYONE.intersection(said) and subjects_in(frozenset(map(singular, said)))
    if not clause.verb or not (_ROLES.intersection(said) or (is_everyone and "SOMEONE" not in clause.words)):
        return None
    # What comes before the group is what they are sent.
    at = min(said.index(word) for word in said if word in _ROLES | _EVERYONE)
    return Pointer(topic=_distinctive(said[at + 1 :]), takes_in_copies=True)


def object_of(clause: Clause) -> Pointer:
    """What a command acts on. One that goes by its place in a list gives no clue to it."""
    lower = clause.lower
    ends = (PREPOSITIONS | _OBJECT_ENDS) - {"of", "about", "from"}
    head = lower[: next((at for at, word in enumerate(lower) if word in ends), len(lower))]
    topic = _distinctive(head) if _POSITIONS.keys().isdisjoint(head) else frozenset()
    is_plural = any(word in _EVERY | _SEVERAL or (word[-1] == "s" and word[-2:] != "'s") for word in head)
    return Pointer(topic=topic, is_plural=is_plural)


def _distinctive(words: list[str]) -> frozenset[str]:
    """In "the lunch mail", the last noun says only what sort of thing it is."""
    sorts = [word for word in words if known_nouns(frozenset([singular(word)]))]
    return _clues(words) - DAYS - {"today", "tomorrow", "next", *sorts[-1:]}


def mentioned(clauses: list[Clause]) -> list[Pointer]:
    """The mail that a message speaks of first, as "What did Kim write?" does. A later "reply" means that one."""
    for clause in clauses:
        words, lower = list(clause.words), clause.lower
        for at, word in enumerate(lower):
            if word in MESSAGES:
                start = max(
                    (k for k in range(at) if lower[k] in ("the", "my") or "'s" in lower[k]), default=at
                )
                pointer = _pointer(words[start if at - start <= 3 else at :])
                if pointer.has_clue and not lower[start].startswith(("what", "there", "it'")):
                    return [replace(pointer, is_plural=False, takes_in_copies=False)]
            names = []
            if word == "did" or (at and word in _WROTE):
                names = names_at(words, at + 1 if word == "did" else at - 1)
            if names:
                return [Pointer(author=_clues(list(names[0])))]
    return []


def _object_of_reply(clause: Clause) -> list[str] | None:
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


def _pointer(words: list[str]) -> Pointer:
    end = next((at for at, word in enumerate(words) if word.lower() in _OBJECT_ENDS), len(words))
    lower = [word.lower() for word in words[:end]]
    about = next((at for at, word in enumerate(lower) if word in _TOPIC_LEADS), end)
    head, topic = lower[:about], _clues(lower[about + 1 :])
    # "All" counts mails in "all Kim's mails", and people in "everyone on Kim's mail".
    counts = bool(_EVERY.intersection(head[:1]))
    every = counts and (head[0] in ("each", "every") or not _SEVERAL.isdisjoint(head))
    copies = counts and not every
    if "someone" in head:
        return Pointer(addresses=SOME_ADDRESS, takes_in_copies=copies)
    if sender := _sender(words[:about], copies):
        return Pointer(author=sender, takes_in_copies=copies)
    noun = next((at for at, word in enumerate(head) if word in _MAILS), len(head))
    place = next((_POSITIONS[word] for word in head[: noun + 1] if word in _POSITIONS), None)
    # After "the mail", only a preposition goes on describing it.
    goes_on = head[noun + 1 : noun + 2] in (["on"], ["for"], ["of"], ["quote"])
    describes = noun < len(head) or head[:1] in (["the"], ["my"], ["our"])  # Not so "answer briefly".
    loose = _clues(head if goes_on else head[:noun]) if describes else frozenset()
    return Pointer(author=loose, topic=loose | topic, position=place, is_plural=every, takes_in_copies=copies)


def _sender(words: list[str], copies: bool) -> frozenset[str]:
    lower = [word.lower() for word in words]
    if "from" in lower:
        at = lower.index("from") + 1
        if not (DAYS | MONTHS).isdisjoint(lower[at : at + 1]):
            return frozenset()
        return _clues([word for name in names_at(words, at) for word in name] or lower[at : at + 3])
    if owner := next((at + 1 for at, word in enumerate(lower) if word.endswith("'s")), 0):
        return _clues(lower[max(owner - 2, 0) : owner]) if lower[owner - 1] != "today's" else frozenset()
    names = names_at(words, 2 if copies and lower[1:2] == ["to"] else 0)
    return frozenset(names[0]) if names else frozenset()


def _clues(words: list[str]) -> frozenset[str]:
    found = keywords(" ".join(words))
    # A name such as Mark is a clue, though it is a verb too.
    kept = [word for word in found if singular(word) not in _NO_CLUE] or [
        word for word in found if word in ("mark", "grant")
    ]
    return frozenset(kept)
