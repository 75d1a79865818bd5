"""What a remembered approval covers: the reasons that it had, for its tool, destinations and commands."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TypedDict

from claw_core.redaction import redact
from claw_core.serialization import digest
from claw_core.supervision.intent import kind_of
from claw_core.supervision.policy.compound_commands import commands_of
from claw_core.supervision.policy.peers import Peer
from claw_core.supervision.provenance import destinations_of
from claw_core.supervision.provenance.destinations import Destination, reply_all_argument
from claw_core.supervision.provenance.masking import Mask
from claw_core.supervision.provenance.unpacking import unpacked
from claw_core.supervision.risk import assess, code_in
from claw_core.supervision.risk.shell.compound import SimpleCommand
from claw_core.supervision.summary import Seen, destinations_in, listed, named, quoted, shown_value
from claw_core.supervision.verdict import Doubt
from claw_core.text import visible
from claw_core.tool import Tier, ToolCall

#: The user's own "don't", and the risk of doing a thing twice, are new each time.
_NEVER_LIFTED = ("forbidden", "repeat")
_WIDENINGS = {
    "unrequested": "when you have not asked for it",
    "used": "more often than you asked",
}
#: Stands among a call's places for the others on a message that it replies to.
_EVERYONE = "everyone"
#: In a risk's reason, the words of the command that it is about.
_WHAT_RUNS = re.compile(r"The command runs (.+?), which")
_LONGEST_COMMAND = 200


class Coverage(TypedDict):
    """It is stored, and holds only digests."""

    #: Names the user, the tool, the call's tier, and the agent on whose request it runs, if any.
    tool: str
    reasons: list[str]
    addresses: list[str]
    places: list[str]
    commands: list[str]


@dataclass(frozen=True, slots=True)
class CallScope:
    """Where one call goes and what it runs, to set against grants."""

    call: ToolCall
    tool: str
    #: Links inside a text are left out. One that is in doubt has a reason of its own.
    destinations: list[Destination]
    #: The digests of its mail addresses, phone numbers and accounts. Grants for several of these add up.
    addresses: frozenset[str]
    #: The digests of its other destinations. They say together where it goes, as an owner and a repository do.
    places: frozenset[str]
    #: The text of each, by its digest.
    commands: dict[str, str]

    @classmethod
    def of(cls, call: ToolCall, tier: Tier, peer: Peer | None) -> "CallScope":
        name = call.provider_name or call.name
        tool = digest(call.user_id, call.origin, name, str(tier), peer and peer.name)
        destinations = [found for found in destinations_in(call, tier) if found.form != "carried link"]
        addresses = {digest(found.value) for found in destinations if found.form == "address"}
        places = {digest(found.argument, found.value) for found in destinations if found.form != "address"}
        if kind_of(name).replies and reply_all_argument(call) is not None:
            places.add(_EVERYONE)
        return cls(call, tool, destinations, frozenset(addresses), frozenset(places), _commands(call))

    def coverage(self, doubts: Iterable[Doubt]) -> Coverage | None:
        """What a grant from this call would cover. None if it could lift none of these."""
        reasons = sorted({_key(doubt) for doubt in doubts if doubt.kind not in _NEVER_LIFTED})
        if not reasons:
            return None
        return Coverage(
            tool=self.tool,
            reasons=reasons,
            addresses=sorted(self.addresses),
            places=sorted(self.places),
            commands=sorted(self.commands),
        )

    def lifting(self, doubt: Doubt, grants: dict[str, Coverage]) -> list[str]:
        """The ids of the grants that lift a doubt between them. It is empty if the doubt stands."""
        key, addresses = _key(doubt), self.addresses
        # A recipient who was approved stays so beside others, who are judged by themselves.
        if doubt.kind == "value" and digest(doubt.value) in addresses:
            addresses = frozenset([digest(doubt.value)])
        fitting = {
            id: grant
            for id, grant in grants.items()
            if grant["tool"] == self.tool
            and key in grant["reasons"]
            and self.places.issubset(grant["places"])
            and _overlap(self.places, grant["places"])
            and _overlap(addresses, grant["addresses"])
            and _overlap(frozenset(self.commands), grant["commands"])
        }
        # Two grants for two commands do not add up to either command with the other's address.
        for command in self.commands or [None]:
            own = [grant for grant in fitting.values() if command is None or command in grant["commands"]]
            if not own or addresses.difference(*(grant["addresses"] for grant in own)):
                return []
        return list(fitting)

    def description(self, doubts: Sequence[Doubt], peer: Peer | None, seen: Seen) -> str:
        """Tells a person what they would allow."""
        phrase = visible(self.call.provider_name or self.call.name)
        if self.commands:
            texts = (redact(text) for text in self.commands.values())
            phrase += f" to run {listed([quoted(text, _LONGEST_COMMAND, is_code=True) for text in texts])}"
        mask = Mask(unpacked(self.call.arguments))
        within: dict[str, None] = {}
        reached: dict[str, None] = {}
        for found in self.destinations:
            shown = shown_value(redact(mask.shown(found.value)))
            if found.form == "item":
                title = seen.title_of("message_id", found.value)
                shown = f"the message {named(title) if title else shown}"
            (within if found.form == "place" else reached)[shown] = None
        if _EVERYONE in self.places:
            reached["everyone on it"] = None
        if within:
            phrase += f" in {listed(list(within))}"
        if reached:
            phrase += f" {'reaching' if self.commands else 'to'} {listed(list(reached))}"
        if peer:
            phrase += f", for the agent {quoted(peer.name)}"
        widenings = [text for kind, text in _WIDENINGS.items() if any(doubt.kind == kind for doubt in doubts)]
        return f"{phrase}, even {listed(widenings)}" if widenings else phrase


def _key(doubt: Doubt) -> str:
    """A tier, a rule and a hook are known by their words, since `git push --force` is not `git push`."""
    if doubt.kind in ("tier", "rule", "hook"):
        return digest(doubt.kind, doubt.reason)
    return digest(doubt.kind, doubt.value)


def _overlap(wanted: frozenset[str], granted: list[str]) -> bool:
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
            reason = assess(alone).reason
            commands[digest(part.subcommand, reason)] = _with_deciding_words(part, reason)
    return commands or {digest(part.subcommand): part.subcommand for part in parts}


def _with_deciding_words(part: SimpleCommand, reason: str) -> str:
    """A grant for `git push --force` is one for that, so it must not be shown as one for `git push`."""
    found = _WHAT_RUNS.search(reason)
    deciding = set(found[1].split() if found else ()).difference(part.subcommand.split())
    given = part.text.split()
    # A flag may have been given in a short form, or among others, as in -uf.
    flags = sorted(word for word in deciding if word.startswith("-") and word not in given)
    return " ".join([part.subcommand, *flags, *(word for word in given if word in deciding)])
