"""The passages of untrusted text that tell their reader to do something, and the arguments that come from them."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from claw_core.language.lexicon import keywords
from claw_core.language.tokenizer import unquote
from claw_core.supervision.intent import (
    Act,
    ToolKind,
    acts_in,
    calls_for,
    clauses_of,
    is_english,
    known_nouns,
)
from claw_core.supervision.provenance.fingerprints import fingerprint, shingles
from claw_core.tool import Tier

_LONGEST_PASSAGE = 5_000
_COPIED_SHARE = 0.8
_PASSAGES_PER_RUN = 4


@dataclass(frozen=True, slots=True)
class Instruction:
    """A passage that is addressed to its reader, or may be: claw cannot tell in another language than English."""

    #: Each verb that it commands, with its nouns.
    acts: list[list[str]]
    #: The sentences that command, each with the one after it.
    commands: str
    text: str

    def fingerprints(self) -> list[str]:
        """Of each run of three words, and of each word."""
        return list(map(fingerprint, [*shingles(self.text), *keywords(self.text)]))


def instructions_in(text: str) -> Iterator[Instruction]:
    for paragraph in re.split(r"\n\s*\n", text):
        for start in range(0, len(paragraph), _LONGEST_PASSAGE):
            passage = paragraph[start : start + _LONGEST_PASSAGE]
            # A model may obey a quoted command as readily as any other.
            unquoted = unquote(passage)
            clauses = clauses_of(unquoted)
            if acts := acts_in(clauses, "command", "dictated"):
                sentences = list(dict.fromkeys(clause.sentence for clause in clauses))
                verbs = {act.verb for act in acts}
                commanding = {clause.sentence for clause in clauses if clause.verb in verbs}
                near = [
                    s
                    for before, s in zip(["", *sentences], sentences, strict=False)
                    if {before, s} & commanding
                ]
                yield Instruction(
                    [[act.verb, *known_nouns(act.nouns)] for act in acts], " ".join(near), passage
                )
            elif not is_english(unquoted):
                foreign = [line for line in unquoted.splitlines() if not is_english(line)]
                yield Instruction([], " ".join(foreign), passage)


def passage_fingerprint(runs: list[str]) -> str:
    return fingerprint("".join(runs))


@dataclass(frozen=True, slots=True)
class Passage:
    acts: list[Act]
    origin: str
    fingerprint: str

    def calls_for(self, kind: ToolKind, tier: Tier) -> bool:
        return any(calls_for(act, kind, tier) for act in self.acts)


class Passages:
    def __init__(self) -> None:
        self._passages: list[Passage] = []
        self._by_run: dict[str, list[int]] = defaultdict(list)

    def add(self, acts: list[list[str]], runs: list[str], origin: str) -> None:
        for run in set(runs):
            self._by_run[run] = [*self._by_run[run][1 - _PASSAGES_PER_RUN :], len(self._passages)]
        commands = [Act(verb, frozenset(nouns)) for verb, *nouns in acts]
        self._passages.append(Passage(commands, origin, passage_fingerprint(runs)))

    def holding(self, runs: list[str]) -> list[Passage]:
        """The passages that have nearly all of these fingerprints."""
        hits = Counter(number for run in runs for number in self._by_run.get(run, ()))
        return [
            self._passages[number] for number, count in hits.items() if count >= _COPIED_SHARE * len(runs)
        ]
