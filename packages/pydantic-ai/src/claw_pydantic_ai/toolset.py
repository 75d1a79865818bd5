"""claw's tools as Pydantic AI toolsets."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from pydantic_ai import (
    AbstractToolset,
    BinaryContent,
    DeferredLoadingToolset,
    RunContext,
    ToolDefinition,
    ToolFailed,
    ToolReturn,
    ToolsetTool,
)
from pydantic_core import SchemaValidator, core_schema

from claw_core import Done, Toolbox, adapter
from claw_core.adapter import Run, Tool, Turn, in_thread, outcome_as_data
from claw_pydantic_ai.calls import IS_CLAWS, served_in
from claw_pydantic_ai.messages import text_of, with_files
from claw_pydantic_ai.pause import DeferringPause, Step
from claw_pydantic_ai.sub_agents import outer_run

if TYPE_CHECKING:
    from claw_core.relay import BlockingRelayClient, RelayClient
    from claw_core.teams import Team

#: The core checks and repairs the arguments, against the vendor's own schema.
_ANY_OBJECT = SchemaValidator(core_schema.dict_schema())


@dataclass(kw_only=True)
class _HostedTool(ToolsetTool[Any]):
    core: Tool


class _Toolset(AbstractToolset[Any]):
    def __init__(self, tools: Sequence[Tool] = ()) -> None:
        self._tools = tools

    @property
    def id(self) -> None:
        return None

    async def _current_tools(self) -> Sequence[Tool]:
        return self._tools

    async def get_tools(self, ctx: RunContext[Any]) -> dict[str, ToolsetTool[Any]]:
        return {tool.spec.name: self._hosted(tool, ctx) for tool in await self._current_tools()}

    def _hosted(self, tool: Tool, ctx: RunContext[Any]) -> _HostedTool:
        definition = ToolDefinition(
            name=tool.spec.name,
            description=tool.spec.description,
            parameters_json_schema=dict(tool.spec.parameters),
            strict=False,  # Otherwise OpenAI is told that an open object takes no fields.
            metadata={IS_CLAWS: True},
        )
        return _HostedTool(
            toolset=self,
            tool_def=definition,
            max_retries=ctx.max_retries,
            args_validator=_ANY_OBJECT,
            core=tool,
        )

    async def call_tool(
        self, name: str, tool_args: dict[str, Any], ctx: RunContext[Any], tool: ToolsetTool[Any]
    ) -> ToolReturn:
        assert isinstance(tool, _HostedTool)
        served = served_in(ctx)
        if served is None or not served.is_claws:
            served, run = None, await in_thread(_run_without_claw, ctx)
        else:
            run, tool_args = served.run, served.call.args_as_dict() if served.is_edited else tool_args
        outcome = await tool.core.acall(run, tool_args, ctx.tool_call_id)
        content = await in_thread(tool.core.content, outcome)
        if served:
            await served.tell(outcome, content.text)
        if not isinstance(outcome, Done):
            raise ToolFailed(content.text)
        images = [BinaryContent(image.data, media_type=image.mime_type) for image in content.images]
        return ToolReturn(with_files(content.text, images), metadata=outcome_as_data(outcome))


def _run_without_claw(ctx: RunContext[Any]) -> Run:
    """The run of an agent that lacks the capability. A supervised agent's tool may be running it."""
    step, outer = Step.ending(ctx.messages), outer_run.get()
    pause = DeferringPause(step, ctx.tool_call_id or "") if step.approval_ids else None
    run = Run(ctx.user_id, ctx.conversation_id or "", step.name, pause)
    if outer is None:
        return run
    outer.note_sub_agent()
    turn = outer.turn
    run = replace(run, supervisor=turn.supervisor)
    if turn.is_shared_by(run):
        turn.note_sub_agents_prompt([text_of(ctx.prompt)], outer.arguments)
    else:
        turn = Turn(run)
        turn.note_untrusted(text_of(ctx.prompt) or "A request.", "from another agent")
    return turn.run(step=step.name, pause=pause)


class ClawToolset(_Toolset):
    """A toolbox's tools. One toolset serves every user: the run's `user_id` says whose call it is.

    Args:
        toolbox: The tools, and how they are called.
    """

    def __init__(self, toolbox: Toolbox) -> None:
        self.toolbox = adapter.checked_toolbox(toolbox)
        self._are_hidden = False

    async def _current_tools(self) -> Sequence[Tool]:
        return await adapter.atools_of(self.toolbox, are_hidden=self._are_hidden)

    def defer_loading(self, tool_names: Sequence[str] | None = None) -> DeferredLoadingToolset[Any]:
        hidden = copy(self)
        hidden._are_hidden = tool_names is None  # Then there cannot be too many for the model.
        return AbstractToolset.defer_loading(hidden, tool_names)


def discovery_toolset(toolbox: Toolbox) -> AbstractToolset[Any]:
    """Give claw_list_tools, claw_authorize and claw_execute, to use in place of a toolbox's own tools.

    Args:
        toolbox: The tools that the model can find and call.
    """
    return _Toolset(adapter.discovery_tools(toolbox))


def supervision_toolset(toolbox: Toolbox | None = None) -> AbstractToolset[Any]:
    """Give the five arc_* tools, with which a model can check its own work.

    Args:
        toolbox: The toolbox whose tools arc_expand_intent suggests, if any.
    """
    return _Toolset(adapter.supervision_tools(toolbox))


def relay_toolset(
    client: "RelayClient | BlockingRelayClient", *, ask_seconds: float = 120
) -> AbstractToolset[Any]:
    """Give the tools with which an agent finds, tells and asks others, votes, and uses KNOWN.md.

    Args:
        client: The connection that the tools use.
        ask_seconds: How long relay_ask_agent waits for an answer.
    """
    return _Toolset(adapter.relay_tools(client, ask_seconds))


def delegation_toolset(team: "Team", delegator: str) -> AbstractToolset[Any]:
    """Give delegate_task.

    Args:
        team: The team whose members can be given a task.
        delegator: The name of the agent that will have the tool.
    """
    return _Toolset([adapter.delegation_tool(team, delegator)])
