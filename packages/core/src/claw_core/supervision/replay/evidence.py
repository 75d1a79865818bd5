"""What a verdict's record tells of its call, and what it leaves open."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from claw_core.language.tools import shell_arguments
from claw_core.supervision.risk import assess
from claw_core.tool import Tier, ToolCall

_DEFAULT_PREFIXES = ("arcade", "composio", "mcp")
_A_SHELL = "Runs a shell command."

#: The sentences of claw 0.1, whose records have reasons but no grounds. Any other is taken for a hook's.
_OLD_REASONS = {
    "tier": re.compile(r"This call is [a-z-]+\. .*|\S+ is set to be [a-z-]+\."),
    "rule": re.compile(r"A rule says to .*"),
    "unrequested": re.compile(r"You .*, and the agent has seen untrusted text .*"),
    "value": re.compile(
        r".* (?:comes only from|was not given by you|is copied from text|is pointed to by text) .*"
        r"|.* is not a message that was read .*|It replies to .*"
    ),
}


def is_old(record: dict[str, Any]) -> bool:
    return "grounds" not in record


def possible_calls(record: dict[str, Any]) -> list[ToolCall]:
    """The calls that would have left this record, as far as a policy can tell them apart. The likeliest is first.

    A record holds neither a tool's other names nor its description.
    """
    call = ToolCall(name=record["tool"], arguments=record["arguments"], user_id=record["user"])
    prefix, _, rest = call.name.partition("_")
    provider_name = record.get("provider_name")
    if is_old(record) and prefix in _DEFAULT_PREFIXES:
        provider_name = rest
    if provider_name is None:
        calls = [call]
    elif prefix in _DEFAULT_PREFIXES:
        calls = [_hosted(call, provider_name, prefix)]
    else:
        hosted = _hosted(call, provider_name, prefix)
        calls = [hosted, *(_hosted(call, provider_name, vendor) for vendor in _DEFAULT_PREFIXES)]
    name = provider_name or call.name
    if shell_arguments(name, _A_SHELL) != shell_arguments(name, ""):
        calls += [replace(call, description=_A_SHELL) for call in calls]
    return calls


def _hosted(call: ToolCall, provider_name: str, prefix: str) -> ToolCall:
    names = [f"{prefix}_{provider_name.replace('.', '_')}"]
    if prefix == "mcp":
        names.append(provider_name.partition(".")[2])
    # Rules ask only whether there is an origin.
    return replace(call, provider_name=provider_name, origin=prefix, other_names=tuple(filter(None, names)))


def assessed_tier(record: dict[str, Any], call: ToolCall) -> Tier:
    """The call's tier where no policy sets one."""
    if not is_old(record):
        return Tier(record["assessed_tier"])
    was_set = any(" is set to be " in reason for reason in record["reasons"])
    return assess(call).tier if was_set else Tier(record["tier"])


def grounds_of(record: dict[str, Any], rule_reasons: set[str]) -> Iterator[tuple[str, str | None, str]]:
    """The kind, the argument and the sentence of each thing that was found against the call, rules aside.

    `rule_reasons` are sentences that are known to come from a rule.
    """
    if not is_old(record):
        yield from ((ground["kind"], ground["argument"], ground["reason"]) for ground in record["grounds"])
        return
    otherwise = "objection" if record["action"] == "deny" else "hook"
    for reason in record["reasons"]:
        kind = next((kind for kind, form in _OLD_REASONS.items() if form.fullmatch(reason)), otherwise)
        if kind != "rule" and reason not in rule_reasons:
            yield kind, _argument_in(reason, record["arguments"]) if kind == "value" else None, reason


def _argument_in(reason: str, arguments: dict[str, Any]) -> str:
    """The argument that an old reason names, or whose value it quotes. No rule covers the empty name."""
    quoted = re.match(r"(?:Its |The link |It replies to )?'?([^\s',]+)", reason)
    word = quoted[1].lower() if quoted else ""
    holders = (
        name for name, value in arguments.items() if word == name.lower() or word in str(value).lower()
    )
    return next(holders, "")
