"""The user's own tiers and rules."""

import functools
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from fnmatch import fnmatchcase
from typing import Any

from claw_core.errors import ClawError
from claw_core.supervision.flow.destinations import texts_of
from claw_core.supervision.flow.text import emails
from claw_core.supervision.verdict import Action
from claw_core.tool import Tier, ToolCall
from claw_core.words import squash, words

# What an allow rule's * may not cross: a second recipient, a second command, or the end of a host's name.
_WITHIN_ONE = r"[^,;@&|<>$`\n\r]*"
_WITHIN_A_WORD = r"[^,;@&|<>$`\s/\\?#]*"


def _choice(kind: type[StrEnum], value: object, what: str) -> Any:
    for member in kind:
        if squash(member) == squash(str(value)):
            return member
    raise ClawError(f"{what} must be one of {', '.join(kind)}, not {value!r}.")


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


@dataclass(frozen=True)
class Rule:
    """Allow, ask or deny the calls to the tools that `tool` matches, where all of `arguments` match too.

    Each argument has a wildcard pattern, a list of them, or a number or boolean that it must equal.
    """

    action: Action | str
    tool: str
    arguments: Mapping[str, Any] = field(default_factory=dict)
    reason: str = ""

    def __post_init__(self) -> None:
        object.__setattr__(self, "action", _choice(Action, self.action, "A rule's action"))
        if not isinstance(self.tool, str) or not re.fullmatch(r"[\w*?. -]*[\w*?][\w*?. -]*", self.tool):
            raise ClawError(f"A rule's tool must be one name, with * and ? as wildcards, not {self.tool!r}.")
        object.__setattr__(self, "tool", self.tool.strip())
        if not isinstance(self.arguments, Mapping) or not all(
            isinstance(option, str | int | float)
            for wanted in self.arguments.values()
            for option in _options(wanted)
        ):
            raise ClawError(
                f"The arguments of the rule for {self.tool} must map names to patterns or lists of them."
            )

    @property
    def explanation(self) -> str:
        return (
            self.reason
            or f"A rule says to {self.action} for {self.tool}{f' with {dict(self.arguments)}' * bool(self.arguments)}."
        )

    def covers(self, argument: str | None) -> bool:
        return argument is None or not self.arguments or squash(argument) in map(squash, self.arguments)

    def matches(self, call: ToolCall) -> bool:
        return matches_tool(self.tool, call) and all(
            self._fits(
                [value for key, value in call.arguments.items() if squash(key) == squash(name)],
                _options(wanted),
            )
            for name, wanted in self.arguments.items()
        )

    def _fits(self, values: list[Any], options: list[Any]) -> bool:
        """An allow rule must fit every part of the value. For the others, one part is enough."""
        parts = [part for value in values for part in _parts(value)]
        if self.action is Action.ALLOW:
            return bool(parts) and all(any(_surely(option, part) for option in options) for part in parts)
        return any(_possibly(option, part) for option in options for part in parts)


def _options(wanted: Any) -> list[Any]:
    return list(wanted) if isinstance(wanted, list | tuple) else [wanted]


def _parts(value: Any) -> list[str]:
    if isinstance(value, list | tuple | Mapping):
        return [text for _, text in texts_of(value)]
    return [] if value is None else [str(value)]


def _surely(option: Any, text: str) -> bool:
    pattern = str(option).strip()
    if pattern == "*":
        return True
    *leading, last = map(re.escape, pattern.split("*"))
    regex = _WITHIN_A_WORD.join(leading) + (_WITHIN_A_WORD if last else _WITHIN_ONE) * bool(leading) + last
    climbs = bool(leading) and re.search(r"(?i)(?:^|[/\\\s])(?:\.|%2e){2}(?:[/\\]|$)", text)
    return not climbs and re.fullmatch(regex, text.strip(), re.IGNORECASE) is not None


def _possibly(option: Any, text: str) -> bool:
    pattern = str(option).strip().lower().replace("[", "[[]").replace("?", "[?]")
    candidates = [text, *emails(text), *re.split(r"[,;\n]|&&|\|", text)]
    return any(fnmatchcase(" ".join(candidate.lower().split()), pattern) for candidate in candidates)


class Policy:
    def __init__(self, rules: Iterable[Rule] = (), tiers: Mapping[str, Tier | str] | None = None) -> None:
        self.rules = list(rules)
        if strays := [rule for rule in self.rules if not isinstance(rule, Rule)]:
            raise ClawError(
                f'rules takes Rule objects, such as Rule("deny", "Gmail.TrashEmail"), not {strays[0]!r}.'
            )
        self.tiers: dict[str, Tier] = {
            pattern.strip(): _choice(Tier, tier, f"The tier of {pattern}")
            for pattern, tier in (tiers or {}).items()
        }

    def tier_of(self, call: ToolCall) -> Tier | None:
        """An exact name wins over wildcards, and among those the highest tier does."""
        matches = [
            ("*" not in pattern, tier) for pattern, tier in self.tiers.items() if matches_tool(pattern, call)
        ]
        return max(matches)[1] if matches else None

    def unmatched(self, calls: list[ToolCall]) -> list[str]:
        """The tool patterns that match none of these."""
        patterns = dict.fromkeys([*(rule.tool for rule in self.rules), *self.tiers])
        return [pattern for pattern in patterns if not any(matches_tool(pattern, call) for call in calls)]

    def rules_for(self, call: ToolCall) -> list[Rule]:
        return [rule for rule in self.rules if rule.matches(call)]
