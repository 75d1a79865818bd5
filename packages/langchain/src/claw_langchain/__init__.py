"""Supervised Arcade and Composio tools for LangChain agents."""

from claw_langchain.handler import SupervisionHandler
from claw_langchain.toolkit import ClawToolkit

__all__ = ["ClawToolkit", "SupervisionHandler"]
