"""The callback handler that puts a run under supervision."""

import logging
from collections.abc import Sequence
from typing import Any
from uuid import UUID, uuid4

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.documents import Document
from langchain_core.messages import AIMessage, HumanMessage
from langchain_core.runnables import ensure_config
from langchain_core.tools import BaseTool

from claw_core import ClawError, Supervisor, ToolCall
from claw_core.adapter import (
    Operation,
    answer_text,
    batched,
    in_batches,
    note_running_loop,
    supervisor_or_default,
)
from claw_langchain import _compat, own_tools, runs
from claw_langchain.abandoned import repair_state
from claw_langchain.callbacks import callback
from claw_langchain.conversation import Conversation
from claw_langchain.graph import Opening, Task
from claw_langchain.intent_model import GivenModel, intent_function
from claw_langchain.messages import RunInput, messages_in, text_of
from claw_langchain.tool import HostedTool

logger = logging.getLogger("claw")


class SupervisionHandler(BaseCallbackHandler):
    """Shows the supervisor the conversation, judges the agent's own tools, and audits the answer.

    Bind it with `agent.with_config(callbacks=[...])`: one passed to a single call is gone when the run resumes.

    Args:
        supervisor: The policy to apply. The default is the configured one.
        intent_model: Reads whether the user asked for a call, in place of the supervisor's. It is a chat model, a
            "provider:name" text, or a function from a prompt's text to the answer's text.
    """

    raise_error = True
    # If the class is passed in place of an instance, the base's properties are true, and LangChain would skip it.
    ignore_chain = ignore_agent = False

    def __init__(
        self, supervisor: Supervisor | None = None, *, intent_model: GivenModel | None = None
    ) -> None:
        runs.require_recent()
        self.supervisor = supervisor_or_default(supervisor)
        self.intent_model = intent_function(intent_model)
        self._name = uuid4().hex

    @property
    def run_inline(self) -> bool:  # type: ignore[override]
        # LangChain reads this just before it makes the callback a task: the one chance to learn who is calling.
        # A sync tool's callbacks then come on a thread, which needs to know the loop for an async approver.
        note_running_loop()
        _compat.note_callers()
        return False

    @property
    def ignore_llm(self) -> bool:
        return True  # Each streamed token would cost a trip to a thread.

    def _start(self, run_name: str, inputs: Any, metadata: dict[str, Any] | None) -> Conversation:
        run_input = RunInput() if _compat.is_sub_agent(metadata) else RunInput.of(inputs)
        conversation = Conversation(self.supervisor, run_name, self._name, run_input)
        runnables = _compat.callers()
        conversation.is_guard_lasting = any(
            isinstance(bound, SupervisionHandler) and bound.supervisor is self.supervisor
            for runnable in runnables
            for bound in runs.handlers_bound_to(runnable)
        )
        if runnables and not conversation.is_guard_lasting:
            tools = _compat.tools_in(runnables[0])
            conversation.has_only_claws_tools = bool(tools) and all(
                isinstance(tool, HostedTool) for tool in tools
            )
        return conversation

    @callback
    def on_chain_start(
        self, serialized: Any, inputs: Any, *, run_id: UUID, parent_run_id: UUID | None = None, **kwargs: Any
    ) -> None:
        metadata = kwargs.get("metadata") or {}
        watched = runs.join(run_id, parent_run_id, self, lambda: self._start(str(run_id), inputs, metadata))
        node = metadata.get("langgraph_node")
        if node is None or kwargs.get("name") != node:
            return
        is_first = watched and not (watched.is_nested or watched.is_root or watched.conversation.opening)
        if watched and is_first and node != "__start__":
            watched.conversation.opening = Opening.of(inputs, metadata)
        try:
            repair_state(inputs, self.supervisor)
        except ClawError as error:
            logger.error("%s", error)

    @callback
    def on_chat_model_start(
        self, serialized: Any, messages: Any, *, parent_run_id: UUID | None = None, **kwargs: Any
    ) -> None:
        # The prompt is not the history: middleware rewrites it, and summarisers speak as the user in theirs.
        if watched := runs.find(parent_run_id):
            watched.turn(Task(ensure_config()), messages[0] if messages else ())
            if not watched.is_nested:
                watched.conversation.note_model_start()
            if messages and (outer := watched.outer_of_children):
                outer.prompts = [text_of(m) for m in messages[0] if isinstance(m, HumanMessage)]
                for permit in outer.permits:
                    permit.note_sub_agent()

    @callback
    def on_retriever_end(
        self, documents: Sequence[Document], *, parent_run_id: UUID | None = None, **kwargs: Any
    ) -> None:
        if watched := runs.find(parent_run_id):
            text = "\n\n".join(document.page_content for document in documents)
            watched.turn(Task(ensure_config())).note_untrusted(text, "from a retriever")

    @callback
    def on_chain_end(self, outputs: Any, *, run_id: UUID, **kwargs: Any) -> None:
        watched = runs.leave(run_id)
        if not (watched and watched.is_root and watched.conversation.turn):
            return
        conversation, turn = watched.conversation, watched.conversation.turn
        answer = None if conversation.was_audited else _final_answer(outputs)
        with batched(self.supervisor):
            if isinstance(outputs, dict) and isinstance(outputs.get("messages"), list):
                conversation.finish(messages_in(outputs))
            ruling = turn.finish(answer) if answer else None
        if ruling and ruling.audit.status == "failed":
            logger.warning(
                "An answer is not borne out by its calls. See `claw trace show %s`.", turn.key[:12]
            )

    @callback
    def on_chain_error(self, error: BaseException, *, run_id: UUID, **kwargs: Any) -> None:
        watched = runs.leave(run_id)
        if watched and watched.conversation.turn and not (watched.is_nested or _compat.is_pause(error)):
            watched.conversation.turn.note_failure()

    @callback
    def on_tool_start(
        self,
        serialized: dict[str, Any],
        input_str: str,
        *,
        run_id: UUID,
        parent_run_id: UUID | None = None,
        inputs: dict[str, Any] | None = None,
        **kwargs: Any,
    ) -> Operation[None]:
        # A tool that is invoked by itself is no session: each replay of it would be a new one.
        watched = runs.join(run_id, parent_run_id, self, lambda: self._start("", [], None), is_tool=True)
        tool = _compat.starting_tool(serialized["name"])
        if watched is None or isinstance(tool, HostedTool):  # claw's tools ask the supervisor themselves.
            return
        call = ToolCall(
            id=kwargs.get("tool_call_id"),
            name=serialized["name"],
            arguments={"input": input_str} if inputs is None else inputs,
            description=serialized.get("description") or "",
        )
        watched.own.arguments = call.arguments
        try:
            watched.permitted = yield from in_batches(self.supervisor, _authorize(watched, call, tool))
        except BaseException as error:
            runs.leave(run_id)  # LangChain reports no end for a tool that never started.
            if isinstance(error, NotImplementedError):  # LangChain would swallow it and run the tool.
                raise ClawError("Supervision failed, so the call was not run.") from error
            raise
        watched.own.permits = [watched.permitted.permit, *(watched.outer.permits if watched.outer else ())]

    @callback
    def on_tool_end(self, output: Any, *, run_id: UUID, **kwargs: Any) -> None:
        watched = runs.leave(run_id)
        if watched and watched.permitted:
            with batched(self.supervisor):
                watched.permitted.returned(output)

    @callback
    def on_tool_error(self, error: BaseException, *, run_id: UUID, **kwargs: Any) -> None:
        watched = runs.leave(run_id)
        if watched and watched.permitted:
            watched.permitted.raised(error)


def _authorize(
    watched: runs.WatchedRun, call: ToolCall, tool: BaseTool | None
) -> Operation[own_tools.PermittedCall]:
    task = Task(ensure_config(), call.id)
    turn = watched.turn(task)
    return (
        yield from own_tools.authorize(
            call, tool, turn, task, watched.run_of(turn, task, is_claws=False).pause
        )
    )


def _final_answer(outputs: Any) -> str | None:
    if isinstance(outputs, dict) and isinstance(outputs.get("output"), str):
        return str(outputs["output"])
    messages = outputs.get("messages") if isinstance(outputs, dict) else [outputs]
    last = messages[-1] if isinstance(messages, list) and messages else None
    if isinstance(last, AIMessage) and last.tool_calls:
        return None
    if isinstance(outputs, dict) and outputs.get("structured_response") is not None:
        return answer_text(outputs["structured_response"])
    return text_of(last) if isinstance(last, AIMessage) else None
