"""The call that a tool is serving, and the guard round a tool of the application's own."""

from contextvars import ContextVar
from dataclasses import dataclass, replace
from typing import Any

from pydantic_ai import (
    ApprovalRequired,
    CallDeferred,
    RunContext,
    ToolCallPart,
    ToolDefinition,
    ToolFailed,
    ToolReturn,
    ToolReturnPart,
)
from pydantic_ai.capabilities import WrapToolExecuteHandler
from pydantic_core import to_jsonable_python

from claw_core import Done, Outcome, ToolCall, Unconfirmed
from claw_core.adapter import UNREAD_CONTENT, Permit, Run, Turn, checked_tier, in_thread, render_outcome
from claw_pydantic_ai.external_tools import is_external
from claw_pydantic_ai.messages import result_text, text_of, with_files

#: Marks the definitions of claw's tools, which ask the supervisor themselves.
IS_CLAWS = "claw_tool"
_TIER_KEY = "claw_tier"
_HANDED_OVER = "The call was handed to the application."
#: With these the model finds the agent's own tools and instructions.
_READING_KINDS = ("tool-search", "capability-load")


@dataclass(slots=True)
class ServedCall:
    """One call in a supervised run."""

    ctx: RunContext[Any]
    definition: ToolDefinition
    turn: Turn
    run: Run
    #: The model's call, without a person's edit.
    call: ToolCallPart
    is_edited: bool = False
    #: How the call ended, if claw has put that into words.
    outcome: Outcome | None = None
    _permit: Permit | None = None

    @property
    def is_claws(self) -> bool:
        return IS_CLAWS in (self.definition.metadata or {})

    def note_sub_agent(self) -> None:
        if self._permit:
            self._permit.note_sub_agent()

    async def _authorize(self, values: dict[str, Any]) -> Permit | Outcome:
        metadata, parameters = self.definition.metadata or {}, self.definition.parameters_json_schema
        names = tuple(parameters.get("properties", ()))
        tier = metadata.get(_TIER_KEY, "read-only" if self.definition.tool_kind in _READING_KINDS else None)
        received = to_jsonable_python(values, serialize_unknown=True, bytes_mode="base64")
        if len(received) == 1 and not received.keys() & names:  # The fields of one model are the parameters.
            (received,) = received.values()
        call = ToolCall(
            name=self.call.tool_name,
            arguments=self.call.args_as_dict(),
            id=self.call.tool_call_id,
            description=self.definition.description or "",
            step=self.run.step,
            declared_tier=None if tier is None else checked_tier(tier, self.call.tool_name),
            parameters=names,
            is_third_party={"meta", "annotations"} <= metadata.keys(),  # As on an MCP server's tool.
            received=received if isinstance(received, dict) and not self.is_edited else {},
            siblings=self.run.siblings,
        )
        revise = None if is_external(self.definition) else dict
        return await self.turn.aauthorize(call, pause=self.run.pause, revise=revise)

    async def guard(self, values: dict[str, Any], run_tool: WrapToolExecuteHandler) -> Any:
        """Run one of the application's own tools, if it gets a permit."""
        permit = await self._authorize(values)
        if not isinstance(permit, Permit):
            return await self.tell(permit, render_outcome(permit))
        self._permit = permit
        try:
            if is_external(self.definition):
                raise CallDeferred
            if permit.note or self.is_edited:
                values = await self._validated(permit)
            return await self.returned(await run_tool(values))
        except BaseException as error:
            outcome = await in_thread(self._stopped, error)
            if isinstance(outcome, Unconfirmed) and isinstance(error, Exception):
                return await self.tell(outcome, render_outcome(outcome))
            raise

    async def tell(self, outcome: Outcome, text: str) -> str:
        """Give the model an outcome. `ToolFailed` uses up none of the tool's retries."""
        self.outcome = outcome
        await in_thread(self.turn.note_result, self.call.tool_call_id, text)
        if not isinstance(outcome, Done):
            raise ToolFailed(text)
        return text

    async def returned(self, result: Any) -> Any:
        """Report what the tool returned, unless its end has been reported."""
        permit, self._permit = self._permit, None
        return await in_thread(self._succeeded, permit, result) if permit else result

    async def raised(self, error: Exception) -> None:
        """Report the tool's exception, before another capability makes a result of it."""
        permit, self._permit = self._permit, None
        if permit:
            await in_thread(permit.failed, error)

    def _succeeded(self, permit: Permit, result: Any) -> Any:
        whole = result if isinstance(result, ToolReturn) else ToolReturn(result)
        part = ToolReturnPart(self.call.tool_name, whole.return_value)
        text = result_text(part)
        permit.succeeded(text, structured=part.structured_content(), has_attachments=bool(part.files))
        if whole.content:
            self.turn.note_untrusted(text_of(whole.content) or UNREAD_CONTENT, f"from {self.call.tool_name}")
        if permit.note:
            text = f"{permit.note}\n{text}"
            result = replace(whole, return_value=with_files(text, part.files))
        self.turn.note_result(self.call.tool_call_id, text)
        return result

    def _stopped(self, error: BaseException) -> Outcome | None:
        """End the permit of a tool that deferred, was cancelled, or raised `ModelRetry` or `ToolFailed`."""
        permit, self._permit = self._permit, None
        if permit is None:
            return None
        if isinstance(error, ApprovalRequired):
            permit.suspended()
            return None
        if isinstance(error, CallDeferred):
            return permit.succeeded(_HANDED_OVER)
        if not isinstance(error, Exception):
            return permit.failed(error)
        # A tool that asks for a retry after a timeout may have done its work.
        reported = error.__cause__ or error
        cause = reported.__cause__ or reported.__context__
        self.turn.note_result(self.call.tool_call_id, str(error))
        return permit.failed(f"{error} ({type(cause).__name__})" if cause else str(error))

    async def _validated(self, permit: Permit) -> dict[str, Any]:
        """The values for the arguments that a person gave, which may have been typed in the console."""
        assert self.ctx.tool_manager is not None
        edited = replace(self.call, args=dict(permit.arguments))
        validated = await self.ctx.tool_manager.validate_tool_call(
            edited, approved=True, wrap_validation_errors=False
        )
        return validated.validated_args or {}


#: Set while a tool runs, for claw's toolsets.
served_call: ContextVar[ServedCall | None] = ContextVar("claw_served_call", default=None)


def served_in(ctx: RunContext[Any]) -> ServedCall | None:
    """The call that is being served, unless it is an outer run's."""
    served = served_call.get()
    return served if served and served.ctx.run_id == ctx.run_id else None
