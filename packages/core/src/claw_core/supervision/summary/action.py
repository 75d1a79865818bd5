"""Reading a tool's name as the start of a sentence."""

from claw_core.language.lexicon import PREPOSITIONS
from claw_core.language.tools import verbs_of
from claw_core.supervision.summary.seen import sort_of, sorts_named
from claw_core.text import word_set, words
from claw_core.tool import ToolCall

#: What follows one of these does not exist yet, so an id cannot be its id.
_MAKING = word_set("add create insert new post write")
_JOINTS = PREPOSITIONS | word_set("and or up out off")


def app_and_action(call: ToolCall) -> tuple[str, list[str]]:
    """Both "Gmail.SendEmail" and "GMAIL_SEND_EMAIL" give the app Gmail, and the words "send" and "email"."""
    tool = call.provider_name or call.name
    toolkit, dot, action = tool.rpartition(".")
    name = words(action)
    if dot:
        return "".join(word.capitalize() for word in words(toolkit)), name
    if not (call.provider_name and tool.isupper() and len(name) > 1):
        return "", name
    # The app's name comes first, and runs up to the verb unless that is the last word.
    verbs = verbs_of(name[1:-1])
    start = name.index(verbs[0], 1) if verbs else 1
    return " ".join(name[:start]).title(), name[start:]


def around_object(action: list[str], key: str, *, is_many: bool) -> tuple[list[str], list[str]] | None:
    """The words before and after the thing whose id `key` holds, as in "mark the task" and "as done".

    None if the action is on something else, as "change email labels" is for an email's id.
    """
    sort = sort_of(key)
    if len(action) == 1 or (action and action[-1] in PREPOSITIONS):
        return [*action, "the", *sort] if sort else action, []
    # The last word of each phrase is its noun.
    ends = [end for end in range(2, len(action) + 1) if end == len(action) or action[end] in PREPOSITIONS]
    for end in ends:
        start, noun = _start_of_phrase(action, end), action[end - 1]
        if sort:
            is_named = sorts_named(sort) == sorts_named([noun])
        else:  # A bare "id" could be that of either noun in "remove label from issue".
            is_named = len(ends) == len(words(key)) == 1 and is_many == _is_plural(noun)
        if is_named and start < end and action[start - 1] not in _MAKING:
            phrase = [word for word in action[start:end] if word not in ("a", "an", "the")]
            return [*action[:start], "the", *phrase], action[end:]
    if sort and action[:2] in (["move", "to"], ["mark", "as"]):  # The name leaves its object out.
        return [action[0], "the", *sort], action[1:]
    return None


def _start_of_phrase(action: list[str], end: int) -> int:
    verbs = verbs_of(action[: end - 1])
    openers = [at for at, word in enumerate(action[:end]) if word in _JOINTS]
    return max([0, *openers, *map(action.index, verbs)]) + 1


def _is_plural(noun: str) -> bool:
    return noun.endswith("s") and not noun.endswith(("ss", "us"))
