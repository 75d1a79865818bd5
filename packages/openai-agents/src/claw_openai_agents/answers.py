"""Auditing a model's answer, in plain text or as the JSON of an `output_type`."""

import json
from collections.abc import Sequence
from typing import Any

from agents import AgentOutputSchemaBase, ModelBehaviorError
from openai.types.responses import ResponseOutputText

from claw_core import ClawError
from claw_core.adapter import Ruling, Turn, answer_text, with_warning
from claw_openai_agents.messages import arguments_in


def final_text(output: Sequence[Any]) -> list[ResponseOutputText] | None:
    """The parts of the message that the SDK takes for the final output. None if the model goes on with calls."""
    messages = [item for item in output if item.type == "message"]
    if not messages or any(item.type == "function_call" for item in output):
        return None
    return [part for part in messages[-1].content if part.type == "output_text"] or None


def audit(
    turn: Turn, parts: list[ResponseOutputText], schema: AgentOutputSchemaBase | None, *, can_retry: bool
) -> Ruling:
    """It adds the ruling's warning to the parts."""
    text = "".join(part.text for part in parts)
    structured = arguments_in(text) if schema else None
    ruling = turn.finish(text if structured is None else answer_text(structured), can_retry=can_retry)
    if ruling.warning and schema and structured is not None:
        marked = json.dumps(with_warning(structured, ruling.warning), ensure_ascii=False)
        try:
            schema.validate_json(marked)
        except ModelBehaviorError:
            findings = " ".join(ruling.audit.findings)
            raise ClawError(
                f"The answer failed its audit, and its type has no room to say so. {findings}"
            ) from None
        for part in parts:
            part.text = marked if part is parts[-1] else ""
    else:
        parts[-1].text += ruling.warning
    return ruling
