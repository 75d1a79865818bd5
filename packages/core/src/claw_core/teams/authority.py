"""What a delegate may do: no more than the user let the delegator."""

from dataclasses import dataclass, field
from typing import Any

from claw_core.relay.team_peer import TeamPeer
from claw_core.serialization import digest
from claw_core.supervision.gate.gate import Gate
from claw_core.supervision.policy.rules import Rule
from claw_core.supervision.verdict import Action


@dataclass(frozen=True, slots=True)
class Authority:
    #: The user's own words. Only what they ask for can run without a question.
    request: str = ""
    tools: list[str] = field(default_factory=lambda: ["*"])
    #: The `ask` and `deny` rules of those above, as plain data.
    rules: list[dict[str, Any]] = field(default_factory=list)
    depth: int = 1
    hops: int = 0
    tool_limits: list[list[str]] = field(default_factory=list)
    #: Tasks with one `job` do not repeat each other's writes unasked. If it is empty, the task is its own job.
    job: str = ""
    is_retry: bool = False
    #: The model that wrote the description had read nothing but the user's own words.
    is_description_trusted: bool = False


def authority_of(gate: Gate, request: str | None = None) -> Authority:
    """What the present run can hand on. `request` is for the application's own words, which a model's never are."""
    peer = gate.peer
    with gate.log.state() as state:
        users_request = state.request if state.source in ("user", "cron") else ""
        job = digest(gate.log.key, state.turn) if state.turn else ""
        is_trusted = bool(state.turn) and state.provenance.tainted_by is None
    if peer:
        request = peer.request
    elif request is None:
        request = users_request
    if isinstance(peer, TeamPeer):
        job = peer.job or job
    rules = [
        _as_data(rule)
        for rule in (*(peer.rules if peer else ()), *gate.guardrails.policy.rules)
        if rule.action != Action.ALLOW
    ]
    rules = [rule for at, rule in enumerate(rules) if rule not in rules[:at]]
    if peer is None:
        return Authority(request, rules=rules, job=job, is_description_trusted=is_trusted)
    tool_limits = [list(tools) for tools in peer.tool_limits]
    return Authority(
        request,
        list(peer.tools),
        rules,
        peer.depth + 1,
        peer.hops,
        tool_limits,
        job,
        is_description_trusted=is_trusted,
    )


def _as_data(rule: Rule) -> dict[str, Any]:
    return {
        "action": str(rule.action),
        "tool": rule.tool,
        "arguments": dict(rule.arguments),
        "reason": rule.reason,
    }
