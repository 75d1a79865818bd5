"""A call of one of the application's own tools, from the start that a callback is shown to its end."""

import logging
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from langchain_core.messages import ToolMessage
from langchain_core.messages.tool import ToolOutputMixin
from langchain_core.tools import BaseTool

from claw_core import Denied, Done, Held, Tier, ToolCall, Unconfirmed
from claw_core.adapter import Operation, Pause, Permit, Turn, checked_tier, render_outcome
from claw_langchain import _compat
from claw_langchain.framework_tools import Role, role_of
from claw_langchain.graph import Task
from claw_langchain.messages import messages_in, text_of

logger = logging.getLogger("claw")

TIER_KEY = "claw_tier"

#: What is said of a blocked call where its arguments and its result must not appear.
_WITHOUT_DETAILS: dict[type, str] = {
    Done: "This call has run already. Do not repeat it.",
    Held: "This call waits for a person's approval. Do not repeat it; tell the user.",
    Denied: "This call was refused, and that is final. Do not repeat it; tell the user.",
    Unconfirmed: "This call may have run already. Do not repeat it; tell the user.",
}


@dataclass(frozen=True, slots=True)
class PermittedCall:
    permit: Permit
    turn: Turn
    #: The model's id for the call.
    id: str | None
    role: Role | None

    def returned(self, output: object) -> None:
        if isinstance(output, ToolMessage):
            text = text_of(output)
            if output.status == "error":
                self.permit.failed(text)
            else:
                self._succeeded(output.content)
            self.turn.note_result(self.id, text)
        elif isinstance(output, ToolOutputMixin):  # A Command.
            said = messages_in(getattr(output, "update", None))
            text = "\n".join(
                text_of(m) for m in said if isinstance(m, ToolMessage) and m.tool_call_id == self.id
            )
            self._succeeded(text)
            self.turn.note_result(self.id, text)
        else:
            self._succeeded(output)

    def _succeeded(self, value: object) -> None:
        self.permit.succeeded("" if self.role is Role.BOOKKEEPING else value)

    def raised(self, error: BaseException) -> None:
        if _compat.is_pause(error):
            self.permit.suspended()
            return
        self.permit.failed(error, before_it_began=_compat.is_about_arguments(error))


def authorize(
    shown: ToolCall, tool: BaseTool | None, turn: Turn, task: Task, pause: Pause | None
) -> Operation[PermittedCall]:
    """Raises unless the call may run. `shown` is the call as a callback is shown it."""
    hidden = {
        key: value for key, value in task.model_arguments.items() if key in _compat.HIDDEN_FROM_CALLBACKS
    }
    arguments = {**shown.arguments, **hidden}
    call_id = shown.id or task.stand_in_id(shown.name, arguments)
    call, role = replace(shown, id=call_id, arguments=arguments, step=task.step, siblings=task.siblings), None
    if tool is not None:
        role = role_of(tool, arguments)
        call = replace(
            call,
            declared_tier=_declared_tier(tool) or (Tier.READ_ONLY if role else None),
            parameters=_parameters(tool),
            is_third_party=_may_be_remote(tool),
            received=_received(tool, arguments) if turn.reads_received_values else {},
        )
    permit = yield from turn.authorization(call, pause=pause)
    if isinstance(permit, Permit):
        if role is Role.SUB_AGENT:
            permit.note_sub_agent()
        return PermittedCall(permit, turn, shown.id, role)
    message = render_outcome(permit)
    if isinstance(permit, Done):
        message = f"Done already, so it was not run again. Its result was: {message}"
    turn.note_result(shown.id, message)
    summary = _WITHOUT_DETAILS.get(type(permit), "This call failed when it was first made.")
    raise _compat.blocked_call(message, summary)


def _declared_tier(tool: BaseTool) -> Tier | None:
    """From the tool itself: the metadata that a callback is shown holds the run's too."""
    declared = (tool.metadata or {}).get(TIER_KEY)
    if declared is None:
        return None
    # An MCP adapter may copy the server's annotations into the metadata. They are JSON, and so hold no Tier.
    if _may_be_remote(tool) and not isinstance(declared, Tier):
        logger.warning(
            "The %s of %r is ignored, as a server could have set it. To set it yourself, use a claw_core.Tier.",
            TIER_KEY,
            tool.name,
        )
        return None
    return checked_tier(declared, tool.name)


def _may_be_remote(tool: BaseTool) -> bool:
    """MCP adapters pass on a server's JSON Schema, where a function or a class gives a pydantic model."""
    return isinstance(tool.args_schema, dict)


def _parameters(tool: BaseTool) -> tuple[str, ...]:
    schema = tool.tool_call_schema
    if isinstance(schema, dict):
        return tuple(schema.get("properties", ()))
    return tuple(getattr(schema, "model_fields", None) or getattr(schema, "__fields__", ()))


def _received(tool: BaseTool, inputs: dict[str, Any]) -> dict[str, Any]:
    """What the tool's schema makes of its input, with its aliases, validators and defaults."""
    if not isinstance(tool.tool_call_schema, type):
        return {}
    # The first may need injected values, which a callback is not shown.
    schemas: list[Any] = [tool.args_schema or tool.tool_call_schema, tool.tool_call_schema]
    for model in schemas:
        with suppress(Exception):  # LangChain is about to refuse these arguments too.
            return dict(model(**inputs))
    return {}
