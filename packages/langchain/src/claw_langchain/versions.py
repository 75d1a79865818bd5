"""Refusing versions of LangChain and LangGraph that claw cannot supervise."""

from functools import cache

from claw_core import ClawError


@cache
def require_recent() -> None:
    """Older ones lose a bound handler in some runs, and do not mark a sub-agent's run as one."""
    from claw_core.doctor.packages import unmet_needs  # Reading metadata is slow to import.

    if unmet := unmet_needs("claw-langchain"):
        raise ClawError(unmet)
