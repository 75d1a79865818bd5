"""The user's own rules and tiers, from code or from TOML."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from claw_core.errors import ClawError
from claw_core.supervision.policy.argument_patterns import possibly_fits, surely_fits
from claw_core.supervision.policy.compound_commands import allowing_each_part, holds_command
from claw_core.supervision.policy.limits import Limit
from claw_core.supervision.policy.patterns import (
    checked_tool,
    checked_users,
    is_exact,
    matches_other_name,
    matches_tool,
    matches_under_any_prefix,
    matches_user,
)
from claw_core.supervision.risk import assess
from claw_core.supervision.verdict import ASKS_FROM, Action
from claw_core.text import squash, word_set
from claw_core.tool import Tier, ToolCall

#: LangChain's names for the input of a tool that takes one. Such a tool gets it under any key.
_LONE_INPUTS = word_set("input toolinput arg1")
#: claw's tools that only look things up, or that hand a call on to be reviewed under its own name.
_UNREVIEWED_TOOLS = word_set(
    """claw_execute claw_list_tools claw_authorize arc_expand_intent arc_classify_risk arc_derive_completion
    arc_audit_completion arc_explain_trace"""
)


def _choice(kind: type[StrEnum], value: object, what: str) -> Any:
    for member in kind:
        if squash(member) == squash(str(value)):
            return member
    raise ClawError(f"{what} must be one of {', '.join(kind)}, not {value!r}.")


def checked_tier(value: object, tool: str) -> Tier:
    """Give the tier that a developer has set for a tool.

    Args:
        value: A `Tier`, or its text.
        tool: The tool's name, for the error.

    Raises:
        ClawError: The value is no tier.
    """
    tier: Tier = _choice(Tier, value, f"The tier of {tool}")
    return tier


@dataclass(frozen=True)
class Rule:
    """Allows, asks about or denies certain calls. Where several match, deny beats ask, and ask beats allow.

    Attributes:
        action: What to do with a call that matches: "allow", "ask" or "deny".
        tool: A tool's name, with * and ? as wildcards. Letter case and separators do not count.
        arguments: The arguments that must all match too. Each has a wildcard pattern, a list of patterns,
            or a number or boolean that it must equal.
        reason: What the model or the approver is told. By default, a sentence that states the rule.
        users: The users to whom it applies, with * and ? as wildcards. By default, all. Letter case does not
            count. In a run that names no user, deny and ask rules apply, and allow rules do not.

    Raises:
        ClawError: The action, the tool, the arguments or the users are not valid.
    """

    action: Action | str
    tool: str
    arguments: Mapping[str, Any] = field(default_factory=dict)
    reason: str = ""
    users: Sequence[str] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "action", _choice(Action, self.action, "A rule's action"))
        object.__setattr__(self, "tool", checked_tool(self.tool, "rule"))
        object.__setattr__(self, "users", checked_users(self.users, "rule"))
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
        """The rule's reason, or else a sentence that states the rule."""
        condition = f" with {dict(self.arguments)}" if self.arguments else ""
        return self.reason or f"A rule says to {self.action} for {self.tool}{condition}."

    def covers(self, argument: str | None) -> bool:
        """Say whether this allow rule sets aside a reason to ask. It vouches only for the arguments that it
        names.

        Args:
            argument: The argument that the reason is about, or None if it is about the call as a whole.
        """
        return argument is None or squash(argument) in map(squash, self.arguments)

    def applies_to(self, user_id: str | None) -> bool:
        """Say whether the rule is for this user.

        Args:
            user_id: The user for whom a call is made, or None if the run names none.
        """
        return matches_user(self.users, user_id, restricts=self.action is not Action.ALLOW)

    def matches(self, call: ToolCall) -> bool:
        """Say whether the rule applies to a call.

        An allow rule applies only as it is written. Deny and ask rules also apply under the tool's other
        names, and to the values that the tool will receive after conversion.

        Args:
            call: The call that is being judged.
        """
        if not self.applies_to(call.user_id):
            return False
        if self.action is Action.ALLOW:
            return matches_tool(self.tool, call) and all(
                surely_fits(_options(wanted), _values_named(name, call), is_command=holds_command(name, call))
                for name, wanted in self.arguments.items()
            )
        is_named = matches_tool(self.tool, call) or matches_other_name(self.tool, call)
        return is_named and self._possibly_fits(call)

    def binds_delegate(self, call: ToolCall) -> bool:
        """Say whether this deny or ask rule applies to a call by an agent to which its owner delegated a task.

        That agent's toolbox may have another prefix, so the prefix in the rule's `tool` does not count.

        Args:
            call: The delegate's call.
        """
        return self.matches(call) or (matches_under_any_prefix(self.tool, call) and self._possibly_fits(call))

    def _possibly_fits(self, call: ToolCall) -> bool:
        return all(
            possibly_fits(_options(wanted), _values_meant(name, call), is_own_tool=call.origin is None)
            for name, wanted in self.arguments.items()
        )


def _options(wanted: Any) -> list[Any]:
    return list(wanted) if isinstance(wanted, list | tuple) else [wanted]


def _values_named(name: str, call: ToolCall) -> list[Any]:
    return [value for key, value in call.arguments.items() if squash(key) == squash(name)]


