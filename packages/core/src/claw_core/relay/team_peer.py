"""A peer that is part of a team: its limits, and the message fields that carry them to a remote agent.

The fields can only narrow what the remote agent's owner allows.
"""

import json
from dataclasses import dataclass, field, replace
from typing import Any

from claw_core.errors import StoreError
from claw_core.relay.message import Message
from claw_core.serialization import digest, encodable
from claw_core.store import KEPT_FOR
from claw_core.supervision import markers
from claw_core.supervision.policy.peers import Peer
from claw_core.supervision.policy.rules import Rule
from claw_core.supervision.risk import assess
from claw_core.supervision.supervisor import Supervisor
from claw_core.tool import Tier, ToolCall, identifying_arguments

_FIRST_WRITER = "first"

_RULE_REASON = "A rule of the agent that delegated says to ask."
_FIELD_NAMES = ("hops", "depth", "tool_limits", "rules", "roundtable", "request_length", "job", "is_retry")
_LAST_LINE = f"\n{markers.MARKER} team="


@dataclass(frozen=True)
class TeamPeer(Peer):
    """A peer whose turn is one of several at the same job, and must not repeat an earlier turn's write."""

    #: Its store keeps the job's writes.
    supervisor: Supervisor = field(kw_only=True)
    #: The same for a task's turns, a step's attempts, or a roundtable's speeches. Empty for a lone turn.
    job: str = ""
    #: The work is being done again, so any write may be an earlier one in other words.
    is_retry: bool = False

    def doubt(self, call: ToolCall) -> str:
        repeat = self._repeat_warning(call) if self.job else ""
        return super().doubt(call) or repeat

    def _repeat_warning(self, call: ToolCall) -> str:
        call = replace(call, arguments=encodable(call.arguments))
        if (self.supervisor.policy.tier_of(call) or assess(call).tier) is Tier.READ_ONLY:
            return ""
        try:
            is_first_writer = self._is_first_to(_FIRST_WRITER)
            if not self._is_first_to(digest(call.provider_name or call.name, identifying_arguments(call))):
                return "An earlier turn at this work made the same call."
        except StoreError as error:
            return f"It may repeat a write from an earlier turn at this work. {error}"
        if self.is_retry and not is_first_writer:
            return "An earlier attempt at this task has sent or changed something, and this may repeat it."
        return ""

    def _is_first_to(self, write: str) -> bool:
        """A call counts once it is proposed, so one that a person rejected does not run in a later turn."""
        store = self.supervisor.store
        group = f"job-writes:{self.job}"
        return store.add(group, write, self.key, KEPT_FOR) or store.get(group, write) == self.key


def team_fields(peer: Peer, text: str) -> dict[str, Any]:
    """Give the message fields that carry a peer's limits to a remote agent."""
    fields: dict[str, Any] = {
        "hops": peer.hops,
        "depth": peer.depth,
        "tool_limits": [list(tools) for tools in (peer.tools, *peer.tool_limits)],
        "rules": [[str(rule.action), rule.tool, dict(rule.arguments)] for rule in peer.rules],
    }
    if peer.roundtable:
        fields["roundtable"] = peer.roundtable
    if peer.context:
        # A request that is no part of the text is the user's own message, which stays here.
        request = markers.escape(peer.request)
        fields["request_length"] = len(request) if text.startswith(request) else 0
    if isinstance(peer, TeamPeer):
        fields |= {"job": peer.job, "is_retry": peer.is_retry}
    return fields


def with_fields_in_text(text: str, fields: dict[str, Any]) -> str:
    """Append the fields to the text, for a plain relay, which drops fields that it does not know."""
    return f"{text}{_LAST_LINE}{json.dumps(fields)}"


def with_fields_from_text(message: Message) -> Message:
    """Undo `with_fields_in_text` on a message that has arrived."""
    text, separator, line = message.text.rpartition(_LAST_LINE)
    if not separator or is_from_team(message):
        return message
    try:
        given = json.loads(line)
    except (ValueError, RecursionError):
        return message
    if not isinstance(given, dict):
        return message
    fields = {name: given[name] for name in _FIELD_NAMES if name in given}
    return replace(message, payload=text, fields={**fields, **message.fields})


def is_from_team(message: Message) -> bool:
    return "tool_limits" in message.fields


def with_team_fields(peer: TeamPeer, message: Message) -> TeamPeer:
    """Narrow a peer by a message's fields. A limit that cannot be read raises, and so fails the turn."""
    fields = message.fields
    depth = fields.get("depth")
    peer = replace(
        peer, depth=max(depth, 0) if isinstance(depth, int) else 0, roundtable=_roundtable(message)
    )
    if not is_from_team(message):
        return peer
    if "request_length" in fields:
        # The rest is what other agents said, or a model that has read untrusted text.
        request = message.text[: fields["request_length"]]
        peer = replace(peer, request=request, context=f"{message.text}\n{peer.context}")
    rules = [Rule(action, tool, arguments) for action, tool, arguments in fields.get("rules", ())]
    return replace(
        peer,
        rules=[replace(rule, reason=_RULE_REASON) for rule in rules if rule.action != "allow"],
        tool_limits=[[Rule("allow", tool).tool for tool in tools] for tools in fields["tool_limits"]],
        job=digest(message.sender, message.to, fields["job"]) if fields.get("job") else "",
        is_retry=bool(fields.get("is_retry")),
    )


def _roundtable(message: Message) -> dict[str, Any] | None:
    match message.fields.get("roundtable"):
        case {"topic": str(topic), "speaker": str(speaker), "round": int(number), "rounds": int(rounds)}:
            # They go into the status line, so they are kept short.
            return {"topic": topic, "speaker": speaker[:64], "round": number % 100, "rounds": rounds % 100}
    return None
