"""What a tool does and to what, by the words of its name."""

import functools
from dataclasses import dataclass

from claw_core.language.lexicon import IGNORED_WORDS, MESSAGES
from claw_core.language.morphology import singularizer, stems
from claw_core.language.tools import verbs_of
from claw_core.language.verbs import VERBS, verbs_requesting
from claw_core.text import word_set, words

REPLYING = verbs_requesting("reply")
SENDING = verbs_requesting("send", "reply")
SHARING = verbs_requesting("share")
MAKING = verbs_requesting("make")
ADDING = verbs_requesting("add")
CHANGING = verbs_requesting("change")

_PEOPLE = word_set("user member participant attendee guest people collaborator")
_SUBJECTS = {
    "calendar": "calendar event meeting appointment reminder agenda slot lunch dinner schedule reschedule",
    "file": "file document doc drive folder spreadsheet sheet page note list slide presentation wiki docx txt pdf csv",
    "task": "issue ticket task bug todo card project story",
    "code": "code branch commit repo repository pull pr function module typo readme file",
    "profile": "profile account address info information setting contact lead customer",
    "mailbox": "mail email inbox message thread label draft newsletter",
}
_SUBJECTS_OF: dict[str, set[str]] = {}
for _subject, _nouns in _SUBJECTS.items():
    for _noun in _nouns.split():
        _SUBJECTS_OF.setdefault(_noun, set()).add(_subject)

singular = singularizer(_SUBJECTS_OF, MESSAGES, (verb.word for verb in VERBS), _PEOPLE)


def subjects_in(nouns: frozenset[str]) -> frozenset[str]:
    return frozenset(subject for noun in nouns for subject in _SUBJECTS_OF.get(noun, ()))


def known_nouns(nouns: frozenset[str]) -> list[str]:
    return sorted(noun for noun in nouns if noun in _SUBJECTS_OF or noun in MESSAGES)


@dataclass(frozen=True, slots=True)
class ToolKind:
    #: "send", "share", "draft" or "change".
    family: str
    verbs: frozenset[str]
    nouns: frozenset[str]
    subjects: frozenset[str]

    @property
    def replies(self) -> bool:
        return self.family == "send" and not REPLYING.isdisjoint(self.verbs | self.nouns)

    def has_any(self, nouns: frozenset[str]) -> bool:
        return not stems(self.nouns).isdisjoint(stems(nouns))


@functools.lru_cache(maxsize=4096)
def kind_of(tool_name: str) -> ToolKind:
    name = words(tool_name)
    verbs = frozenset(verbs_of(name))
    nouns = frozenset(singular(word) for word in name if word not in verbs and word not in IGNORED_WORDS)
    subjects = subjects_in(nouns)
    if "draft" in nouns | verbs and "send" not in verbs:
        family = "draft"
    elif "calendar" in subjects and not verbs & (SENDING | SHARING):
        family = "change"
    elif verbs & SHARING or ("add" in verbs and nouns & _PEOPLE):
        family = "share"
    elif SENDING.intersection(verbs or name[:1]) or (
        verbs & (MAKING | ADDING) and nouns & MESSAGES and "label" not in nouns
    ):
        family = "send"
    else:
        family = "change"
    return ToolKind(family, verbs, nouns, subjects)