def _values_meant(name: str, call: ToolCall) -> list[Any]:
    """The values that may reach the parameter, under whichever name the model sent them."""
    keys = {squash(key) for alias, key in call.argument_aliases.items() if squash(alias) == squash(name)}
    keys.add(squash(name))
    if call.origin is None and len(call.arguments) == 1:
        sent = set(map(squash, call.arguments))
        if not _LONE_INPUTS.isdisjoint(keys | sent):
            keys |= sent
    # An empty default is no argument, or a rule for any `cc` would hold for every mail.
    received = [(key, value) for key, value in call.received.items() if value not in (None, "", [], {})]
    return [value for key, value in (*call.arguments.items(), *received) if squash(key) in keys]


def _refuse_unreviewed(pattern: str, setting: str) -> None:
    if is_exact(pattern) and squash(pattern) in map(squash, _UNREVIEWED_TOOLS):
        raise ClawError(
            f"{setting} would have no effect, because {pattern} is not itself reviewed. "
            'Name the tools that it reaches, such as "Gmail.*", or do not give it to the agent.'
        )


def _check_tier(pattern: str, tier: Tier) -> None:
    if re.search(r"[][,|^$(){}@]", pattern):
        raise ClawError(f"A tier is set for one name, with * and ? as wildcards, not for {pattern!r}.")
    if tier >= ASKS_FROM:
        _refuse_unreviewed(pattern, f"The tier of {pattern}")


class Policy:
    """A supervisor's rules and limits, and the tiers that its user has set by tool name or pattern."""

    def __init__(
        self,
        rules: Iterable[Rule] = (),
        tiers: Mapping[str, Tier | str] | None = None,
        limits: Iterable[Limit] = (),
    ) -> None:
        self.rules, self.limits = list(rules), list(limits)
        for limit in self.limits:
            if not isinstance(limit, Limit):
                raise ClawError(
                    f'limits takes Limit objects, such as Limit("Gmail.Send*", calls=20), not {limit!r}.'
                )
            _refuse_unreviewed(limit.tool, f"The limit on {limit.tool}")
        if strays := [rule for rule in self.rules if not isinstance(rule, Rule)]:
            raise ClawError(
                f'rules takes Rule objects, such as Rule("deny", "Gmail.TrashEmail"), not {strays[0]!r}.'
            )
        self.tiers: dict[str, Tier] = {
            pattern.strip(): checked_tier(tier, pattern) for pattern, tier in (tiers or {}).items()
        }
        for rule in self.rules:
            if rule.action is not Action.ALLOW:
                _refuse_unreviewed(rule.tool, f"The {rule.action} rule for {rule.tool}")
        for pattern, tier in self.tiers.items():
            _check_tier(pattern, tier)

    def tier_of(self, call: ToolCall) -> Tier | None:
        """Give the tier that the user set, if any.

        An exact name wins, then the highest tier among the wildcards, and then the one on the tool itself.
        """
        matches = [
            (is_exact(pattern), tier)
            for pattern, tier in self.tiers.items()
            # Under a name that the tool would have had, a tier can only tighten.
            if matches_tool(pattern, call)
            or (matches_other_name(pattern, call) and tier >= assess(call).tier)
        ]
        return max(matches)[1] if matches else call.declared_tier

    def unmatched(self, calls: list[ToolCall]) -> list[str]:
        """Give the tool patterns that match none of these calls."""
        patterns = dict.fromkeys(
            [*(rule.tool for rule in self.rules), *self.tiers, *(limit.tool for limit in self.limits)]
        )
        return [pattern for pattern in patterns if not any(matches_tool(pattern, call) for call in calls)]

    def limits_for(self, call: ToolCall) -> list[Limit]:
        return [limit for limit in self.limits if limit.matches(call)]

    def rules_for(self, call: ToolCall) -> list[Rule]:
        """Give the rules that match the call, and those that allow its compound command between them."""
        rules = [rule for rule in self.rules if rule.matches(call)]
        allows = [rule for rule in self.rules if rule.action is Action.ALLOW and rule.arguments]
        if allows:
            by_parts = allowing_each_part(call, lambda part: [rule for rule in allows if rule.matches(part)])
            rules += [rule for rule in allows if rule in by_parts and rule not in rules]
        return rules


def policy_from(table: Mapping[str, Any], place: str) -> Policy:
    """Read the rules, tiers and limits in a TOML table. `place` names the file, for errors."""
    # The defaults are not worth importing pydantic for.
    if table in ({"rules": []}, {"tiers": {}}, {"limits": []}):
        return Policy()
    from claw_core.config.models import PolicyFile
    from claw_core.config.validation import validated

    file = validated(PolicyFile, table, place)
    rules = _each_made(Rule, file.rules, f"{place}, rule")
    limits = _each_made(Limit, file.limits, f"{place}, limit")
    try:
        return Policy(rules, file.tiers, limits)
    except ClawError as error:
        raise ClawError(f"{place}: {error}") from None


def _each_made(kind: type[Any], tables: Iterable[Any], place: str) -> list[Any]:
    made = []
    for number, table in enumerate(tables, 1):
        try:
            made.append(kind(**dict(table)))
        except ClawError as error:
            raise ClawError(f"{place} {number}: {error}") from None
    return made
