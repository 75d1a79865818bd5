"""What a message asks for. Only an English verb in the place of a command counts, so doubt leads to asking."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from claw_core.supervision.provenance.idioms import plainly
from claw_core.supervision.provenance.kinds import ACTION_VERBS, NARROW_VERBS, Act, subjects_in
from claw_core.supervision.provenance.text import (
    EMAIL,
    LINK,
    PATH,
    SOURCE_PATH,
    STOP_WORDS,
    keywords,
    stem,
    tokens,
)
from claw_core.supervision.risk.vocabulary import VERB_TIERS
from claw_core.text import word_set

_VERBS = ACTION_VERBS | NARROW_VERBS | {"give", "leave"}
_LONGEST_PLAN = 20_000
_SENTENCE_END = re.compile(r"[.!?](?=\s|$|[A-Z])|[\n;]")
QUOTED = re.compile(r"""(?<!\w)(?:'[^'\n]{1,300}'|"[^"\n]{1,300}"|\u201c[^\u201d\n]{1,300}\u201d)(?!\w)""")
_WORD_OR_MARK = re.compile(r"[^\W\d_]+(?:['\u2019][a-z]+)?|[,:(]")
_ANY_VERB = "|".join(sorted(_VERBS | VERB_TIERS.keys()))
_JOINT = re.compile(
    rf"(?i)(?:,\s*|\s)(?:and\s+)?(?:then|after that|finally)\b,?|(?:,|,?\sand)\s(?=(?:{_ANY_VERB})\b)"
)
_LEADS = word_set(
    ", : ( please and then to also just now first finally next so or kindly yes ok okay ahead let's instead pls plz"
)
_ADDRESSING_YOU = word_set("can could would will")
_MUSTS = word_set("should must can may")
_NEGATIONS = word_set("not don't dont never without no cannot can't won't shouldn't mustn't stop avoid")
_ASKING_ABOUT = word_set("how whether who whom why did has have when where which what")
_FOREIGN = word_set(
    """de la el los las que por para con una del le les des du et est pas une je ne der das und nicht ich ein eine
    mit von bitte meine il di che non uma os em het een niet och att inte nie się"""
)
_RENEWS = word_set("again same also too another likewise resend retry")
_FILLERS = word_set("hey hi hello maybe perhaps um uh oh well great cool sure alright yeah yep")
_NO_ADVERBS = word_set(
    "daily weekly monthly yearly quarterly hourly nightly family early only friendly july italy"
)
_LINK_NOUNS = word_set("link url website site article page webpage blog")
_LINK_VERBS = word_set(
    "summarize summarise read open visit check fetch follow look browse forward send share"
)
_LINK_ORIGINS = word_set("posted shared sent mentioned linked from")


@dataclass(frozen=True, slots=True)
class Request:
    acts: tuple[Act, ...] = ()
    #: Verbs that the message forbids.
    forbidden: frozenset[str] = frozenset()
    #: Whether it asks for more of what was asked before.
    renews: bool = False
    #: The words of a sentence that asks to open or pass on the links in other people's messages.
    wants_links: frozenset[str] = frozenset()


def read_request(text: str) -> Request:
    if not _is_english(text):
        return Request()
    sentences = sentences_of(text)
    all_nouns = _nouns(" ".join(sentences))
    acts: list[Act] = []
    forbidden: set[str] = set()
    wants_links: frozenset[str] = frozenset()
    for sentence in sentences:
        parts = _WORD_OR_MARK.findall(QUOTED.sub(" QUOTE ", sentence).lower())
        nouns = _nouns(sentence)
        for verb, negated in dict.fromkeys(command[1:] for command in commands_in(parts)):
            if negated:
                forbidden.add(verb)
            else:
                own = nouns - {verb}
                acts.append(Act(verb, own if subjects_in(own) else all_nouns - {verb}))
        said = set(map(stem, parts))
        if said & _LINK_NOUNS and said & _LINK_VERBS and said & _LINK_ORIGINS and not said & _NEGATIONS:
            wants_links |= nouns
    return Request(
        tuple(dict.fromkeys(acts)),
        frozenset(forbidden),
        bool(_RENEWS.intersection(tokens(text))),
        wants_links,
    )


