"""A supervised agent's turn with its model: the message, the status line, and the audit of the answer."""

from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from typing import Any

from llama_index.core.agent.react.types import ObservationReasoningStep
from llama_index.core.agent.workflow import AgentOutput, BaseWorkflowAgent, FunctionAgent, ReActAgent
from llama_index.core.llms import LLM, ChatMessage, TextBlock
from llama_index.core.memory import BaseMemory
from llama_index.core.tools import BaseTool
from workflows import Context

from claw_core import Action, Supervisor, Verdict
from claw_core.adapter import Turn, in_thread
from claw_llamaindex.conversation import catch_up, note_finished_step
from claw_llamaindex.messages import escaped_blocks, translate
from claw_llamaindex.runs import note_calls, note_sub_agent, outer_call, parent_turn, run_of, start_step

TakeStep = Callable[[Context, list[ChatMessage], Sequence[BaseTool], BaseMemory], Awaitable[AgentOutput]]

#: The settings for tools that the provider runs, in LlamaIndex's clients for OpenAI, Gemini and Anthropic.
_PROVIDERS_TOOLS = ("built_in_tools", "web_search_options", "built_in_tool", "tools", "mcp_servers")


class ModelStep:
    """Stands round an agent's own `take_step`."""

    def __init__(self, agent: BaseWorkflowAgent, take_step: TakeStep, supervisor: Supervisor) -> None:
        self._take_step = take_step
        self._agent = agent
        self._supervisor = supervisor

    async def run(
        self, context: Context, prompt: list[ChatMessage], tools: Sequence[BaseTool], memory: BaseMemory
    ) -> AgentOutput:
        note_sub_agent()
        parent, outer = parent_turn(self._supervisor), outer_call.get()
        if parent and outer:  # The outer agent's message and answer are the ones judged.
            await start_step(context)
            given = [message.text for message in translate(prompt) if message.role == "user"]
            await in_thread(parent.note_sub_agents_prompt, given, outer.arguments)
            instructed = await in_thread(self._instructed, prompt, parent)
            output = await self._take_step(context, instructed, tools, memory)
            await note_calls(context, output)
            return output
        from_memory = prompt[1:] if self._agent.system_prompt else prompt
        turn, verdict = await catch_up(context, await run_of(context, self._supervisor), prompt=from_memory)
        if verdict and verdict.action is Action.DENY:
            return await self._stop(turn, verdict, context, memory)
        step = await start_step(context)
        try:
            output = await self._audited_step(turn, context, prompt, tools, memory)
        except BaseException:  # A run that times out is cancelled, and is as likely to be tried again.
            await in_thread(turn.note_failure)
            raise
        await self._note_output(turn, context, output)
        await note_calls(context, output)
        await note_finished_step(context, step)
        return output

    async def _audited_step(
        self,
        turn: Turn,
        context: Context,
        prompt: list[ChatMessage],
        tools: Sequence[BaseTool],
        memory: BaseMemory,
    ) -> AgentOutput:
        output = await self._take_step(
            context, await in_thread(self._instructed, prompt, turn), tools, memory
        )
        failures: list[Any] = []
        while not (output.tool_calls or output.retry_messages):
            ruling = await turn.afinish(self._answer(output), can_retry=True)
            if ruling.warning:
                _extend(output.response, ruling.warning)
            if not ruling.feedback:
                break
            async with self._trying_again(context, output, ruling.feedback, failures) as more:
                instructed = await in_thread(self._instructed, prompt, turn)
                output = await self._take_step(context, [*instructed, *more], tools, memory)
        return output

    @asynccontextmanager
    async def _trying_again(
        self, context: Context, failed: AgentOutput, feedback: str, failures: list[Any]
    ) -> AsyncIterator[list[ChatMessage]]:
        """Show the model its failed answers and claw's feedback, and keep both out of the memory.

        They go at the end of the agent's notes on the turn. If it keeps none, this gives them for the prompt.
        """
        if isinstance(self._agent, ReActAgent):
            key, note = self._agent.reasoning_key, ObservationReasoningStep(observation=feedback)
        elif isinstance(self._agent, FunctionAgent):
            key, note = self._agent.scratchpad_key, ChatMessage(feedback)  # type: ignore[assignment]
        else:
            failures += [failed.response, ChatMessage(feedback)]
            yield failures
            return
        *before, answer = await context.store.get(key)
        failures += [answer, note]
        await context.store.set(key, [*before, *failures])
        try:
            yield []
        finally:
            added = (await context.store.get(key))[len(before) + len(failures) :]
            await context.store.set(key, [*before, *added])

    async def _note_output(self, turn: Turn, context: Context, output: AgentOutput) -> None:
        """Note the step's words in the form in which the history will hold them."""
        texts = [message.content for message in output.retry_messages]
        if not isinstance(self._agent, ReActAgent):
            texts.append(output.response.content)
        elif not output.tool_calls:
            reasoning = await context.store.get(self._agent.reasoning_key, default=[])
            texts.append("\n".join(part.get_content() for part in reasoning))
        for text in filter(None, texts):
            await in_thread(turn.note_output, text)

    async def _stop(self, turn: Turn, verdict: Verdict, context: Context, memory: BaseMemory) -> AgentOutput:
        """Answer in the model's place, and take the message out of the memory."""
        await note_finished_step(context, "stopped")
        history = await memory.aget_all()
        if history and history[-1].role == "user":
            await memory.aset(history[:-1])
        return AgentOutput(
            response=ChatMessage(await in_thread(turn.refusal, verdict), role="assistant"),
            current_agent_name=self._agent.name,
        )

    def _instructed(self, prompt: list[ChatMessage], turn: Turn) -> list[ChatMessage]:
        # The set-up decides, because LlamaIndex drops most of what such tools find, and some of their calls.
        if _has_providers_tools(self._agent.llm):
            turn.note_untrusted("[a provider's tool]", "from a tool that the model's provider runs")
        if not (instructions := turn.instructions()):
            return prompt
        prompt = [_escaped(message, turn) for message in prompt]
        if isinstance(self._agent, ReActAgent):  # It discards a system message.
            return [*prompt[:-1], _extend(prompt[-1].model_copy(), f"\n\n{instructions}")]
        if prompt and prompt[0].role == "system":
            return [_extend(prompt[0].model_copy(), f"\n\n{instructions}"), *prompt[1:]]
        return [ChatMessage(instructions, role="system"), *prompt]

    def _answer(self, output: AgentOutput) -> str:
        text = output.response.content or ""
        return text.split("Answer:", 1)[-1].strip() if isinstance(self._agent, ReActAgent) else text


