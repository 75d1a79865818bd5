"""What a callback cannot do: add the status line, stop a message, and have a failed answer tried again."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated, Any, NotRequired
from uuid import uuid4

from langchain.agents.middleware import AgentMiddleware, AgentState, ModelRequest, ModelResponse, hook_config
from langchain.agents.middleware.types import PrivateStateAttr, ToolCallRequest
from langchain_core.messages import AIMessage, AnyMessage, HumanMessage, RemoveMessage, SystemMessage
from langchain_core.runnables import ensure_config
from langchain_core.runnables.config import merge_configs
from langgraph.channels import UntrackedValue

from claw_core import Supervisor, sans_io
from claw_core.supervision.audit import audit
from claw_core.supervision.conversation import status
from claw_core.supervision.conversation.answers import rule_on
from claw_core.supervision.conversation.history import expect_text
from claw_core.supervision.conversation.session import Session
from claw_core.supervision.supervisor import given_or_default
from claw_langchain import runs
from claw_langchain.abandoned import mend_history
from claw_langchain.conversation import Conversation
from claw_langchain.graph import Task, is_sub_agent
from claw_langchain.handler import SupervisionHandler
from claw_langchain.messages import OWN_SOURCE, RunInput, text_of
from claw_langchain.structured import as_answer, replaced, texts_in
from claw_langchain.versions import require_recent

Update = dict[str, Any] | None


class _State(AgentState[Any]):
    #: The session's id and branch, for the later nodes of a run that has no handler.
    claw_session: NotRequired[Annotated[list[str], PrivateStateAttr]]
    #: The run's turn, and the ids of the messages that were passed to it. No checkpoint keeps them.
    claw_run: NotRequired[Annotated[list[str], UntrackedValue, PrivateStateAttr]]


@dataclass(frozen=True, slots=True)
class _AskModel:
    handler: Callable[[ModelRequest[Any]], Any]
    request: ModelRequest[Any]

    def run(self) -> Any:
        return self.handler(self.request)

    async def arun(self) -> Any:
        return await self.handler(self.request)


class _ToolHandler(SupervisionHandler):
    """Judges one tool call of a run that has no handler, as the tool starts: after all other middleware."""

    def __init__(self, conversation: Conversation) -> None:
        super().__init__(conversation.supervisor)
        self._conversation = conversation

    def start_conversation(self, run_name: str, inputs: Any, metadata: dict[str, Any] | None) -> Conversation:
        return self._conversation


class SupervisionMiddleware(AgentMiddleware[_State, Any, Any]):
    """It works alone or beside a `SupervisionHandler`; either way each call is reviewed once."""

    state_schema = _State

    def __init__(self, supervisor: Supervisor | None = None) -> None:
        super().__init__()
        require_recent()
        self._given = supervisor and given_or_default(supervisor)
        self._name = uuid4().hex

    def _conversation(self, state: Any, *, starts: bool = False) -> tuple[Conversation, Task, bool]:
        """The conversation, the task, and whether this agent runs inside another's tool."""
        config = ensure_config()
        task = Task(config, None)
        if watched := runs.enclosing(config):
            runs.check_same(watched.conversation.supervisor, self._given or watched.conversation.supervisor)
            if not watched.is_nested:
                watched.conversation.is_guard_lasting = True  # This middleware will be there on resume.
            return watched.conversation, task, watched.is_nested
        earlier = state.get("claw_session")
        run_input = RunInput(is_resume=not (starts or state.get("claw_run")))
        if starts and not is_sub_agent(config.get("metadata")):
            is_new = not task.can_pause or (not earlier and task.is_first_step_of_thread)
            run_input = RunInput.inferred(task.messages, is_new=is_new, is_first_node=not task.earlier_hooks)
        conversation = Conversation(given_or_default(self._given), uuid4().hex, self._name, run_input)
        if earlier and (not starts or earlier[0] == task.thread_id):
            tip, *passed_ids = (not starts and state.get("claw_run")) or [None]
            conversation.go_on(task, earlier[0], earlier[1], tip)
            conversation.passed_ids.update(map(str, passed_ids))
        return conversation, task, False

    def _start(self, state: Any) -> sans_io.Operation[Update]:
        conversation, task, is_nested = self._conversation(state, starts=True)
        if is_nested:
            return None
        session = yield from _caught_up(conversation, task)
        update: dict[str, Any] = {
            "claw_session": [session.id, session.branch],
            "claw_run": [session.tip or "", *conversation.passed_ids],
        }
        if conversation.stopped:
            message, verdict = conversation.stopped
            conversation.was_audited = True
            notice = AIMessage(status.stopped(verdict.reasons), additional_kwargs={"lc_source": OWN_SOURCE})
            expect_text(session, notice.text)
            update |= {"messages": [RemoveMessage(str(message.id)), notice], "jump_to": "end"}
        return update

    def _step(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], Any]
    ) -> sans_io.Operation[ModelResponse[Any]]:
        """One step of the model. A failed answer is tried again here, so that the history gets only the last."""
        conversation, task, is_nested = self._conversation(request.state)
        session = conversation.session_for(task) if is_nested else (yield from _caught_up(conversation, task))
        while True:
            response: ModelResponse[Any] = yield _AskModel(handler, self._briefed(request, session))
            if is_nested:
                return response
            answer = _answer_in(response)
            if answer is None:
                break
            ruling = yield from session.supervisor.consult(partial(rule_on, session, answer, can_retry=True))
            conversation.was_audited = True
            if not ruling.feedback:
                response = _marked(response, ruling.warning) if ruling.warning else response
                break
            feedback = HumanMessage(ruling.feedback, additional_kwargs={"lc_source": OWN_SOURCE})
            request = request.override(messages=[*request.messages, *response.result, feedback])  # type: ignore[list-item]
        for message in response.result:
            if isinstance(message, AIMessage):
                expect_text(session, text_of(message))
        return response

    def _briefed(self, request: ModelRequest[Any], session: Session) -> ModelRequest[Any]:
        view = {"messages": request.messages}
        mend_history(view, session.supervisor)
        request = request.override(messages=view["messages"])
        if not (briefing := session.briefing()):
            return request
        system = request.system_message
        system = (
            system.model_copy(update={"content": _extended(system.content, f"\n\n{briefing}")})
            if system
            else SystemMessage(briefing)
        )
        return request.override(
            system_message=system, messages=[_defused(message) for message in request.messages]
        )

    def _watch(self, request: ToolCallRequest) -> None:
        conversation, _, _ = self._conversation(request.state)
        config = request.runtime.config  # This call's own copy, with which the tool will be invoked.
        if runs.enclosing(config) is None:
            merged = merge_configs(config, {"callbacks": [_ToolHandler(conversation)]})
            config["callbacks"] = merged["callbacks"]

    @hook_config(can_jump_to=["end"])
    def before_agent(self, state: _State, runtime: Any) -> Update:
        return sans_io.run(self._start(state))

    @hook_config(can_jump_to=["end"])
    async def abefore_agent(self, state: _State, runtime: Any) -> Update:
        return await sans_io.arun(self._start(state))

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        return sans_io.run(self._step(request, handler))

    async def awrap_model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]],
    ) -> ModelResponse[Any]:
        return await sans_io.arun(self._step(request, handler))

    def wrap_tool_call(self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Any]) -> Any:
        self._watch(request)
        return handler(request)

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[Any]]
    ) -> Any:
        self._watch(request)
        return await handler(request)


