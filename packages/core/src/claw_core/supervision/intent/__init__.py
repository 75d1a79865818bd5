"""Did the user ask for this call? A model answers that if there is one, and otherwise the English rules do."""

from claw_core.supervision.intent.english.parser import Clause, clauses_of

__all__ = ["Clause", "clauses_of"]