async def audit_last_answer(context: Context, answer: ChatMessage, supervisor: Supervisor) -> None:
    """For a run that is out of iterations, so a failed answer is marked and not tried again."""
    if parent_turn(supervisor):
        return
    turn, _ = await catch_up(context, await run_of(context, supervisor))
    ruling = await turn.afinish(answer.content or "")
    if ruling.warning:
        _extend(answer, ruling.warning)
    await in_thread(turn.note_output, answer.content or "")


def _extend(message: ChatMessage, text: str) -> ChatMessage:
    *others, last = message.blocks or [TextBlock(text="")]
    tail = [TextBlock(text=last.text + text)] if isinstance(last, TextBlock) else [last, TextBlock(text=text)]
    message.blocks = [*others, *tail]
    return message


def _has_providers_tools(llm: LLM) -> bool:
    """Whether the model is set up with tools that its provider runs, such as a web search."""
    settings = vars(llm) | (getattr(llm, "additional_kwargs", None) or {})
    return any(settings.get(name) not in (None, []) for name in _PROVIDERS_TOOLS)


def _escaped(message: ChatMessage, turn: Turn) -> ChatMessage:
    """A model's own messages stay as they are, because some vendors sign them."""
    text = message.content or ""
    if (
        message.role not in ("user", "tool")
        or turn.escape(text, is_users_role=message.role == "user") == text
    ):
        return message
    return message.model_copy(update={"blocks": escaped_blocks(message.blocks, turn)})
