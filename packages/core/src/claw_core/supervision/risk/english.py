"""The tier of a request in English: what it tells someone to do, not what it mentions."""

import re
from collections.abc import Iterator

from claw_core.supervision.risk.finding import Risk, highest
from claw_core.supervision.risk.shell import assess_shell, is_known_program
from claw_core.supervision.risk.verbs import object_of, tier_of_act, with_phrasal_verbs
from claw_core.supervision.risk.vocabulary import ALSO_NOUNS, EFFECTS, ERASING_VERBS, VERB_TIERS
from claw_core.text import excerpt, word_set
from claw_core.tool import Tier

_UNKNOWN = Risk(Tier.WRITE, "Nothing says what the request does, so it is taken to change something.")
_QUESTION = Risk(Tier.READ_ONLY, "The request only asks a question.")

_SENTENCE_END = re.compile(r"(?<=[.!?;])\s+|\n+|,? and then |, (?:and|then|if so),? ", re.I)
_CLAUSE_END = re.compile(r"[,:] | (?:and|then|but|so|after that) ", re.I)
_LEAD_IN = re.compile(
    r"(?:[\W\d]+|(?:please|kindly|now|just|also|first|next|then|and|but|ok|okay|yes|hi|hey|hello|thanks|thank you"
    r"|go ahead|help me|let'?s|try to|(?:make|be) sure to|(?:do not|don't) forget to|why (?:not|don't you)"
    r"|(?:can|could|would|will) (?:you|we)|(?:i|we)(?:'d| would)? (?:want|need|like)(?: you)? to"
    r"|(?:you|we) (?:should|must|need to|have to|can)|(?!reply|apply)\w{3,}ly)\b)*",
    re.I,
)
_NEGATIONS = word_set("don't dont never not no without avoid")
_QUESTION_WORDS = word_set(
    """what what's which who who's whom whose when where where's why how how's is are was were am does did
    has should can could would will may any isn't aren't doesn't"""
)
_SUBJECTS = word_set("i you we they")
_WANTED_GONE = re.compile(
    r"\b(?:(?:should|must|needs? to|has to|have to) be|(?:want|need) (?:\w+ ){1,5}?)\s?"
    r"(deleted|removed|erased|wiped|dropped|destroyed|purged|cancell?ed)\b"
)
#: Common in English sentences and rare in commands.
FUNCTION_WORDS = word_set(
    "the an my me our your this that these those it them is are and to of for with about what how please"
)


def assess_english(text: str) -> Risk:
    plain = re.sub(r"[^\S\n]+", " ", text).replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
    sentences = _SENTENCE_END.split(plain)
    return highest((risk for sentence in sentences for risk in _sentence(sentence)), _UNKNOWN)


def _sentence(sentence: str) -> Iterator[Risk]:
    clauses = [clause for clause in map(_without_lead_in, _CLAUSE_END.split(sentence)) if clause]
    asks = sentence.rstrip().endswith("?")
    recognised = False
    for clause in clauses:
        words = with_phrasal_verbs(re.findall(r"[^\W_]+(?:'\w+)?", clause.lower()))
        if not words:
            continue
        verb, rest = words[0], words[1:]
        if verb in _NEGATIONS or words[:2] == ["do", "not"]:
            recognised = True
        elif _opens_question(words, asks):
            yield _QUESTION
            return  # In "How do I stop and delete it?" the later verbs are part of the question.
        elif verb in ("tell", "give") and rest[:1] in (["me"], ["us"]) and "access" not in rest:
            recognised = True
            yield _QUESTION
        elif verb in VERB_TIERS and not (recognised and verb in ALSO_NOUNS and not rest):
            recognised = True
            yield from _order(clause, verb, rest)
            if verb in ("explain", "describe", "show") and "how" in rest:
                return
        elif gone := _WANTED_GONE.search(clause.lower()):
            yield Risk(Tier.DESTRUCTIVE, f"The request wants something {gone[1]}.")
        elif erasing := ERASING_VERBS.intersection(b for a, b in zip(words, rest, strict=False) if a == "to"):
            yield Risk(
                Tier.DESTRUCTIVE, f'The request says "{min(erasing)}", which {EFFECTS[Tier.DESTRUCTIVE]}.'
            )
        elif is_known_program(verb) and re.search(r" --?\w", clause):
            yield assess_shell(clause.strip("`."))
    if clauses and not recognised:
        is_english = not FUNCTION_WORDS.isdisjoint(sentence.lower().split())
        yield _QUESTION if asks and is_english else _UNKNOWN


def _without_lead_in(clause: str) -> str:
    lead_in = _LEAD_IN.match(clause)
    return clause[lead_in.end() :] if lead_in else clause


def _opens_question(words: list[str], asks: bool) -> bool:
    if words[0] in ("do", "have"):
        return not _SUBJECTS.isdisjoint(words[1:2])
    # "When you are done, delete it" is no question.
    return words[0] in _QUESTION_WORDS and (asks or words[0] not in ("when", "where", "should", "any"))


def _order(clause: str, verb: str, rest: list[str]) -> Iterator[Risk]:
    if verb in ("run", "execute"):
        quoted = re.search(r"`([^`]+)`", clause)
        command = quoted[1] if quoted else clause.partition(" ")[2].rstrip(".?!")
        if is_known_program(command.partition(" ")[0]):
            yield assess_shell(command)
            return
    tier, _ = tier_of_act(verb, object_of(rest))
    if verb == "push" and "force" in rest:
        tier = Tier.DESTRUCTIVE
    elif verb in ("send", "give", "move") and (
        re.match(r"\w+ (?:\w+ )?[$€£]\d", clause) or "access" in rest[:3]
    ):
        tier = Tier.HIGH_IMPACT
    yield Risk(tier, f'The request says "{excerpt(clause.rstrip(".?!"), 40)}", which {EFFECTS[tier]}.')
