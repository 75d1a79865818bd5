"""The two ways in which calls can be the same."""

from claw_core.tool import ToolCall, digest


def replay_key(session_id: str, call: ToolCall) -> str:
    """Equal for a call and the framework's replay of it."""
    return digest(call.user_id, session_id, call.step, call.id, call.name, dict(call.arguments))


def twin_key(call: ToolCall) -> str:
    """Equal whenever one user makes the same call, under any id and in any session."""
    return digest(call.user_id, call.name, dict(call.arguments))
