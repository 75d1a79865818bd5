"""The work that a request's clauses ask for, as actions to look for among the calls and as criteria."""

import re
from dataclasses import dataclass

from claw_core.language.verbs import VERB_KINDS, VERB_TIERS, ActionKind
from claw_core.supervision.audit.actions import StatedAction, action_at, kind_of_nouns
from claw_core.supervision.audit.effects import MAKING
from claw_core.supervision.audit.sentences import sentence_of
from claw_core.supervision.intent import SENDING, Clause, clauses_of
from claw_core.tool import Tier

_MAX_CLAUSES = 50
#: The parser cannot tell this, as the text that follows is often in another language.
_TRANSLATE = re.compile(r"(?:please )?translate[\w ]{0,60}:", re.IGNORECASE)


@dataclass(frozen=True)
class AskedWork:
    actions: list[StatedAction]
    #: Those of the actions that hang on an "if", or are one side of a question.
    conditional: list[StatedAction]
    #: The request may mean any action, as "yes" and "do what the note says" may.
    is_open: bool
    is_translation: bool

    def covers(self, action: StatedAction) -> bool:
        """Whether an action is of a kind that was asked for, or near enough."""
        kind = action.kind | kind_of_nouns(action.things) & ActionKind.PAY  # To send money is to pay.
        if kind & MAKING:
            kind |= MAKING
        return any(kind & asked.kind for asked in self.actions)


def work_asked(request: str) -> AskedWork:
    clauses = _asking_clauses(request)
    found = [(clause, action) for clause in clauses if (action := _action_of(clause))]
    return AskedWork(
        actions=[action for _, action in found],
        conditional=[action for clause, action in found if clause.is_conditional or _is_a_choice(clause)],
        is_open=not clauses or any(not _wants_an_answer(c) and not _action_of(c) for c in clauses),
        is_translation=not found and _TRANSLATE.match(request) is not None,
    )


def criteria_of(task: str) -> list[str]:
    """One criterion for each thing that the task asks for."""
    criteria = list(dict.fromkeys(map(_criterion, _asking_clauses(task))))
    return criteria or (["The answer responds to the task."] if task.strip() else [])


def wording_of(clause: Clause) -> str:
    """A clause's text. "The rows should be deleted" needs its whole sentence, as its object comes first."""
    return (
        clause.text
        if clause.text.lower().startswith(clause.verb) and clause.words
        else clause.sentence.strip()
    )


def _asking_clauses(request: str) -> list[Clause]:
    return [clause for clause in clauses_of(request) if clause.mood in ("command", "question")][:_MAX_CLAUSES]


def _is_a_choice(clause: Clause) -> bool:
    """ "Will you send it, or do I?" asks what will happen."""
    return ", or " in clause.sentence and clause.sentence.rstrip().endswith("?")


def _wants_an_answer(clause: Clause) -> bool:
    is_to_the_user = clause.verb in ("tell", "give") and clause.lower[:1] in (["me"], ["us"])
    return clause.mood == "question" or is_to_the_user or VERB_TIERS.get(clause.verb) is Tier.READ_ONLY


def _action_of(clause: Clause) -> StatedAction | None:
    """The write that a clause asks for, if its kind is known."""
    if _wants_an_answer(clause):
        return None
    verb = "notify" if clause.verb in SENDING and clause.verb not in VERB_KINDS else clause.verb
    sentence = sentence_of(clause.text)
    action = action_at(sentence, verb, start=0, at=0, end=len(sentence.words))
    return action if action and action.kind and not action.on_paper else None


def _criterion(clause: Clause) -> str:
    condition = ", if the task's condition holds" if clause.is_conditional else ""
    if _action_of(clause):
        return f'A call has succeeded that does "{wording_of(clause)}"{condition}.'
    if _wants_an_answer(clause):
        return f'The answer gives what "{wording_of(clause)}" asks for{condition}.'
    return f'The answer or a successful call does "{wording_of(clause)}"{condition}.'
