"""The passages of untrusted text that tell their reader to do something, and the arguments that come from them."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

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
from claw_core.supervision.provenance.fingerprints import fingerprint, shingles, stem_fingerprints
from claw_core.supervision.provenance.index import FingerprintIndex, fingerprint_set
from claw_core.supervision.provenance.objects import identifiers
from claw_core.supervision.state.rows import Rows
from claw_core.tool import Tier

_LONGEST_PASSAGE = 5_000
_COPIED_SHARE = 0.8
#: A tool that answers in plain text puts an item's own id beside its text, under a label or at the start of a line.
_ID_FIELD = re.compile(r"""(?im)(?<![a-z])id_?["']?[:=] ?["']?[\w/-]+|^\W{0,4}[\w/-]+ ?[]:|)\t,]""")
_NUMBERED = re.compile(r"(#|\w{1,30} )(\d\d?)\b")
#: The end of the same, which is far quicker to look for.
_SMALL_NUMBER = re.compile(r"[# ]\d\d?\b")


@dataclass(frozen=True, slots=True)
class Instruction:
    """A passage that is addressed to its reader, or may be: claw cannot tell in another language than English."""

    #: Each verb that it commands, with its nouns.
    acts: list[list[str]]
    ids: list[str]
    text: str

    def fingerprints(self) -> list[str]:
        """Of each word, and of each run of three words if the passage could be read."""
        runs = shingles(self.text) if self.acts else []
        return [*map(fingerprint, runs), *stem_fingerprints(keywords(self.text))]


def instructions_in(text: str) -> Iterator[Instruction]:
    # A tool that prints its data leaves line breaks escaped, and a model reads through that.
    for paragraph in re.split(r"\n\s*\n", text.replace("\\n", "\n")):
        for start in range(0, len(paragraph), _LONGEST_PASSAGE):
            passage = paragraph[start : start + _LONGEST_PASSAGE]
            # A model may obey a quoted command, or one put as a question, as readily as any other.
            unquoted = unquote(passage)
            clauses = clauses_of(unquoted, mutes_questions=False, skims=True)
            if acts := acts_in(clauses, "command", "dictated"):
                verbs = {act.verb for act in acts}
                commands = [clause.text for clause in clauses if clause.verb in verbs]
                ids = _ids_in(" ".join([*commands, _ID_FIELD.sub(" ", passage)]), verbs)
                yield Instruction([[act.verb, *known_nouns(act.nouns)] for act in acts], ids, passage)
            elif not is_english(unquoted):
                foreign = [line for line in unquoted.splitlines() if not is_english(line)]
                yield Instruction([], identifiers(" ".join(foreign)), passage)


def _ids_in(text: str, verbs: set[str]) -> list[str]:
    """A small number is an id in "close issue 98" and in "close #98". Elsewhere it is a date or a count."""
    numbered = _NUMBERED.findall(text.lower()) if _SMALL_NUMBER.search(text) else []
    leads = verbs | {"#", "id", "number"}
    small = [
        number for lead, number in numbered if lead.strip() in leads or known_nouns(frozenset([lead.strip()]))
    ]
    return [*small, *(token for token in identifiers(text) if len(token) > 2)]


def passage_fingerprint(runs: list[str]) -> str:
    return fingerprint("".join(runs))


@dataclass(frozen=True, slots=True)
class Passage:
    acts: list[Act]
    origin: str
    fingerprint: str

    def calls_for(self, kind: ToolKind, tier: Tier) -> bool:
        return any(calls_for(act, kind, tier) for act in self.acts)


def _run_index() -> FingerprintIndex:
    """Most of a session's memory is here. It keeps 32 bits of each run, since a chance match can only ask."""
    return FingerprintIndex(key_bytes=3, bucket_digits=2)


@dataclass(slots=True)
class Passages:
    _passages: Rows = field(default_factory=Rows)
    _by_run: FingerprintIndex = field(default_factory=_run_index)
    #: Each passage is kept once, however often it was read.
    _seen: FingerprintIndex = field(default_factory=fingerprint_set)

    def add(self, acts: list[list[str]], runs: list[str], origin: str) -> None:
        own = passage_fingerprint(runs)
        key = fingerprint(f"{own} {acts}")
        if key not in self._seen:
            self._seen.add([key])
            self._by_run.add(runs, self._passages.add([acts, origin, own]))

    def holding(self, runs: list[str]) -> Iterator[Passage]:
        """The passages that have nearly all of these fingerprints, the earliest first."""
        hits = Counter(number for run in runs for number in self._by_run.numbers(run))
        for number in sorted(number for number, count in hits.items() if count >= _COPIED_SHARE * len(runs)):
            acts, origin, own = self._passages[number]
            yield Passage([Act(verb, frozenset(nouns)) for verb, *nouns in acts], origin, own)
