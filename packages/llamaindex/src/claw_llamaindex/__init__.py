"""Supervised Arcade and Composio tools for LlamaIndex agents."""

from claw_llamaindex.event_runs import run_on_event
from claw_llamaindex.events import ApprovalRequiredEvent
from claw_llamaindex.handler import SupervisionHandler
from claw_llamaindex.participant import AgentParticipant, relay_tools, stay_online
from claw_llamaindex.resuming import resume
from claw_llamaindex.supervision import supervise, with_tier
from claw_llamaindex.tool_spec import ClawToolSpec, delegation_tool, supervision_tools

__all__ = [
    "AgentParticipant",
    "ApprovalRequiredEvent",
    "ClawToolSpec",
    "SupervisionHandler",
    "delegation_tool",
    "relay_tools",
    "resume",
    "run_on_event",
    "stay_online",
    "supervise",
    "supervision_tools",
    "with_tier",
]
