"""The callback handler that puts a run under supervision."""

import logging
from collections.abc import Sequence
from typing import Any
from uuid import UUID, uuid4

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.documents import Document
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.messages.tool import ToolOutputMixin
from langchain_core.runnables import ensure_config

from claw_core import ClawError, Done, Failed, Supervisor, ToolCall, steps
from claw_core.catalog.schema.aliases import HIDDEN_FROM_CALLBACKS
from claw_core.errors import StoreError
from claw_core.supervision.conversation.intake import observe
from claw_core.supervision.gate.clearing import Clearance, clear
from claw_core.supervision.supervisor import given_or_default
from claw_langchain import runs
from claw_langchain.abandoned import mend_history
from claw_langchain.conversation import Conversation, messages_in
from claw_langchain.graph import Task, is_pause, is_sub_agent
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
        # It is the one chance to learn the loop on which an async approver must run.
        steps.waiting_loop.set(steps.running_loop())
        return False

    @property
    def ignore_llm(self) -> bool:
        return True  # Each streamed token would cost a trip to a thread.

    def start_conversation(self, run_name: str, inputs: Any, metadata: dict[str, Any] | None) -> Conversation:
        return Conversation(
            self.supervisor, run_name, self._name, [] if is_sub_agent(metadata) else messages_in(inputs)
        )

    def on_chain_start(
        self, serialized: Any, inputs: Any, *, run_id: UUID, parent_run_id: UUID | None = None, **kwargs: Any
    ) -> None:
        metadata = kwargs.get("metadata") or {}
        runs.join(run_id, parent_run_id, self, lambda: self.start_conversation(str(run_id), inputs, metadata))
        if kwargs.get("name") == metadata.get("langgraph_node"):
            try:
                mend_history(inputs, self.supervisor)
            except StoreError as error:
                logger.error("%s", error)

    def on_chat_model_start(
        self, serialized: Any, messages: Any, *, parent_run_id: UUID | None = None, **kwargs: Any
    ) -> None:
        # The prompt itself will not do: middleware rewrites it, and summarisers speak as the user in theirs.
        if watched := runs.find(parent_run_id):
            watched.session(Task(ensure_config(), None))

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
            run_id, parent_run_id, self, lambda: self.start_conversation("", None, None), is_tool=True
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
            call = ToolCall(
                id=kwargs.get("tool_call_id"),
                name=serialized["name"],
                arguments={"input": input_str} if inputs is None else {**inputs, **hidden},
                description=serialized.get("description") or "",
                step=task.step,
            )
            session = watched.session(task)
            cleared = steps.run(clear(session, call, pause=runs.describe_run(task, session).pause))
            if not isinstance(cleared, Clearance):
                from claw_langchain.blocking import CallBlocked  # It imports langgraph, which is slow.

                raise CallBlocked(cleared)
            watched.clearance = cleared
        except BaseException as error:
            runs.leave(run_id)  # LangChain reports no end for a tool that never started.
            if isinstance(error, NotImplementedError):  # LangChain would swallow it and run the tool.
                raise ClawError("Supervision failed, so the call was not run.") from error
            raise

    def on_tool_end(self, output: Any, *, run_id: UUID, **kwargs: Any) -> None:
        if not (clearance := _end_tool(run_id)):
            return
        if isinstance(output, ToolMessage) and output.status == "error":
            clearance.fell_short(Failed(str(output.text)))
        elif isinstance(output, ToolMessage):
            clearance.ran(Done(output.content))
        elif isinstance(output, ToolOutputMixin):
            # A Command changes the graph's state, which a replay must do again.
            said = messages_in(getattr(output, "update", None))
            clearance.fell_short(Done("\n".join(message.text for message in said)))
        else:
            clearance.ran(Done(output))

    def on_tool_error(self, error: BaseException, *, run_id: UUID, **kwargs: Any) -> None:
        if not (clearance := _end_tool(run_id)):
            return
        if is_pause(error):
            clearance.left_no_result()
        else:
            clearance.raised(error)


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
    return str(last.text) if isinstance(last, AIMessage) else None
