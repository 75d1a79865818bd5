"""Supervised Arcade and Composio tools for the OpenAI Agents SDK."""

from claw_openai_agents.event_runs import run_on_event
from claw_openai_agents.participant import AgentParticipant, stay_online
from claw_openai_agents.resuming import approval_id, resume
from claw_openai_agents.runner import Runner
from claw_openai_agents.supervision import supervise, with_tier
from claw_openai_agents.toolkit import ClawToolkit, delegation_tool, relay_tools, supervision_tools

__all__ = [
    "AgentParticipant",
    "ClawToolkit",
    "Runner",
    "approval_id",
    "delegation_tool",
    "relay_tools",
    "resume",
    "run_on_event",
    "stay_online",
    "supervise",
    "supervision_tools",
    "with_tier",
]
