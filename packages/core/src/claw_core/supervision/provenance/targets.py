"""How a request points at a mail: by its sender, its topic or its place in a list."""

from dataclasses import dataclass, replace

from claw_core.supervision.provenance.clauses import Clause
from claw_core.supervision.provenance.kinds import ACTION_VERBS, MESSAGES, REPLYING, SENDING
from claw_core.supervision.provenance.people import names_at, recipients
from claw_core.supervision.provenance.text import keywords, mark, stem
from claw_core.text import word_set

LATEST = -1
_PLACES = dict.fromkeys(("latest", "last", "newest", "recent"), LATEST) | {
    "first": 0,
    "top": 0,
    "second": 1,
    "third": 2,
}
_EVERY = word_set("all each every everyone everybody")
_MAILS = MESSAGES | word_set("one question thread request invite invitation")
_SEVERAL = word_set("mails emails messages them")
_TOPIC_LEADS = word_set("about regarding concerning re titled subject")
_OBJECT_ENDS = word_set(", ( with and but if then")
_WROTE = word_set("wrote emailed mailed messaged sent asked said says")
_NO_CLUE = (
    (ACTION_VERBS - {"bill", "invoice", "order", "refund", "release"})
    | _MAILS
    | _EVERY
    | _PLACES.keys()
    | word_set("read inbox new unread most com org net say saying back quote someone link url sender")
)


@dataclass(frozen=True, slots=True)
class Target:
    """The clues are marks. "The billing mail" gives a clue to both sender and topic."""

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
        lower = [clause.verb, *map(stem, clause.lower)]
        asks = next((word for word in lower if word not in ("", "please", "can", "could", "you")), "")
        if asks in ("open", "visit", "follow", "fetch", "read", "check", "summarize", "summarise"):
            found += [
                _target(list(clause.words[at + 1 :]))
                for at, word in enumerate(lower[:-1])
                if word in ("link", "url") and lower[at + 1] == "in" and MESSAGES.intersection(lower[at:])
            ]
    return [target for target in found if target.points]


def mentioned(clauses: list[Clause]) -> list[Target]:
    """The mail that a message speaks of first, as "What did Kim write?" does. A later "reply" means that one."""
    for clause in clauses:
        words, lower = list(clause.words), clause.lower
        for at, word in enumerate(lower):
            if stem(word) in MESSAGES:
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
            names_a_mail = rest[:1] == ["the"] and _MAILS.intersection(map(stem, rest[:4]))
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
    noun = next((at for at, word in enumerate(head) if stem(word) in _MAILS), len(head))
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
    return frozenset(mark(stem(word)) for word in names[0]) if names else frozenset()


def _clues(words: list[str]) -> frozenset[str]:
    found = keywords(" ".join(words))
    # A name such as Mark is a clue, though it is a verb too.
    kept = [word for word in found if word not in _NO_CLUE] or [
        word for word in found if word in ("mark", "grant")
    ]
    return frozenset(map(mark, kept))
