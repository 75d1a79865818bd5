"""The patterns by which rules, tiers and limits name tools and users."""

import functools
import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

from claw_core.errors import ClawError
from claw_core.text import squash, words
from claw_core.tool import ToolCall, name_digest

#: A provider's prefix, its separator and the letter after that.
_LONGEST_PREFIX = 34


@functools.lru_cache(maxsize=4096)
def _names_tool(pattern: str, name: str) -> bool:
    """Case and separators do not count, but a separator before a wildcard ends a word, and a dot a toolkit."""
    toolkit, dot, _ = pattern.partition(".")
    if (
        dot
        and "." in name
        and not fnmatchcase(squash(name.partition(".")[0]), re.sub(r"[^\w*?]|_", "", toolkit).lower())
    ):
        return False
    pieces = re.findall(r"[^\W_]|[\W_](?<![*?])(?=\*)|[*?]", pattern.lower())
    regex = "".join({"*": ".*", "?": "_?[^_]"}.get(p) or (f"_?{p}" if p.isalnum() else "_") for p in pieces)
    return re.fullmatch(f"{regex}_?", "_".join(words(name)) + "_") is not None


def matches_tool(pattern: str, call: ToolCall) -> bool:
    return _names_tool(pattern, call.name) or bool(
        call.provider_name and _names_tool(pattern, call.provider_name)
    )


def matches_other_name(pattern: str, call: ToolCall) -> bool:
    return any(_names_tool(pattern, name) for name in call.other_names)


def matches_under_any_prefix(pattern: str, call: ToolCall) -> bool:
    """Whether the pattern, less some leading words, names a hosted tool by its toolkit or by its digest."""
    if not call.provider_name:
        return False
    if pattern.lower().endswith(f"_{name_digest(call.provider_name)}"):
        return True
    rests = (
        pattern[separator.end() :] for separator in re.finditer(r"[_ -](?=[^\W_])", pattern[:_LONGEST_PREFIX])
    )
    return any(_names_tool(rest, call.provider_name) for rest in rests)


def is_exact(pattern: str) -> bool:
    return "*" not in pattern and "?" not in pattern


def checked_tool(pattern: object, owner: str) -> str:
    """`owner` is "rule" or "limit", for the error."""
    if not isinstance(pattern, str) or not re.fullmatch(r"[\w*?. -]*[\w*?][\w*?. -]*", pattern):
        raise ClawError(f"A {owner}'s tool must be one name, with * and ? as wildcards, not {pattern!r}.")
    return pattern.strip()


def checked_users(users: object, owner: str) -> tuple[str, ...]:
    patterns = [users] if isinstance(users, str) else users
    if not isinstance(patterns, list | tuple | set | frozenset) or not all(
        isinstance(pattern, str) and pattern.strip() for pattern in patterns
    ):
        raise ClawError(
            f'A {owner}\'s users must be a list of patterns, such as ["*@example.com"], not {users!r}.'
        )
    return tuple(sorted(pattern.strip() for pattern in patterns))


def matches_user(patterns: Sequence[str], user_id: str | None, *, restricts: bool) -> bool:
    """A run that names no user could be anyone's, so what restricts holds for it, and what allows does not."""
    if not patterns:
        return True
    if user_id is None:
        return restricts
    # An id may hold brackets, which fnmatch would read as a set of characters.
    return any(
        fnmatchcase(user_id.strip().lower(), pattern.lower().replace("[", "[[]")) for pattern in patterns
    )
