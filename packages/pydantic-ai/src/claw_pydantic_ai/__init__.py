"""Supervised Arcade and Composio tools for Pydantic AI agents."""

from claw_pydantic_ai.capability import ClawCapability
from claw_pydantic_ai.participant import AgentParticipant, run_on_event, stay_online
from claw_pydantic_ai.resuming import resume
from claw_pydantic_ai.toolset import (
    ClawToolset,
    delegation_toolset,
    discovery_toolset,
    relay_toolset,
    supervision_toolset,
)

__all__ = [
    "AgentParticipant",
    "ClawCapability",
    "ClawToolset",
    "delegation_toolset",
    "discovery_toolset",
    "relay_toolset",
    "resume",
    "run_on_event",
    "stay_online",
    "supervision_toolset",
]
