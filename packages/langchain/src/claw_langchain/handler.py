"""The callback handler that puts a run under supervision."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from traceback import walk_tb
from typing import Any
from uuid import UUID, uuid4

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.documents import Document
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.messages.tool import ToolOutputMixin
from langchain_core.runnables import ensure_config
from langchain_core.tools import BaseTool

from claw_core import ClawError, Supervisor, ToolCall, sans_io
from claw_core.catalog.schema.aliases import HIDDEN_FROM_CALLBACKS
from claw_core.errors import StoreError
from claw_core.supervision.conversation.history import expect_result
from claw_core.supervision.conversation.intake import observe
from claw_core.supervision.gate.clearing import Clearance, clear, needs_received_values
from claw_core.supervision.supervisor import given_or_default
from claw_langchain import runs
from claw_langchain.abandoned import mend_history
from claw_langchain.callers import callers, handlers_bound_to, note_callers
from claw_langchain.conversation import Conversation
from claw_langchain.graph import Opening, Task, is_pause, is_sub_agent, tools_of
from claw_langchain.messages import RunInput, messages_in, text_of
from claw_langchain.structured import as_answer
from claw_langchain.versions import require_recent

logger = logging.getLogger("claw")


def _is_news(record: logging.LogRecord) -> bool:
    """LangChain logs whatever a handler raises as an error, and raising is how this one holds or pauses a call."""
    shown = record.args[-1] if isinstance(record.args, tuple) and record.args else None
    return not (isinstance(shown, str) and shown.startswith(("CallBlocked(", "ApprovalNeeded(")))


logging.getLogger("langchain_core.callbacks.manager").addFilter(_is_news)


class SupervisionHandler(BaseCallbackHandler):
    """Shows the supervisor the conversation, judges the agent's own tools, and audits the answer.

    Bind it with `agent.with_config(callbacks=[...])`: one passed to a single call is gone when the run resumes.
    It is a sync handler on purpose. LangChain runs a sync tool whatever an async handler raises.
    """

    raise_error = True

    def __init__(self, supervisor: Supervisor | None = None) -> None:
        require_recent()
        self.supervisor = given_or_default(supervisor)
        self._name = uuid4().hex

    @property
    def run_inline(self) -> bool:  # type: ignore[override]
        # LangChain reads this on the event loop, just before it moves the callback to a thread.
        # It is the one chance to learn the loop on which an async approver must run, and who is calling.
        sans_io.waiting_loop.set(sans_io.running_loop())
        note_callers()
        return False

    @property
    def ignore_llm(self) -> bool:
        return True  # Each streamed token would cost a trip to a thread.

    def start_conversation(self, run_name: str, inputs: Any, metadata: dict[str, Any] | None) -> Conversation:
        run_input = RunInput() if is_sub_agent(metadata) else RunInput.of(inputs)
        conversation = Conversation(self.supervisor, run_name, self._name, run_input)
        runnables = callers()
        conversation.is_guard_lasting = any(
            isinstance(bound, SupervisionHandler) and bound.supervisor is self.supervisor
            for runnable in runnables
            for bound in handlers_bound_to(runnable)
        )
        if runnables and not conversation.is_guard_lasting:
            tools = tools_of(runnables[0])
            conversation.has_only_claws_tools = bool(tools) and all(
                runs.GATES_ITSELF in (tool.metadata or {}) for tool in tools
            )
        return conversation

    def on_chain_start(
        self, serialized: Any, inputs: Any, *, run_id: UUID, parent_run_id: UUID | None = None, **kwargs: Any
    ) -> None:
        metadata = kwargs.get("metadata") or {}
        watched = runs.join(
            run_id, parent_run_id, self, lambda: self.start_conversation(str(run_id), inputs, metadata)
        )
        node = metadata.get("langgraph_node")
        if node is None or kwargs.get("name") != node:
            return
        is_first = watched and not (watched.is_nested or watched.is_root or watched.conversation.opening)
        if watched and is_first and node != "__start__":
            watched.conversation.opening = Opening.of(inputs, metadata)
        try:
            mend_history(inputs, self.supervisor)
        except StoreError as error:
            logger.error("%s", error)

    def on_chat_model_start(
        self, serialized: Any, messages: Any, *, parent_run_id: UUID | None = None, **kwargs: Any
    ) -> None:
        # The prompt is not the history: middleware rewrites it, and summarisers speak as the user in theirs.
        if watched := runs.find(parent_run_id):
            watched.session(Task(ensure_config(), None), messages[0] if messages else ())
            if not watched.is_nested:
                watched.conversation.note_model_start()

    def on_retriever_end(
        self, documents: Sequence[Document], *, parent_run_id: UUID | None = None, **kwargs: Any
    ) -> None:
        if watched := runs.find(parent_run_id):
            text = "\n\n".join(document.page_content for document in documents)
            observe(watched.session(Task(ensure_config(), None)), text, "from a retriever")

    def on_chain_end(self, outputs: Any, *, run_id: UUID, **kwargs: Any) -> None:
        watched = runs.leave(run_id)
        if not (watched and watched.is_root and (conversation := watched.conversation).session):
            return
        if isinstance(outputs, dict) and isinstance(outputs.get("messages"), list):
            conversation.finish(messages_in(outputs))
        if not conversation.was_audited and (answer := _final_answer(outputs)):
            audit = conversation.session.audit(answer)
            if audit.status == "failed":
                logger.warning(
                    "An answer is not borne out by its calls. See `claw trace show %s`.",
                    conversation.session.key[:12],
                )

    def on_chain_error(self, error: BaseException, *, run_id: UUID, **kwargs: Any) -> None:
        runs.leave(run_id)

    def on_tool_start(
        self,
        serialized: dict[str, Any],
        input_str: str,
        *,
        run_id: UUID,
        parent_run_id: UUID | None = None,
        metadata: dict[str, Any] | None = None,
        inputs: dict[str, Any] | None = None,
        **kwargs: Any,
    ) -> None:
        # A tool that is invoked by itself is no session: each replay of it would be a new one.
        watched = runs.join(
            run_id, parent_run_id, self, lambda: self.start_conversation("", [], None), is_tool=True
        )
        if watched is None:
            return
        try:
            task = Task(ensure_config(), kwargs.get("tool_call_id"))
            if runs.GATES_ITSELF in (metadata or {}):
                return
            hidden = {
                key: value for key, value in task.model_arguments.items() if key in HIDDEN_FROM_CALLBACKS
            }
            call_id = kwargs.get("tool_call_id")
            arguments = {"input": input_str} if inputs is None else {**inputs, **hidden}
            call = ToolCall(
                id=call_id or task.stand_in_id(serialized["name"], arguments),
                name=serialized["name"],
                arguments=arguments,
                description=serialized.get("description") or "",
                step=task.step,
            )
            run = watched.run_of_call(task, is_claws=False)
            assert run.session is not None
            if needs_received_values(run.session):
                call = replace(call, received=_received(inputs))
            cleared = sans_io.run(clear(run.session, call, pause=run.pause))
            if not isinstance(cleared, Clearance):
                from claw_langchain.blocking import CallBlocked  # It imports langgraph, which is slow.

                blocked = CallBlocked(cleared)
                expect_result(run.session, call_id, blocked.message)
                raise blocked
            watched.clearance = cleared
        except BaseException as error:
            runs.leave(run_id)  # LangChain reports no end for a tool that never started.
            if isinstance(error, NotImplementedError):  # LangChain would swallow it and run the tool.
                raise ClawError("Supervision failed, so the call was not run.") from error
            raise

    def on_tool_end(self, output: Any, *, run_id: UUID, **kwargs: Any) -> None:
        if not (clearance := _end_tool(run_id)):
            return
        if isinstance(output, ToolMessage):
            said = [output]
            is_error = output.status == "error"
            clearance.returned(text_of(output) if is_error else output.content, is_error=is_error)
        elif isinstance(output, ToolOutputMixin):  # A Command.
            said = [m for m in messages_in(getattr(output, "update", None)) if isinstance(m, ToolMessage)]
            said = [message for message in said if message.tool_call_id == clearance.call.id]
            clearance.returned("\n".join(map(text_of, said)))
        else:
            said = []
            clearance.returned(output)
        for message in said:
            expect_result(clearance.session, message.tool_call_id, text_of(message))

    def on_tool_error(self, error: BaseException, *, run_id: UUID, **kwargs: Any) -> None:
        if not (clearance := _end_tool(run_id)):
            return
        if is_pause(error):
            clearance.left_no_result()
        else:
            clearance.raised(error, before_it_began=_is_about_arguments(error))


def _received(inputs: dict[str, Any] | None) -> dict[str, Any]:
    """What the starting tool's schema makes of its input, with its aliases, validators and defaults."""
    tool = next(iter(callers()), None)
    if not (isinstance(tool, BaseTool) and isinstance(tool.tool_call_schema, type) and inputs is not None):
        return {}
    schema: Any = tool.args_schema or tool.tool_call_schema
    for model in (
        schema,
        tool.tool_call_schema,
    ):  # The first may need injected values, which a callback is not shown.
        with suppress(Exception):  # LangChain is about to refuse these arguments too.
            return dict(model(**inputs))
    return {}


def _is_about_arguments(error: BaseException) -> bool:
    """Whether LangChain refused the arguments. The same kind of error can come from inside the tool."""
    called = [frame.f_code.co_name for frame, _ in walk_tb(error.__traceback__)]
    return called[1:2] == ["_to_args_and_kwargs"]


def _end_tool(run_id: UUID) -> Clearance | None:
    watched = runs.leave(run_id)
    return watched.clearance if watched else None


def _final_answer(outputs: Any) -> str | None:
    if isinstance(outputs, dict) and isinstance(outputs.get("output"), str):
        return str(outputs["output"])
    messages = outputs.get("messages") if isinstance(outputs, dict) else [outputs]
    last = messages[-1] if isinstance(messages, list) and messages else None
    if isinstance(last, AIMessage) and last.tool_calls:
        return None
    if isinstance(outputs, dict) and outputs.get("structured_response") is not None:
        return as_answer(outputs["structured_response"])
    return text_of(last) if isinstance(last, AIMessage) else None
