"""A supervised agent's turn with its model: the message, the status line, and the audit of the answer."""

from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from uuid import uuid4

from llama_index.core.agent.workflow import AgentOutput, BaseWorkflowAgent, ReActAgent
from llama_index.core.llms import ChatMessage, TextBlock
from llama_index.core.memory import BaseMemory
from llama_index.core.tools import BaseTool
from workflows import Context

from claw_core import Action, Supervisor, steps
from claw_core.errors import StoreError
from claw_core.supervision.conversation import status
from claw_core.supervision.conversation.answers import is_own_feedback, rule_on
from claw_core.supervision.conversation.session import Session
from claw_llamaindex.conversation import catch_up, defused_blocks, is_feedback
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
        if not is_nested and (stopped := await self._hear(session, context, memory)):
            return stopped
        while True:
            await start_step(context)
            output = await self._take_step(context, self._briefed(prompt, session), tools, memory)
            if is_nested or output.tool_calls or output.retry_messages:
                return output
            answer = self._answer(output)
            ruling = await steps.arun(
                self._supervisor.consult(partial(rule_on, session, answer, can_retry=True))
            )
            if ruling.warning:
                _extend(output.response, ruling.warning)
            if not ruling.feedback:
                return output
            # AgentOutput.retry_messages would repeat the user's message, and put the feedback before the answer.
            await self._agent.finalize(context, output, memory)
            await memory.aput(ChatMessage(ruling.feedback))
            system = (
                [ChatMessage(self._agent.system_prompt, role="system")] if self._agent.system_prompt else []
            )
            prompt = [*system, *await memory.aget()]

    async def _hear(self, session: Session, context: Context, memory: BaseMemory) -> AgentOutput | None:
        """The answer to give in the model's place, if the run's message is stopped."""
        if await context.store.get("num_iterations", default=0):
            try:
                if session.turn:
                    return None
            except StoreError:
                return None  # Each call is refused, and says why.
        verdict = await catch_up(session, context, source_of_run(), turn_id=uuid4().hex)
        if verdict is None or verdict.action is not Action.DENY:
            return None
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
        prompt = [_defused(message, session) for message in prompt]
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
    ruling = await steps.arun(
        supervisor.consult(partial(rule_on, session, answer.content or "", can_retry=False))
    )
    if ruling.warning:
        _extend(answer, ruling.warning)


def _extend(message: ChatMessage, text: str) -> ChatMessage:
    *others, last = message.blocks or [TextBlock(text="")]
    tail = [TextBlock(text=last.text + text)] if isinstance(last, TextBlock) else [last, TextBlock(text=text)]
    message.blocks = [*others, *tail]
    return message


def _defused(message: ChatMessage, session: Session) -> ChatMessage:
    """Tools' results are defused by their guards. A model's own messages stay as they are: some vendors sign them."""
    text = message.content or ""
    if message.role not in ("user", "tool") or status.defuse(text) == text:
        return message
    if (is_feedback(message) and is_own_feedback(session, text)) or (
        message.role == "user" and status.is_from_peer(text)
    ):
        return message
    return message.model_copy(update={"blocks": defused_blocks(message.blocks)})
