"""The fields in which a team hands its limits to a remote agent. They can only take away."""

from dataclasses import replace
from typing import Any

from claw_core.relay.message import Message
from claw_core.supervision.conversation.peers import Peer
from claw_core.supervision.policy.rules import Rule

_REASON = "A rule of the agent that delegated says to ask."


def team_fields(peer: Peer) -> dict[str, Any]:
    return {
        "hops": peer.hops,
        "depth": peer.depth,
        "tool_limits": [list(tools) for tools in (peer.tools, *peer.tool_limits)],
        "rules": [[str(rule.action), rule.tool, dict(rule.arguments)] for rule in peer.rules],
        **({"roundtable": peer.roundtable} if peer.roundtable else {}),
    }


def is_from_team(message: Message) -> bool:
    return "tool_limits" in message.fields


def with_team_fields(peer: Peer, message: Message) -> Peer:
    """A limit that cannot be read raises, and so fails the turn."""
    fields = message.fields
    depth = fields.get("depth")
    peer = replace(
        peer, depth=max(depth, 0) if isinstance(depth, int) else 0, roundtable=_roundtable(message)
    )
    if not is_from_team(message):
        return peer
    rules = [Rule(action, tool, arguments) for action, tool, arguments in fields.get("rules", ())]
    return replace(
        peer,
        rules=[replace(rule, reason=_REASON) for rule in rules if rule.action != "allow"],
        tool_limits=[[Rule("allow", tool).tool for tool in tools] for tools in fields["tool_limits"]],
    )


def _roundtable(message: Message) -> dict[str, Any] | None:
    match message.fields.get("roundtable"):
        case {"topic": str(topic), "speaker": str(speaker), "round": int(number), "rounds": int(rounds)}:
            # They go into the status line, so they are kept short.
            return {"topic": topic, "speaker": speaker[:64], "round": number % 100, "rounds": rounds % 100}
    return None
