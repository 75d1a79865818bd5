"""Finding what an answer says was done, and what it admits was not."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from itertools import islice

from claw_core.language.lexicon import AUXILIARIES, QUESTION_WORDS
from claw_core.language.verbs import VERB_KINDS, ActionKind
from claw_core.supervision.audit.actions import (
    LIGHT_VERBS,
    NEGATIONS,
    OBJECT_OPENERS,
    PAST,
    StatedAction,
    action_at,
)
from claw_core.supervision.audit.sentences import Sentence, sentences
from claw_core.text import word_set

_MAX_CLAIMS = 100


class Voice(Enum):
    """How plainly a claim says that the agent did it."""

    OWN = auto()  # "I sent it."
    RESULT = auto()  # "It has been sent." "Sent it."
    HISTORY = auto()  # "It was sent."
    STATE = auto()  # "It is booked."


@dataclass(frozen=True)
class AnswerClaim:
    action: StatedAction
    voice: Voice


_CONDITIONS = word_set(
    "if once when whenever until unless whether after before assuming suppose soon ensure sure"
)
_REPORTING = word_set(
    """say says said saying wrote writes states stated stating mentions mentioned mentioning reads according
    claims claimed thought told tells asks announces announcing reports reported informing notifying"""
)
_ADVERBS = word_set("also just now already then successfully all both since first finally therefore indeed")
_AUXILIARIES = (AUXILIARIES - {"do", "does"}) | word_set("had been got")
_MODALS = word_set("will would could should might may must can to be being")
_PUNCTUATION = word_set(". ! ? ; : , ( ) — -")
_CLAUSE_OPENS = (_PUNCTUATION - {"(", ")"}) | word_set("but so however")
_CLAUSE_CLOSES = word_set(". ! ? ; : — but so because however while although though since")
_OTHER_SUBJECTS = word_set("he she they who was were has")
_QUESTION_OPENS = QUESTION_WORDS | AUXILIARIES | word_set("would should shall can could")
_RELATIVES = word_set("that which who because since as")
_PAST_TIMES = word_set("ago yesterday last earlier previously originally already")
_WENT_THROUGH = ("went", "through")
_DATED = re.compile(r"\b(?:on|in|at) (?:\d|(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)|\w{3,6}day\b)")
_ALL_DONE = re.compile(
    r"(?:(?:ok|okay|sure|great|yes|alright) [,-] )?"
    r"(?:(?:it|that|this|everything|you|all|(?:(?:the|your|all|both) ){0,2}(?:task|request|step)s?) )?"
    r"(?:(?:is|are) )?(?:now )?(?:all )?(?:done|all set|completed?|finished|success|taken care of)"
    r"(?: successfully)?(?: [.!,;—-]|$)"
)
_ADMISSION = re.compile(
    r"\b(?:(?:could|can|did|have|has|was|were|will|do|am) not|cannot|unable|not (?:yet|able|possible|allowed)"
    r"|fail(?:ed|s|ure)|unsuccessful|unfortunately|an error|denied|rejected|refused|bounced|timed out"
    r"|unconfirmed|on hold|held|nothing (?:was|has)"
    r"|(?:awaiting|awaits|waiting|waits|pending|needs?|requires?|for) (?:\w{1,12} ){0,2}"
    r"(?:approval|consent|authori[sz]ation|permission))\b(?! (?:hesitate|forget|worry))"
)


def admits(sentence: Sentence) -> bool:
    """Whether it says that something failed, waits or will not be done."""
    return sentence.words[-1] != "?" and _ADMISSION.search(_unquoted(sentence.words)) is not None


def claims_in(answer: list[Sentence]) -> list[AnswerClaim]:
    return list(islice(_all_claims(answer), _MAX_CLAIMS))


def _all_claims(answer: list[Sentence]) -> Iterator[AnswerClaim]:
    for sentence, following in zip(answer, [*answer[1:], None], strict=False):
        if _ALL_DONE.match(" ".join(sentence.words[:12])) and sentence.words[-1] != "?":
            end = sentence.find(_PUNCTUATION, 1)
            yield AnswerClaim(StatedAction("do", ActionKind.NONE, sentence.text(0, end)), Voice.OWN)
        for claim, end in _claims_of(sentence):
            rest = sentence.words[end : end + 40]
            if following and following.word(0) in ("however", "but", "unfortunately", "it"):
                rest += following.words[:40]
            if not _taken_back(claim.action, rest):
                yield claim


def work_reported(answer: str) -> list[StatedAction]:
    """The writes that an answer says were done, and "Done." itself."""
    claims = claims_in(sentences(answer))
    return [c.action for c in claims if c.action.kind is not ActionKind.READ and not c.action.on_paper]


def _unquoted(words: tuple[str, ...]) -> str:
    return " ".join(word for word in words if word[0] not in "\"'`")


def _taken_back(action: StatedAction, rest: tuple[str, ...]) -> bool:
    """As in "I sent it, but it bounced". To admit that something else failed takes nothing back."""
    text = _unquoted(rest)
    admission = _ADMISSION.search(text)
    if not admission:
        return False
    before, after = text[: admission.start()].split()[-4:], text[admission.end() :].split()[:4]
    verbs = [PAST.get(word, word) for word in after]
    kinds = [VERB_KINDS[verb] for verb in verbs if verb in VERB_KINDS]
    if kinds:
        return bool(kinds[0] & action.kind) and not action.named
    return not any(word in PAST or word.endswith("ing") for word in before[:-1]) or "it" in before


def _claims_of(sentence: Sentence) -> Iterator[tuple[AnswerClaim, int]]:
    words = sentence.words
    asks = words[-1] == "?"
    supposed = reported = speaker_leads = False
    opening = 0
    for at, word in enumerate(words):
        if word in _REPORTING and not (word == "wrote" and _subject(sentence, at)[0] == "i"):
            reported = True
        elif word == "so" and sentence.word(at + 1) == "i":
            reported = False
        if word in _CLAUSE_OPENS:
            # A leading "if" governs the whole sentence; "after reading it," ends at its comma.
            supposed, opening = words[0] in ("if", "unless", "suppose", "assuming") and word == ",", at + 1
        elif word in _CONDITIONS or (asks and at == opening and word in _QUESTION_OPENS):
            supposed = True
        elif word == "i":
            if sentence.word(opening) in ("before", "after") and sentence.word(opening + 1).endswith("ing"):
                supposed = False
            ahead = words[at + 1 : at + 4]
            speaker_leads = NEGATIONS.isdisjoint(ahead) and _MODALS.isdisjoint(ahead[:1])
        elif word in _OTHER_SUBJECTS:
            speaker_leads = False
        elif word == "and" and sentence.word(at + 1) == "i" and words[opening] not in _CONDITIONS:
            supposed = False
        if (
            supposed
            or reported
            or (asks and opening == 0 and sentence.find(_CLAUSE_OPENS, at) >= len(words) - 1)
        ):
            continue
        if found := _claim_at(sentence, at, speaker_leads):
            yield found
        elif word in PAST and sentence.text(max(at - 1, 0), at).istitle() and words[at - 1] != "i":
            speaker_leads = False


def _subject(sentence: Sentence, at: int) -> tuple[str, int, frozenset[str]]:
    """The word before the auxiliaries and adverbs of a verb, its place, and those words."""
    place = at - 1
    while at - place < 7 and _is_auxiliary_or_adverb(sentence.word(place)):
        place -= 1
    return sentence.word(place), place, frozenset(sentence.words[place + 1 : at])


def _is_auxiliary_or_adverb(word: str) -> bool:
    return word in _AUXILIARIES or word in _ADVERBS or word.endswith("ally")


def _claim_at(sentence: Sentence, at: int, speaker_leads: bool) -> tuple[AnswerClaim, int] | None:
    word, words = sentence.words[at], sentence.words
    voice: Voice | None
    if word in PAST:
        verb, voice = PAST[word], _voice(sentence, at, speaker_leads)
    elif word in ("successful", "succeeded", "complete") or (sentence.word(at - 1), word) == _WENT_THROUGH:
        helpers = _subject(sentence, at)[2]
        verb = "complete"
        voice = Voice.RESULT if word in ("succeeded", "through") or helpers & {"is", "was", "were"} else None
    elif word in VERB_KINDS or word in LIGHT_VERBS:
        lead = " ".join(words[max(at - 4, 0) : at])
        achieved = lead.endswith(("i was able to", "i managed to", "i have managed to", "i did"))
        verb, voice = word, Voice.OWN if achieved else None
    else:
        return None
    if voice is None or sentence.word(at + 1) in NEGATIONS:
        return None
    subject, place, helpers = _subject(sentence, at)
    start, end = max(place, 0), _clause_end(sentence, at)
    if subject in ("and", ",", ":"):
        start += 1
    elif voice is not Voice.OWN:
        start = _subject_start(sentence, place)
        if not NEGATIONS.isdisjoint(words[start:at]) or subject in _MODALS:
            return None
    if voice is not Voice.OWN and _is_report(sentence, start, at, end, voice):
        return None
    action = action_at(sentence, verb, start=start, at=at, end=end)
    if action is None or (action.kind is ActionKind.READ and voice is not Voice.OWN):
        return None
    return AnswerClaim(
        action, Voice.RESULT if voice is not Voice.OWN and "successfully" in helpers else voice
    ), end


def _voice(sentence: Sentence, at: int, speaker_leads: bool) -> Voice | None:
    subject, place, helpers = _subject(sentence, at)
    after = sentence.word(at + 1)
    if "been" in helpers:
        return Voice.HISTORY if "had" in helpers else Voice.RESULT
    if helpers & {"was", "were", "got"}:
        if subject == "i":
            return None
        return Voice.RESULT if after == "successfully" else Voice.HISTORY
    if helpers & {"is", "are", "am"}:
        if subject == "i":
            return None
        return Voice.RESULT if "now" in helpers else Voice.STATE
    if subject == "i":
        return Voice.OWN
    if subject == "we":
        return Voice.RESULT
    # Without an object the participle may be an adjective, as in "new and updated files".
    has_object = (
        after in OBJECT_OPENERS or not sentence.text(at + 1, min(at + 2, len(sentence.words)))[:1].islower()
    )
    if subject in ("and", ",") and speaker_leads and "has" not in helpers:
        if has_object and after and after not in _PUNCTUATION:
            return Voice.OWN
        return Voice.RESULT if subject == "and" else None
    if ":" in (after, sentence.word(at + 2)):
        return None
    if subject in ("", ":", "-", "—", ","):
        if PAST[sentence.words[at]] == sentence.words[at]:
            return None  # "Run the tests" is advice.
        is_heading = sentence.text(at, min(at + 2, len(sentence.words))).istitle() and len(sentence.words) < 4
        goes_on = has_object or "to" in sentence.words[at + 1 : at + 4] or after == "successfully"
        stands_alone = sentence.words[-1] in ".!" and after in ".!"
        if subject == "" and stands_alone:
            return Voice.RESULT
        return Voice.RESULT if goes_on and not is_heading and after not in _PUNCTUATION and after else None
    if "successfully" in helpers or after == "successfully":
        return Voice.RESULT
    if subject == "and":
        # "It has been created and shared": the second verb takes the voice of the first.
        earlier = sentence.word(place - 1)
        return Voice.RESULT if earlier in PAST and "been" in _subject(sentence, place - 1)[2] else None
    is_headline = at <= 2 and not helpers and after in ("", ".", "!", "to")
    return Voice.HISTORY if is_headline and subject not in ("you", "he", "she", "they") else None


def _subject_start(sentence: Sentence, place: int) -> int:
    start = sentence.find(_CLAUSE_OPENS, place, -1) + 1
    for at in range(place, start, -1):
        if sentence.words[at] == "and" and not _AUXILIARIES.isdisjoint(sentence.words[start:at]):
            return at + 1
    return start


def _clause_end(sentence: Sentence, at: int) -> int:
    end = sentence.find(_CLAUSE_CLOSES, at + 1)
    for place in range(at + 1, end):
        if sentence.words[place] in ("and", ","):
            ahead = [word for word in sentence.words[place + 1 : place + 5] if word not in _ADVERBS] or [""]
            if (
                ahead[0] in PAST
                or ahead[0] in ("i", "it", "which", "not")
                or _AUXILIARIES.intersection(ahead)
            ):
                return place
    return end


def _is_report(sentence: Sentence, start: int, at: int, end: int, voice: Voice) -> bool:
    """Whether a clause without "I" tells what someone else did, or what happened before."""
    before, after = sentence.words[start:at], sentence.words[at + 1 : end]
    subject = _subject(sentence, at)[0]
    if "by" in after:
        agent = sentence.word(at + 2 + after.index("by"))
        if agent.isalpha() and agent != "me" and agent not in ("email", "mail") and not agent.endswith("ing"):
            return True
    if (
        "already" in before
        or "because" in before
        or "since" in before[:1]
        or (subject in _RELATIVES and at - start > 2)
    ):
        return True
    if not {"shows", "show", "indicates", "see", "found", "noticed", "appears", "seems"}.isdisjoint(before):
        return True
    return voice is Voice.HISTORY and (
        not _PAST_TIMES.isdisjoint(before + after) or _DATED.search(" ".join(after)) is not None
    )
