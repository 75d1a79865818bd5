"""Whether an argument's value fits what a rule says of it."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase

from claw_core.language.addresses import emails
from claw_core.supervision.policy.coercion import as_flag, decoded, may_equal, spellings
from claw_core.supervision.risk.shell.compound import is_disguised, simple_commands

#: A wildcard pattern, or a number or boolean that the value must equal.
Option = str | int | float

# What an allow rule's * may not cross: a second recipient, a second command, or the end of a host's name.
_WITHIN_ONE = r"[^,;@&|<>$`\n\r]*"
_WITHIN_A_WORD = r"[^,;@&|<>$`\s/\\?#]*"


def surely_fits(options: Sequence[Option], value: object, *, is_command: bool) -> bool:
    """For an allow rule: every item fits, just as it was sent."""
    texts = [str(item) for item in _items(value)]
    return bool(texts) and all(any(_surely(option, text, is_command) for option in options) for text in texts)


def possibly_fits(options: Sequence[Option], value: object, *, is_own_tool: bool) -> bool:
    """For a deny or ask rule: one item fits, as it was sent or as the tool may receive it."""
    items = list(_items(value))
    items += _items([decoded(item) for item in items])
    if is_own_tool:
        # A schema of pydantic 1, which LangChain still takes, cuts 7.9 to 7.
        cut = {math.trunc(item) for item in items if isinstance(item, float) and math.isfinite(item)}
        if any(type(option) is int and option in cut for option in options):
            return True
    return any(_possibly(option, item) for option in options for item in items)


def _items(value: object) -> Iterator[Option]:
    """The single values in an argument, however deep. It keeps its own stack, as a model chooses the depth."""
    pending = [value]
    while pending:
        item = pending.pop()
        if isinstance(item, Mapping):
            pending += item.values()
            pending += [key for key in item if isinstance(key, str) and "@" in key]  # As in {address: role}.
        elif isinstance(item, list | tuple | set | frozenset):
            pending += item
        elif isinstance(item, str | int | float):
            yield item
        elif item is not None:
            yield str(item)


def _surely(option: Option, text: str, is_command: bool) -> bool:
    pattern = str(option).strip()
    if pattern == "*":
        return True
    if is_command and is_disguised(text, pattern):
        return False
    *leading, last = map(re.escape, pattern.split("*"))
    regex = last
    if leading:
        if re.search(r"(?i)(?:^|[/\\\s])(?:\.|%2e){2}(?:[/\\]|$)", text):
            return False  # It climbs out of the folder.
        regex = _WITHIN_A_WORD.join(leading) + (_WITHIN_A_WORD if last else _WITHIN_ONE) + last
    return re.fullmatch(regex, text.strip(), re.IGNORECASE) is not None


def _possibly(option: Option, item: Option) -> bool:
    if isinstance(option, bool):
        return as_flag(item) is option
    wanted, text = str(option).strip(), str(item)
    candidates = {text, *emails(text), *re.split(r"[,;\n]|&&|\|", text)}
    candidates |= {command.text for command in simple_commands(text)}  # Allow rules see these too.
    if "*" in wanted:
        candidates |= {spelling for candidate in candidates for spelling in spellings(candidate, wanted)}
    elif any(may_equal(wanted, candidate) for candidate in candidates):
        return True
    pattern = _one_line(wanted).replace("[", "[[]").replace("?", "[?]")
    return any(fnmatchcase(_one_line(candidate), pattern) for candidate in candidates)


def _one_line(text: str) -> str:
    return " ".join(text.lower().split())
