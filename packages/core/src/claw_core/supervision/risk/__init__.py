"""How much harm a call can do."""

from claw_core.supervision.risk.calls import assess, code_in
from claw_core.supervision.risk.text import assess_text
from claw_core.supervision.risk.tools import tool_tier

__all__ = ["assess", "assess_text", "code_in", "tool_tier"]
