"""Supervised Arcade and Composio tools for LlamaIndex agents."""

from claw_llamaindex.handler import SupervisionHandler
from claw_llamaindex.pausing import ApprovalRequiredEvent
from claw_llamaindex.supervising import supervise
from claw_llamaindex.tool_spec import ClawToolSpec, supervision_tools

__all__ = ["ApprovalRequiredEvent", "ClawToolSpec", "SupervisionHandler", "supervise", "supervision_tools"]
