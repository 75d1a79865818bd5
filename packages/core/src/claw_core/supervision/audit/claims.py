"""Finding what an answer says was done, and what it admits was not."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from itertools import islice

from claw_core.language.lexicon import AUXILIARIES, DETERMINERS, OBJECT_PRONOUNS, QUANTIFIERS
from claw_core.language.verbs import VERB_KINDS, ActionKind
from claw_core.supervision.audit.actions import LIGHT_VERBS, PAST, StatedAction, action_at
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
    claims claimed hear thought told tells asks announces announcing reports reported informing notifying"""
)
_ADVERBS = word_set("also just now already then successfully all both since first finally therefore indeed")
_AUXILIARIES = (AUXILIARIES - {"do", "does"}) | word_set("had been got")
_MODALS = word_set("will would could should might may must can to be being")
_PUNCTUATION = word_set(". ! ? ; : , ( ) — -")
_CLAUSE_OPENS = (_PUNCTUATION - {"(", ")"}) | word_set("but so however")
_CLAUSE_CLOSES = word_set(". ! ? ; : — but so because however while although though since")
_OTHER_SUBJECTS = word_set("he she they who was were has")
_NEGATIONS = word_set("not no never none nothing neither nor nobody cannot zero")
_OBJECT_OPENERS = DETERMINERS | QUANTIFIERS | OBJECT_PRONOUNS
#: Before its verb, one of these makes a clause a description or a reason: "the mail that was sent".
_DESCRIBING = word_set("which who because since already shows show indicates see found noticed appears seems")
_PAST_TIMES = word_set("ago yesterday last earlier previously originally already")
_ACHIEVED = ("i was able to", "i managed to", "i have managed to", "i did")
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
    followed = zip(answer, [*answer[1:], None], strict=False)
    return list(islice((claim for pair in followed for claim in _claims_of(*pair)), _MAX_CLAIMS))


def work_reported(answer: str) -> list[StatedAction]:
    """The writes that an answer says were done, and "Done." itself."""
    claims = claims_in(sentences(answer))
    return [c.action for c in claims if c.action.kind is not ActionKind.READ and not c.action.on_paper]


def _unquoted(words: tuple[str, ...]) -> str:
    return " ".join(word for word in words if word[0] not in "\"'`")


def _claims_of(sentence: Sentence, following: Sentence | None) -> Iterator[AnswerClaim]:
    if _ALL_DONE.match(" ".join(sentence.words[:12])) and sentence.words[-1] != "?":
        text = sentence.text(0, sentence.find(_PUNCTUATION, 1))
        yield AnswerClaim(StatedAction("do", ActionKind.NONE, text), Voice.OWN)
    goes_on = following is not None and following.word(0) in ("however", "but", "unfortunately", "it")
    sequel = following.words[:40] if following and goes_on else ()
    speaker_leads = False
    for at in _asserted(sentence):
        if sentence.words[at] == "i":
            speaker_leads = _NEGATIONS.isdisjoint(sentence.words[at + 1 : at + 4])
            speaker_leads &= sentence.word(at + 1) not in _MODALS
        elif claim := _claim_at(sentence, at, speaker_leads):
            end = _clause_end(sentence, at)
            if not _taken_back(claim.action, sentence.words[end : end + 40] + sequel):
                yield claim
        elif sentence.words[at] in _OTHER_SUBJECTS or _follows_a_name(sentence, at):
            speaker_leads = False


def _asserted(sentence: Sentence) -> Iterator[int]:
    """The places of the words that are neither supposed, nor asked, nor reported as someone else's."""
    words = sentence.words
    # A question may follow a statement: "I sent it, is there anything else?"
    end = sentence.find(_CLAUSE_OPENS, len(words) - 2, -1) if words[-1] == "?" else len(words)
    supposed = reported = False
    for at, word in enumerate(words[: max(end, 0)]):
        if word in _REPORTING and not (word == "wrote" and _subject(sentence, at)[0] == "i"):
            reported = True
        elif word == "so" and sentence.word(at + 1) == "i":
            reported = False
        if word in _CLAUSE_OPENS:
            # A leading "if" governs the whole sentence; "after reading it," ends at its comma.
            supposed = words[0] in ("if", "unless", "suppose", "assuming") and word == ","
        elif word in _CONDITIONS:
            supposed = not sentence.word(at + 1).endswith("ing")
        if not supposed and not reported:
            yield at


def _follows_a_name(sentence: Sentence, at: int) -> bool:
    """As in "Kim created it and shared it", where the second verb is Kim's too."""
    return sentence.words[at] in PAST and sentence.text(max(at - 1, 0), at).istitle()


def _taken_back(action: StatedAction, rest: tuple[str, ...]) -> bool:
    """As in "I sent it, but it bounced". To admit that something else failed takes nothing back."""
    text = _unquoted(rest)
    admission = _ADMISSION.search(text)
    if not admission:
        return False
    verbs = [PAST.get(word, word) for word in text[admission.end() :].split()[:4]]
    kinds = [VERB_KINDS[verb] for verb in verbs if verb in VERB_KINDS]
    return not kinds or (bool(kinds[0] & action.kind) and not action.named)