def _caught_up(conversation: Conversation, task: Task) -> sans_io.Operation[Session]:
    return conversation.supervisor.consult(lambda: conversation.catch_up(task, runs.source_of(task)))


def _answer_in(response: ModelResponse[Any]) -> str | None:
    """None if the model goes on with calls."""
    if response.structured_response is not None:
        return as_answer(response.structured_response)
    last = response.result[-1] if response.result else None
    return text_of(last) if isinstance(last, AIMessage) and not last.tool_calls else None


def _marked(response: ModelResponse[Any], warning: str) -> ModelResponse[Any]:
    *others, last = response.result
    structured = response.structured_response
    if texts := texts_in(structured):
        # The application may read no message, so the field that claims the most is marked too.
        claim = min(texts, key=lambda field: (audit(field, []).confidence, -len(field)))
        structured = replaced(structured, claim, claim + warning)
    marked = last.model_copy(update={"content": _extended(last.content, warning)})
    return replace(response, result=[*others, marked], structured_response=structured)


def _extended(content: str | list[Any], text: str) -> str | list[Any]:
    return content + text if isinstance(content, str) else [*content, {"type": "text", "text": text}]


def _defused(message: AnyMessage) -> AnyMessage:
    """A model's own messages stay as they are: some vendors sign them."""
    if isinstance(message, HumanMessage) and status.is_from_peer(message.text):
        return message
    if (
        isinstance(message, AIMessage | SystemMessage)
        or message.additional_kwargs.get("lc_source") == OWN_SOURCE
    ):
        return message
    content = _without_marker(message.content)
    return message if content == message.content else message.model_copy(update={"content": content})


def _without_marker(content: Any) -> Any:
    if isinstance(content, list):
        return [_without_marker(block) for block in content]
    if isinstance(content, dict) and isinstance(content.get("text"), str):
        return {**content, "text": status.escape(content["text"])}
    return status.escape(content) if isinstance(content, str) else content
