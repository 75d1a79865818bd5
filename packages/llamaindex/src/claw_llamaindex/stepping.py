"""A supervised agent's turn with its model: the message, the status line, and the audit of the answer."""

from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from functools import partial
from typing import Any

from llama_index.core.agent.react.types import ObservationReasoningStep
from llama_index.core.agent.workflow import AgentOutput, BaseWorkflowAgent, FunctionAgent, ReActAgent
from llama_index.core.llms import ChatMessage, TextBlock
from llama_index.core.memory import BaseMemory
from llama_index.core.tools import BaseTool
from workflows import Context

from claw_core import Action, Supervisor, sans_io
from claw_core.supervision.conversation import status
from claw_core.supervision.conversation.answers import rule_on
from claw_core.supervision.conversation.history import expect_text
from claw_core.supervision.conversation.session import Session
from claw_llamaindex.conversation import catch_up, note_finished_step
from claw_llamaindex.messages import escaped_blocks
from claw_llamaindex.runs import parent_session, session_of, source_of_run, start_step

TakeStep = Callable[[Context, list[ChatMessage], Sequence[BaseTool], BaseMemory], Awaitable[AgentOutput]]


class Stepper:
    def __init__(self, agent: BaseWorkflowAgent, take_step: TakeStep, supervisor: Supervisor) -> None:
        self._take_step = take_step
        self._agent = agent
        self._supervisor = supervisor

    async def step(
        self, context: Context, prompt: list[ChatMessage], tools: Sequence[BaseTool], memory: BaseMemory
    ) -> AgentOutput:
        session = await session_of(context, self._supervisor)
        is_nested = parent_session(self._supervisor) is not None
        if not is_nested and (stopped := await self._hear(session, context, prompt, memory)):
            return stopped
        step = await start_step(context)
        output = await self._take_step(context, self._briefed(prompt, session), tools, memory)
        if is_nested:
            return output
        failures: list[Any] = []
        while not (output.tool_calls or output.retry_messages):
            judge = partial(rule_on, session, self._answer(output), can_retry=True)
            ruling = await sans_io.arun(self._supervisor.consult(judge))
            if ruling.warning:
                _extend(output.response, ruling.warning)
            if not ruling.feedback:
                break
            async with self._trying_again(context, output, ruling.feedback, failures) as more:
                output = await self._take_step(
                    context, [*self._briefed(prompt, session), *more], tools, memory
                )
        await self._note_output(session, context, output)
        await note_finished_step(context, step)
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

    async def _note_output(self, session: Session, context: Context, output: AgentOutput) -> None:
        """Note the step's words in the form in which the history will hold them."""
        for message in output.retry_messages:
            expect_text(session, message.content or "")
        if not isinstance(self._agent, ReActAgent):
            expect_text(session, output.response.content or "")
        elif not output.tool_calls:
            reasoning = await context.store.get(self._agent.reasoning_key, default=[])
            expect_text(session, "\n".join(part.get_content() for part in reasoning))

    async def _hear(
        self, session: Session, context: Context, prompt: list[ChatMessage], memory: BaseMemory
    ) -> AgentOutput | None:
        """The answer to give in the model's place, if the run's message is stopped."""
        from_memory = prompt[1:] if self._agent.system_prompt else prompt
        verdict = await catch_up(session, context, source_of_run(), prompt=from_memory)
        if verdict is None or verdict.action is not Action.DENY:
            return None
        await note_finished_step(context, "stopped")
        history = await memory.aget_all()
        if history and history[-1].role == "user":
            await memory.aset(history[:-1])
        return AgentOutput(
            response=ChatMessage(status.stopped(verdict.reasons), role="assistant"),
            current_agent_name=self._agent.name,
        )

    def _briefed(self, prompt: list[ChatMessage], session: Session) -> list[ChatMessage]:
        if not (briefing := session.briefing()):
            return prompt
        prompt = [_defused(message) for message in prompt]
        if isinstance(self._agent, ReActAgent):  # It discards a system message.
            return [*prompt[:-1], _extend(prompt[-1].model_copy(), f"\n\n{briefing}")]
        if prompt and prompt[0].role == "system":
            return [_extend(prompt[0].model_copy(), f"\n\n{briefing}"), *prompt[1:]]
        return [ChatMessage(briefing, role="system"), *prompt]

    def _answer(self, output: AgentOutput) -> str:
        text = output.response.content or ""
        return text.split("Answer:", 1)[-1].strip() if isinstance(self._agent, ReActAgent) else text


async def audit_last_answer(context: Context, answer: ChatMessage, supervisor: Supervisor) -> None:
    """For a run that is out of iterations, so a failed answer is marked and not tried again."""
    if parent_session(supervisor) is not None:
        return
    session = await session_of(context, supervisor)
    await catch_up(session, context, source_of_run())
    ruling = await sans_io.arun(
        supervisor.consult(partial(rule_on, session, answer.content or "", can_retry=False))
    )
    if ruling.warning:
        _extend(answer, ruling.warning)
    expect_text(session, answer.content or "")


def _extend(message: ChatMessage, text: str) -> ChatMessage:
    *others, last = message.blocks or [TextBlock(text="")]
    tail = [TextBlock(text=last.text + text)] if isinstance(last, TextBlock) else [last, TextBlock(text=text)]
    message.blocks = [*others, *tail]
    return message


def _defused(message: ChatMessage) -> ChatMessage:
    """Tools' results are defused by their guards. A model's own messages stay as they are: some vendors sign them."""
    text = message.content or ""
    if message.role not in ("user", "tool") or status.escape(text) == text:
        return message
    if message.role == "user" and status.is_from_peer(text):
        return message
    return message.model_copy(update={"blocks": escaped_blocks(message.blocks)})