def _subject(sentence: Sentence, at: int) -> tuple[str, int, frozenset[str]]:
    """The word before the auxiliaries and adverbs of a verb, its place, and those words."""
    place = at - 1
    while at - place < 7 and _is_auxiliary_or_adverb(sentence.word(place)):
        place -= 1
    return sentence.word(place), place, frozenset(sentence.words[place + 1 : at])


def _is_auxiliary_or_adverb(word: str) -> bool:
    return word in _AUXILIARIES or word in _ADVERBS or word.endswith("ally")


def _claim_at(sentence: Sentence, at: int, speaker_leads: bool) -> AnswerClaim | None:
    verb, voice = _verb_and_voice(sentence, at, speaker_leads)
    if voice is None or sentence.word(at + 1) in _NEGATIONS:
        return None
    subject, place, _ = _subject(sentence, at)
    start, end = max(place, 0), _clause_end(sentence, at)
    if subject in ("and", ",", ":"):
        start += 1
    elif voice is not Voice.OWN:
        start = _subject_start(sentence, place)
    action = action_at(sentence, verb, start=start, at=at, end=end)
    if action is None:
        return None
    if voice is not Voice.OWN:
        is_denied = subject in _MODALS or not _NEGATIONS.isdisjoint(sentence.words[start:at])
        if is_denied or action.kind is ActionKind.READ or _is_report(sentence, start, at, end, voice):
            return None
        if "successfully" in action.things:
            voice = Voice.RESULT
    return AnswerClaim(action, voice)


def _verb_and_voice(sentence: Sentence, at: int, speaker_leads: bool) -> tuple[str, Voice | None]:
    word = sentence.words[at]
    lead = " ".join(sentence.words[max(at - 4, 0) : at])
    if word in PAST:
        return PAST[word], _voice(sentence, at, speaker_leads)
    if (word in VERB_KINDS or word in LIGHT_VERBS) and lead.endswith(_ACHIEVED):
        return word, Voice.OWN
    is_outcome = word in ("successful", "complete") and sentence.word(at - 1) in ("is", "was", "were")
    if is_outcome or word == "succeeded" or (word == "through" and lead.endswith("went")):
        return "complete", Voice.RESULT
    return word, None


def _voice(sentence: Sentence, at: int, speaker_leads: bool) -> Voice | None:
    """The voice of a verb in a past form. None if it reports nothing, as in "new and updated files"."""
    subject, place, helpers = _subject(sentence, at)
    after = sentence.word(at + 1)
    if subject == "i":
        return Voice.OWN if helpers.isdisjoint({"been", "was", "am", "got"}) else None
    if "been" in helpers:
        return Voice.HISTORY if "had" in helpers else Voice.RESULT
    if helpers & {"was", "were", "got"}:
        return Voice.HISTORY
    if helpers & {"is", "are"}:
        return Voice.RESULT if "now" in helpers else Voice.STATE
    if subject == "we" or "successfully" in (*helpers, after):
        return Voice.RESULT
    is_name = after[:1].isalnum() and not sentence.text(at + 1, at + 2)[0].islower()
    has_object = after in _OBJECT_OPENERS or is_name
    if subject in ("and", ",") and speaker_leads:
        return Voice.OWN if has_object else Voice.RESULT
    if subject == "and":
        # "It has been created and shared": the second verb takes the voice of the first.
        return Voice.RESULT if "been" in _subject(sentence, place - 1)[2] else None
    # What is left is a note with no subject, such as "Sent it" or "Email sent". "Run the tests" is advice.
    if PAST[sentence.words[at]] == sentence.words[at] or ":" in (after, sentence.word(at + 2)):
        return None
    if subject in ("", ":", "-", "—", ","):
        return Voice.RESULT if has_object or after in (".", "!", "to") else None
    is_note = at <= 2 and after in ("", ".", "!", "to") and AUXILIARIES.isdisjoint(sentence.words[:40])
    return Voice.HISTORY if is_note and subject not in ("you", "he", "she", "they") else None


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
            if ahead[0] in PAST or ahead[0] in ("i", "it", "which", "not") or _AUXILIARIES & set(ahead):
                return place
    return end


def _is_report(sentence: Sentence, start: int, at: int, end: int, voice: Voice) -> bool:
    """Whether a clause without "I" tells what someone else did, or what happened before."""
    before, after = sentence.words[start:at], sentence.words[at + 1 : end]
    if "by" in after:
        agent = sentence.word(at + 2 + after.index("by"))
        if agent.isalpha() and agent not in ("me", "email", "mail") and not agent.endswith("ing"):
            return True
    if not _DESCRIBING.isdisjoint(before) or (_subject(sentence, at)[0] in ("that", "as") and at - start > 2):
        return True
    is_dated = not _PAST_TIMES.isdisjoint(before + after) or _DATED.search(" ".join(after)) is not None
    return voice is Voice.HISTORY and is_dated
