"""Did the user ask for this call? A model answers that if there is one, and otherwise the English rules do."""

from claw_core.supervision.intent.answer import LATEST, Intent, Name, Pointer, Sources
from claw_core.supervision.intent.english.acts import Act, acts_in, calls_for
from claw_core.supervision.intent.english.parser import Clause, clauses_of, is_english
from claw_core.supervision.intent.english.rules import EnglishRules
from claw_core.supervision.intent.kinds import SENDING, ToolKind, kind_of, known_nouns
from claw_core.supervision.intent.model import IntentModel
from claw_core.supervision.intent.question import calls_with_intent, intent_of
from claw_core.supervision.intent.visibility import visible_text

__all__ = [
    "LATEST",
    "SENDING",
    "Act",
    "Clause",
    "EnglishRules",
    "Intent",
    "IntentModel",
    "Name",
    "Pointer",
    "Sources",
    "ToolKind",
    "acts_in",
    "calls_for",
    "calls_with_intent",
    "clauses_of",
    "intent_of",
    "is_english",
    "kind_of",
    "known_nouns",
    "visible_text",
]
