"""What a remembered approval covers: the reasons that it had, for its tool, destinations and commands."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TypedDict

from claw_core.redaction import redact
from claw_core.serialization import digest
from claw_core.supervision.policy.compound_commands import commands_of
from claw_core.supervision.policy.peers import Peer
from claw_core.supervision.provenance import destinations_of
from claw_core.supervision.provenance.masking import Mask
from claw_core.supervision.risk import assess, code_in
from claw_core.supervision.summary import destinations_in, listed, quoted, shown_value
from claw_core.supervision.verdict import Doubt
from claw_core.text import visible
from claw_core.tool import Tier, ToolCall

#: The user's own "don't", and the risk of doing a thing twice, are new each time.
_NEVER_LIFTED = ("forbidden", "repeat")
_WIDENINGS = {
    "unrequested": "when you have not asked for it",
    "used": "more often than you asked",
    "reply-all": "to everyone on the message",
}


class Coverage(TypedDict):
    """It is stored, and holds only digests."""

    #: Names the user, the tool, the call's tier, and the agent on whose request it runs, if any.
    tool: str
    reasons: list[str]
    destinations: list[str]
    commands: list[str]


@dataclass(frozen=True, slots=True)
class CallScope:
    """Where one call goes and what it runs, to set against grants."""

    call: ToolCall
    tool: str
    #: Links inside a text are left out. One that is in doubt has a reason of its own.
    destinations: dict[str, str]
    #: The text of each, by its digest.
    commands: dict[str, str]

    @classmethod
    def of(cls, call: ToolCall, tier: Tier, peer: Peer | None) -> "CallScope":
        tool = digest(
            call.user_id, call.origin, call.provider_name or call.name, str(tier), peer and peer.name
        )
        values = (found.value for found in destinations_in(call, tier) if found.form != "carried link")
        return cls(call, tool, {digest(value): value for value in values}, _commands(call))

    def coverage(self, doubts: Iterable[Doubt]) -> Coverage | None:
        """What a grant from this call would cover. None if it could lift none of these."""
        reasons = sorted({_key(doubt) for doubt in doubts if doubt.kind not in _NEVER_LIFTED})
        if not reasons:
            return None
        return Coverage(
            tool=self.tool,
            reasons=reasons,
            destinations=sorted(self.destinations),
            commands=sorted(self.commands),
        )

    def lifting(self, doubt: Doubt, grants: dict[str, Coverage]) -> list[str]:
        """The ids of the grants that lift a doubt between them. It is empty if the doubt stands."""
        key = _key(doubt)
        with_reason = {
            id: grant
            for id, grant in grants.items()
            if grant["tool"] == self.tool and key in grant["reasons"]
        }
        # A recipient who was approved stays so beside others, who are judged by themselves.
        is_about_destination = doubt.kind == "value" and digest(doubt.value) in self.destinations
        destinations = {digest(doubt.value)} if is_about_destination else set(self.destinations)
        commands = set(self.commands)
        fitting = {
            id: grant
            for id, grant in with_reason.items()
            if _overlap(destinations, grant["destinations"]) and _overlap(commands, grant["commands"])
        }
        # Two grants for two commands do not add up to either command with the other's destination.
        for command in commands or [None]:
            own = [grant for grant in fitting.values() if command is None or command in grant["commands"]]
            if not own or destinations.difference(*(grant["destinations"] for grant in own)):
                return []
        return list(fitting)

    def description(self, doubts: Sequence[Doubt], peer: Peer | None) -> str:
        """Tells a person what they would allow."""
        phrase = visible(self.call.provider_name or self.call.name)
        if self.commands:
            phrase += f" to run {listed([quoted(redact(text), 200) for text in self.commands.values()])}"
        if self.destinations:
            joint = "reaching" if self.commands else "to"
            mask = Mask(self.call.arguments)
            places = [shown_value(redact(mask.shown(value))) for value in self.destinations.values()]
            phrase += f" {joint} {listed(places)}"
        if peer:
            phrase += f", for the agent {quoted(peer.name)}"
        widenings = [text for kind, text in _WIDENINGS.items() if any(doubt.kind == kind for doubt in doubts)]
        return f"{phrase}, even {listed(widenings)}" if widenings else phrase


def _key(doubt: Doubt) -> str:
    """A tier, a rule and a hook are known by their words, since `git push --force` is not `git push`."""
    if doubt.kind in ("tier", "rule", "hook"):
        return digest(doubt.kind, doubt.reason)
    return digest(doubt.kind, doubt.value)


def _overlap(wanted: set[str], granted: list[str]) -> bool:
    """A grant for mail to Bob says nothing of a call in which claw finds no recipient."""
    return not wanted.isdisjoint(granted) if wanted else not granted


def _commands(call: ToolCall) -> dict[str, str]:
    code = code_in(call)
    key, parts = commands_of(call)
    if not parts or code.keys() - {key}:
        return {digest(code): " ".join(map(str, code.values()))} if code else {}
    commands = {}
    for part in parts:
        alone = replace(call, arguments={key: part.text})
        if len(parts) == 1 or not part.only_reads or destinations_of(alone, Tier.READ_ONLY):
            commands[digest(part.subcommand, assess(alone).reason)] = part.subcommand
    return commands or {digest(part.subcommand): part.subcommand for part in parts}
