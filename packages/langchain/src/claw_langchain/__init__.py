"""Supervised Arcade and Composio tools for LangChain agents."""

from typing import TYPE_CHECKING, Any

from claw_langchain.event_runs import arun_on_event, run_on_event
from claw_langchain.handler import SupervisionHandler
from claw_langchain.participant import AgentParticipant, relay_tools, stay_online
from claw_langchain.resuming import aresume, resume
from claw_langchain.toolkit import ClawToolkit, delegation_tool, supervision_tools

if TYPE_CHECKING:
    from claw_langchain.middleware import SupervisionMiddleware
else:

    def __getattr__(name: str) -> Any:
        if name != "SupervisionMiddleware":
            raise AttributeError(f"module 'claw_langchain' has no attribute {name!r}")
        try:  # On first use: the rest of this package needs only langchain-core.
            from claw_langchain.middleware import SupervisionMiddleware
        except ModuleNotFoundError as error:
            raise ImportError(
                "SupervisionMiddleware needs LangChain's agents: pip install langchain"
            ) from error
        return SupervisionMiddleware


__all__ = [
    "AgentParticipant",
    "ClawToolkit",
    "SupervisionHandler",
    "SupervisionMiddleware",
    "aresume",
    "arun_on_event",
    "delegation_tool",
    "relay_tools",
    "resume",
    "run_on_event",
    "stay_online",
    "supervision_tools",
]
