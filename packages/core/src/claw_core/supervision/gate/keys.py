"""The two ways in which calls can be the same."""

from claw_core.serialization import digest
from claw_core.tool import ToolCall


def replay_key(session_id: str, call: ToolCall) -> str:
    """Equal for a call and the framework's replay of it."""
    return digest(session_id, call.step, call.id, call_fingerprint(session_id, call))


def call_fingerprint(session_id: str, call: ToolCall) -> str:
    """Equal whenever one user makes the same call, under any id and in any session.

    Where no user is named, two sessions may be two people's.
    """
    return digest(call.user_id or ["session", session_id], call.origin, call.name, dict(call.arguments))
