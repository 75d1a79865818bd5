from claw_core.providers.composio.provider import Composio

__all__ = ["Composio"]
