"""The common words, other than verbs, that more than one part of claw knows."""

from claw_core.language.morphology import noun_set
from claw_core.language.tokenizer import lower_words
from claw_core.text import word_set

DETERMINERS = word_set("a an the my our your his her their its this that these those")
QUANTIFIERS = word_set("all both each every")
OBJECT_PRONOUNS = word_set("me us you him her them it")
PREPOSITIONS = word_set("to for from in into on of at by with about as")
QUESTION_WORDS = word_set("what which who whom whose when where why how")
#: A sentence that opens with one of these asks for a yes or a no.
AUXILIARIES = word_set("is are was were am do does did has have")
#: Words that say nothing of what a text is about. The single letters are what is left of contractions.
STOP_WORDS = (
    DETERMINERS
    | OBJECT_PRONOUNS
    | PREPOSITIONS
    | AUXILIARIES
    | (QUESTION_WORDS - {"who"})
    | word_set(
        """i we he she they be been had will would can could should may and or but if so then than not no please
        also just there here any each some up out re s t ll ve d m"""
    )
)
IGNORED_WORDS = STOP_WORDS | word_set("who all every fw fwd")

DAYS = word_set("monday tuesday wednesday thursday friday saturday sunday")
MONTHS = word_set("january february march april may june july august september october november december")

MESSAGES = noun_set("message mail email reply comment dm tweet post sms")
#: A tool so named runs whatever it is given.
INTERPRETERS = word_set("shell bash sh zsh powershell terminal cmd repl interpreter subprocess")


def keywords(text: str) -> list[str]:
    """The words that say what a text is about, each once and in lower case."""
    return [word for word in dict.fromkeys(lower_words(text)) if word not in IGNORED_WORDS]