def sentences_of(text: str) -> list[str]:
    """In plain words, with URL for each link and SOMEONE for each address."""
    return _SENTENCE_END.split(plainly(LINK.sub("URL", EMAIL.sub("SOMEONE", text))))


def _nouns(text: str) -> frozenset[str]:
    nouns = frozenset(keywords(text))
    if SOURCE_PATH.search(text):
        return nouns | {"file", "code"}
    return nouns | {"file"} if "." in text and PATH.search(text) else nouns


def _is_english(text: str) -> bool:
    parts = tokens(LINK.sub(" ", EMAIL.sub(" ", QUOTED.sub(" ", text))))
    foreign = sum(part in _FOREIGN or not part.isascii() for part in parts)
    return foreign <= sum(part in STOP_WORDS and part not in ("a", "no", "me", "i", "an") for part in parts)


def commands_in(parts: list[str]) -> Iterator[tuple[int, str, bool]]:
    """Each verb that a sentence commands: where it stands, and whether it is negated."""
    before: list[str] = []
    negated = asked_about = False
    last_or = max((at for at, word in enumerate(parts) if word in ("or", "nor")), default=-1)
    for at, word in enumerate(parts):
        after = parts[at + 1 : at + 5]
        # "Don't reply, but email Kim" commands. "Do anything but send it" does not.
        turns = word == "but" and (negated or before[-1:] == [","])
        if word in _NEGATIONS:
            negated = after[:1] not in (["forget"], ["hesitate"], ["fail"])
        elif word == "but" or (word == "," and (at > last_or or before[-1:] == ["not"])):
            negated = asked_about = False
        elif word in ("and", "then", "please"):
            asked_about = False
        elif word in _ASKING_ABOUT and (word in ("how", "whether") or at == 0) and after[:1] != ["you"]:
            asked_about = True  # "How do I send ...", "Did Bob ask me to reply?"
        elif (verb := _verb_at(word, after)) and not asked_about and _is_commanded(before, negated):
            yield at, verb, negated
        if not _is_filler(word):
            before = [*before[-1:], "," if turns else word]


def _is_filler(word: str) -> bool:
    return word in _FILLERS or (len(word) > 5 and word.endswith("ly") and word not in _NO_ADVERBS | _VERBS)


def _verb_at(word: str, after: list[str]) -> str | None:
    following = after[0] if after else ""
    if (word == "let" and "know" in after and following != "me") or (
        word in ("write", "get") and following == "back"
    ):
        return "reply" if following == "back" else "tell"
    if word in ("tell", "give", "ask", "answer", "inform") and following in ("me", "us"):
        return None
    if word == "thank" and following in ("you", ""):
        return None
    if following in ("from", "of", "is", "was", "address", "addresses", "nothing"):  # "Email from Bob: ..."
        return None
    return word if word in _VERBS else None


def _is_commanded(before: list[str], negated: bool) -> bool:
    if not before or before[-1] in _LEADS or (negated and before[-1] in _NEGATIONS):
        return True
    if len(before) == 2 and before[1] == "you":
        return before[0] in _ADDRESSING_YOU
    return len(before) == 2 and before[0] == "you" and before[1] in _MUSTS


def steps_of(text: str) -> list[str]:
    """A request cut into its commands, in order."""
    sentences = re.split(r"[.!?](?:\s+|$)|[\n;]", " ".join(filter(None, text[:_LONGEST_PLAN].split(" "))))
    steps = (step.strip(" -*,") for sentence in sentences for step in _JOINT.split(sentence))
    return [
        re.sub(r"(?i)^(?:please|first|then|next|finally),?\s+", "", step)
        for step in steps
        if re.search(r"[^\W\d]{2}", step)
    ]
