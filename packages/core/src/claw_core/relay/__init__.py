"""Talking to other agents over an ARC relay."""

from claw_core.relay.blocking import BlockingRelayClient
from claw_core.relay.channel import Channel
from claw_core.relay.client import RelayClient
from claw_core.relay.message import Message, RelayError
from claw_core.relay.participant import Notice, Participant
from claw_core.relay.proposals import Ballot, KnownDocument, KnownEdit, KnownVersion, Proposal
from claw_core.relay.registration import register
from claw_core.relay.topics import AgentMatch

__all__ = [
    "AgentMatch",
    "Ballot",
    "BlockingRelayClient",
    "Channel",
    "KnownDocument",
    "KnownEdit",
    "KnownVersion",
    "Message",
    "Notice",
    "Participant",
    "Proposal",
    "RelayClient",
    "RelayError",
    "register",
]
