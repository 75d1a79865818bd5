"""What a callback cannot do: add the status line, stop a message, and have a failed answer tried again."""

from collections.abc import Awaitable, Callable
from typing import Annotated, Any, NotRequired
from uuid import uuid4

from langchain.agents.middleware import AgentMiddleware, AgentState, ModelRequest, ModelResponse, hook_config
from langchain.agents.middleware.types import PrivateStateAttr, ToolCallRequest
from langchain_core.messages import AIMessage, AnyMessage, HumanMessage, RemoveMessage, SystemMessage
from langchain_core.runnables import ensure_config
from langchain_core.runnables.config import merge_configs

from claw_core import Supervisor, steps
from claw_core.supervision.audit import audit
from claw_core.supervision.conversation import status
from claw_core.supervision.conversation.answers import rule_on
from claw_core.supervision.conversation.session import Session
from claw_core.supervision.supervisor import given_or_default
from claw_langchain import runs
from claw_langchain.abandoned import mend_history
from claw_langchain.conversation import OWN_SOURCE, Conversation
from claw_langchain.graph import Task, is_sub_agent
from claw_langchain.handler import SupervisionHandler
from claw_langchain.structured import as_answer, replaced, texts_in
from claw_langchain.versions import require_recent

Update = dict[str, Any] | None


class _State(AgentState[Any]):
    #: The session's id and branch, for the later nodes of a run that has no handler.
    claw_session: NotRequired[Annotated[list[str], PrivateStateAttr]]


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
            return watched.conversation, task, watched.is_nested
        conversation = Conversation(
            given_or_default(self._given),
            uuid4().hex,
            self._name,
            None if starts and not is_sub_agent(config.get("metadata")) else [],
        )
        if not starts and state.get("claw_session"):
            conversation.resume(task, *state["claw_session"])
        return conversation, task, False

    def _session(self, state: Any) -> Session:
        conversation, task, _ = self._conversation(state)
        return conversation.session_for(task)

    def _start(self, state: Any) -> steps.Flow[Update]:
        conversation, task, is_nested = self._conversation(state, starts=True)
        if is_nested:
            return None
        session = yield from conversation.supervisor.consult(
            lambda: conversation.catch_up(task, runs.source_of(task))
        )
        update: dict[str, Any] = {"claw_session": [session.id, session.branch]}
        if conversation.stopped:
            message, verdict = conversation.stopped
            conversation.was_audited = True
            notice = AIMessage(status.stopped(verdict.reasons), additional_kwargs={"lc_source": OWN_SOURCE})
            update |= {"messages": [RemoveMessage(str(message.id)), notice], "jump_to": "end"}
        return update

    def _finish(self, state: Any) -> steps.Flow[Update]:
        conversation, task, is_nested = self._conversation(state)
        answer = state["messages"][-1] if state["messages"] else None
        if is_nested or answer is None or "lc_source" in answer.additional_kwargs:
            return None
        structured = state.get("structured_response")
        if structured is None and (not isinstance(answer, AIMessage) or answer.tool_calls):
            return None
        text = answer.text if structured is None else as_answer(structured)
        session = conversation.session_for(task)
        ruling = yield from session.supervisor.consult(lambda: rule_on(session, text, can_retry=True))
        conversation.was_audited = True
        if ruling.feedback:
            return {
                "messages": [HumanMessage(ruling.feedback, additional_kwargs={"lc_source": OWN_SOURCE})],
                "jump_to": "model",
            }
        if not ruling.warning:
            return None
        update: dict[str, Any] = {
            "messages": [answer.model_copy(update={"content": _extended(answer.content, ruling.warning)})]
        }
        if texts := texts_in(structured):
            # The application may read no message, so the field that claims the most is marked too.
            claim = min(texts, key=lambda field: (audit(field, []).confidence, -len(field)))
            update["structured_response"] = replaced(structured, claim, claim + ruling.warning)
        return update

    def _briefed(self, request: ModelRequest[Any]) -> ModelRequest[Any]:
        session = self._session(request.state)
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
        return steps.run(self._start(state))

    @hook_config(can_jump_to=["end"])
    async def abefore_agent(self, state: _State, runtime: Any) -> Update:
        return await steps.arun(self._start(state))

    @hook_config(can_jump_to=["model"])
    def after_agent(self, state: _State, runtime: Any) -> Update:
        return steps.run(self._finish(state))

    @hook_config(can_jump_to=["model"])
    async def aafter_agent(self, state: _State, runtime: Any) -> Update:
        return await steps.arun(self._finish(state))

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        return handler(self._briefed(request))

    async def awrap_model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]],
    ) -> ModelResponse[Any]:
        return await handler(self._briefed(request))

    def wrap_tool_call(self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Any]) -> Any:
        self._watch(request)
        return handler(request)

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[Any]]
    ) -> Any:
        self._watch(request)
        return await handler(request)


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
        return {**content, "text": status.defuse(content["text"])}
    return status.defuse(content) if isinstance(content, str) else content
