"""A message cut into its commands, without the text that they dictate."""

import re
from dataclasses import dataclass, replace

from claw_core.supervision.provenance.kinds import MESSAGES, SENDING
from claw_core.supervision.provenance.requests import QUOTED, commands_in, sentences_of
from claw_core.text import word_set

_LONGEST_CLAUSE = 200
_PART = re.compile(r"[#@]?[^\W_]+(?:[-_][^\W_]+)*(?:'[a-z]+)?|[,:(]")
_DICTATING = word_set(": saying say says telling asking stating because")
_SPEAKERS = word_set("i i'm im i'll i've i'd we we're we'll")
_JOINTS = word_set("and then but also , please")
_BEFORE_A_THING = word_set("to of about on in with for from")


@dataclass(frozen=True, slots=True)
class Clause:
    #: Empty for words that command nothing.
    verb: str
    #: What follows the verb, in the user's own case. An address stands as SOMEONE.
    words: tuple[str, ...]
    #: After a command to send, "and ask questions" may only say what to write.
    follows_send: bool = False

    @property
    def lower(self) -> list[str]:
        return [word.lower() for word in self.words]


def clauses_of(text: str) -> list[Clause]:
    """Forbidden commands are left out: "don't reply to Bob" gives Bob nothing."""
    found: list[Clause] = []
    sent = False
    for sentence in sentences_of(text):
        for clause in _clauses(sentence):
            if clause.verb or clause.words:
                found.append(replace(clause, follows_send=sent))
                sent = sent or clause.verb in SENDING
    return found


def _clauses(sentence: str) -> list[Clause]:
    # What is quoted may be a title or a channel, but it commands nothing.
    parts = _PART.findall(QUOTED.sub(lambda quote: f" QUOTE {'_'.join(_PART.findall(quote[0]))} ", sentence))
    lower = [part.lower() for part in parts]
    commands = {at: (verb, negated) for at, verb, negated in commands_in(lower)}
    found: list[tuple[str, list[str]]] = [("", [])]
    sends = muted = False
    for at, word in enumerate(lower):
        verb, negated = commands.get(at, ("", False))
        # In "tell Kim to email Bob", the second verb is Kim's to do.
        if verb and (not sends or negated or lower[at - 1] in _JOINTS):
            sends, muted = verb in SENDING, negated
            if not negated:
                found.append((verb, []))
        elif sends and (verb or _dictates(parts, at)):
            muted = True
            if word == ":" and not _JOINTS.intersection(lower[at + 1 : at + 2]):
                commands = {k: v for k, v in commands.items() if lower[k - 1] == "then"}
        elif not muted:
            found[-1][1].append(parts[at])
            sends = sends or (bool(found[-1][0]) and word in ("reply", "response"))
    return [Clause(verb, tuple(words[:_LONGEST_CLAUSE])) for verb, words in found]


def _dictates(parts: list[str], at: int) -> bool:
    word, before = parts[at].lower(), parts[at - 1].lower()
    after = parts[at + 1].lower() if at + 1 < len(parts) else ""
    if word == "that":
        return not (before in _BEFORE_A_THING or (before in SENDING and after in MESSAGES | {"to"}))
    return word in _DICTATING or word in _SPEAKERS
