"""What a callback cannot do: add the status line, stop a message, and have a failed answer tried again."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any
from uuid import uuid4
from weakref import WeakKeyDictionary

from langchain.agents.middleware import AgentMiddleware, AgentState, ModelRequest, ModelResponse, hook_config
from langchain.agents.middleware.types import ToolCallRequest
from langchain_core.messages import AIMessage, AnyMessage, HumanMessage, RemoveMessage, SystemMessage
from langchain_core.runnables import ensure_config
from langchain_core.runnables.config import merge_configs

from claw_core import Supervisor
from claw_core.adapter import (
    Operation,
    Turn,
    Twins,
    answer_text,
    arun_operation,
    in_batches,
    in_thread,
    note_running_loop,
    run_operation,
    supervisor_or_default,
    with_warning,
)
from claw_langchain import _compat, runs
from claw_langchain.abandoned import repaired
from claw_langchain.conversation import Conversation
from claw_langchain.graph import Opening, Task
from claw_langchain.handler import SupervisionHandler
from claw_langchain.images import with_images_after_results
from claw_langchain.intent_model import GivenModel, intent_function
from claw_langchain.messages import OWN_SOURCE, RunInput, text_of
from claw_langchain.tool import HostedTool

Update = dict[str, Any] | None


class _ToolHandler(SupervisionHandler):
    """Judges one tool call of a run that has no handler, as the tool starts: after all other middleware."""

    def __init__(self, conversation: Conversation) -> None:
        super().__init__(conversation.supervisor)
        self._conversation = conversation

    def _start(self, run_name: str, inputs: Any, metadata: dict[str, Any] | None) -> Conversation:
        return self._conversation


class SupervisionMiddleware(AgentMiddleware[AgentState[Any], Any, Any]):
    """Supervises a `create_agent` agent. It also adds the status line, stops messages and has answers tried again.

    It works alone or beside a `SupervisionHandler`; either way each call is reviewed once.

    Args:
        supervisor: The policy to apply. The default is the handler's, or else the configured one.
        intent_model: Reads whether the user asked for a call, in place of the supervisor's. It is a chat model, a
            "provider:name" text, or a function from a prompt's text to the answer's text.
    """

    def __init__(
        self, supervisor: Supervisor | None = None, *, intent_model: GivenModel | None = None
    ) -> None:
        super().__init__()
        runs.require_recent()
        self._given = supervisor and supervisor_or_default(supervisor)
        self._intent_model = intent_function(intent_model)
        self._name = uuid4().hex
        #: For each run that has no handler.
        self._conversations: WeakKeyDictionary[object, Conversation] = WeakKeyDictionary()

    def _conversation(self, task: Task) -> tuple[Conversation, bool]:
        """The run's conversation, and whether this agent runs inside another's tool."""
        config = ensure_config()
        if watched := runs.enclosing(config):
            runs.check_same(watched.conversation.supervisor, self._given or watched.conversation.supervisor)
            watched.conversation.offer_intent_model(self._intent_model)
            if not watched.is_nested:
                watched.conversation.is_guard_lasting = True  # This middleware will be there on resume.
            return watched.conversation, watched.is_nested
        run = task.graph_run
        if known := self._conversations.get(run.identity):
            return known, False
        is_resume = run.is_resume
        if _compat.is_sub_agent(config.get("metadata")) or (run.is_subgraph and is_resume):
            run_input = RunInput(is_resume=is_resume)
        elif run.is_subgraph:
            run_input = RunInput.of_subgraph(task.messages, is_persistent=task.can_pause)
        else:
            run_input = RunInput.of(run.input)
        conversation = Conversation(supervisor_or_default(self._given), uuid4().hex, self._name, run_input)
        conversation.offer_intent_model(self._intent_model)
        conversation.opening = Opening(task.messages, run.first_step, task.depth)
        return self._conversations.setdefault(run.identity, conversation), False

    def _start(self) -> Update:
        task = Task(ensure_config())
        conversation, is_nested = self._conversation(task)
        if is_nested:
            return None
        turn = conversation.catch_up(task)
        if not conversation.stopped:
            return None
        message, verdict = conversation.stopped
        conversation.was_audited = True
        notice = AIMessage(turn.refusal(verdict), additional_kwargs={"lc_source": OWN_SOURCE})
        stored = [RemoveMessage(str(m.id)) for m in task.messages if m.id == message.id]
        return {"messages": [*stored, notice], "jump_to": "end"}

    def _step(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], Any]
    ) -> Operation[ModelResponse[Any]]:
        task = Task(ensure_config())
        conversation, is_nested = self._conversation(task)
        if is_nested:
            instructed = _instructed(request, conversation.turn_for(task))
            response: ModelResponse[Any] = yield Twins(handler, handler, instructed)
            return response
        return (
            yield from in_batches(
                conversation.supervisor, self._audited_step(conversation, task, request, handler)
            )
        )

    def _audited_step(
        self,
        conversation: Conversation,
        task: Task,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], Any],
    ) -> Operation[ModelResponse[Any]]:
        """A failed answer is tried again here, so that the history gets only the last."""
        turn = conversation.catch_up(task)
        feedback: list[AnyMessage] = []
        while True:
            with _noting_failure(turn):
                instructed = _instructed(request, turn, feedback)
                response: ModelResponse[Any] = yield Twins(handler, handler, instructed)
            answer = _answer_in(response)
            if answer is None:
                break
            ruling = turn.finish(answer, can_retry=True)
            conversation.was_audited = True
            if not ruling.feedback:
                response = _marked(response, ruling.warning) if ruling.warning else response
                break
            feedback.append(HumanMessage(ruling.feedback, additional_kwargs={"lc_source": OWN_SOURCE}))
            messages: list[Any] = [*request.messages, *response.result, feedback[-1]]
            request = request.override(messages=messages)
        for message in response.result:
            if isinstance(message, AIMessage):
                turn.note_output(text_of(message))
        return response

    def _watch(self, request: ToolCallRequest) -> Conversation:
        conversation, _ = self._conversation(Task(ensure_config()))
        config = request.runtime.config  # This call's own copy, with which the tool will be invoked.
        if runs.enclosing(config) is None:
            config["callbacks"] = merge_configs(config, {"callbacks": [_ToolHandler(conversation)]})[
                "callbacks"
            ]
        return conversation

    @hook_config(can_jump_to=["end"])
    def before_agent(self, state: AgentState[Any], runtime: Any) -> Update:
        return self._start()

    @hook_config(can_jump_to=["end"])
    async def abefore_agent(self, state: AgentState[Any], runtime: Any) -> Update:
        return await in_thread(self._start)

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        return run_operation(self._step(request, handler))

    async def awrap_model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]],
    ) -> ModelResponse[Any]:
        return await arun_operation(self._step(request, handler))

    def wrap_tool_call(self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Any]) -> Any:
        self._watch(request)
        return handler(request)

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[Any]]
    ) -> Any:
        note_running_loop()  # A sync tool is judged on a thread.
        conversation = await in_thread(self._watch, request)
        try:
            return await handler(request)
        except asyncio.CancelledError:
            if conversation.turn:
                await in_thread(conversation.turn.note_failure)
            raise


@contextmanager
def _noting_failure(turn: Turn) -> Iterator[None]:
    try:
        yield
    except BaseException as error:  # A run that times out is cancelled, and is as likely to be tried again.
        if not _compat.is_pause(error):
            turn.note_failure()
        raise


def _instructed(
    request: ModelRequest[Any], turn: Turn, feedback: Sequence[AnyMessage] = ()
) -> ModelRequest[Any]:
    history = repaired(request.messages, turn.supervisor)
    if (getattr(request.model, "profile", None) or {}).get("image_inputs"):
        history = with_images_after_results(history)
    # claw's feedback is known by identity, as anyone can put its mark on a message in the history.
    messages = [
        message if any(message is own for own in feedback) else _escaped(message, turn) for message in history
    ]
    system, instructions = request.system_message, turn.instructions()
    if instructions and system:
        system = system.model_copy(update={"content": _extended(system.content, f"\n\n{instructions}")})
    elif instructions:
        system = SystemMessage(instructions)
    return request.override(system_message=system, messages=messages, tools=_tools_for_model(request))


def _tools_for_model(request: ModelRequest[Any]) -> list[Any]:
    packages = {kind.__module__.partition(".")[0] for kind in type(request.model).__mro__}
    if "langchain_google_genai" not in packages:
        return request.tools
    return [tool.for_gemini() if isinstance(tool, HostedTool) else tool for tool in request.tools]


def _answer_in(response: ModelResponse[Any]) -> str | None:
    """None if the model goes on with calls."""
    if response.structured_response is not None:
        return answer_text(response.structured_response)
    last = response.result[-1] if response.result else None
    return text_of(last) if isinstance(last, AIMessage) and not last.tool_calls else None


def _marked(response: ModelResponse[Any], warning: str) -> ModelResponse[Any]:
    *others, last = response.result
    # The application may read no message, so the structured response is marked too.
    structured = with_warning(response.structured_response, warning)
    marked = last.model_copy(update={"content": _extended(last.content, warning)})
    return replace(response, result=[*others, marked], structured_response=structured)


def _extended(content: str | list[Any], text: str) -> str | list[Any]:
    return content + text if isinstance(content, str) else [*content, {"type": "text", "text": text}]


def _escaped(message: AnyMessage, turn: Turn) -> AnyMessage:
    """A model's own messages stay as they are: some vendors sign them."""
    if isinstance(message, AIMessage | SystemMessage):
        return message

    def escaped(content: Any) -> Any:
        if isinstance(content, list):
            return list(map(escaped, content))
        if isinstance(content, dict) and isinstance(content.get("text"), str):
            return {**content, "text": escaped(content["text"])}
        if isinstance(content, str):
            return turn.escape(content, is_users_role=isinstance(message, HumanMessage))
        return content

    content = escaped(message.content)
    return message if content == message.content else message.model_copy(update={"content": content})
