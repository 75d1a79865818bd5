"""The callback handler that puts a run under supervision."""

import logging
from typing import Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import HumanMessage, ToolMessage
from langchain_core.messages.tool import ToolOutputMixin
from langchain_core.runnables import ensure_config

from claw_core import ClawError, Done, Failed, Outcome, Supervisor, ToolCall, steps
from claw_core.errors import StoreError
from claw_core.supervision.gate import Clearance, clear
from claw_core.supervision.supervisor import given_or_default
from claw_langchain import runs
from claw_langchain.abandoned import mend_history
from claw_langchain.graph import Task, is_pause

logger = logging.getLogger("claw")

_HIDDEN_FROM_CALLBACKS = ("callbacks", "run_manager")


class SupervisionHandler(BaseCallbackHandler):
    """Judges the calls of the agent's own tools, and gives claw's tools their supervisor and session.

    Bind it with `agent.with_config(callbacks=[...])`: one passed to a single call is gone when the run resumes.
    It is a sync handler on purpose. LangChain runs a sync tool whatever an async handler raises.
    """

    raise_error = True

    def __init__(self, supervisor: Supervisor | None = None) -> None:
        self.supervisor = given_or_default(supervisor)

    @property
    def run_inline(self) -> bool:  # type: ignore[override]
        # LangChain reads this on the event loop, just before it moves the callback to a thread.
        # It is the one chance to learn the loop on which an async approver must run.
        steps.waiting_loop.set(steps.running_loop())
        return False

    @property
    def ignore_llm(self) -> bool:
        return True  # Each streamed token would cost a trip to a thread.

    @property
    def ignore_chat_model(self) -> bool:
        return True

    def on_chain_start(
        self, serialized: Any, inputs: Any, *, run_id: UUID, parent_run_id: UUID | None = None, **kwargs: Any
    ) -> None:
        runs.join(run_id, parent_run_id, self.supervisor)
        is_node = kwargs.get("name") == (kwargs.get("metadata") or {}).get("langgraph_node")
        if is_node:
            try:
                mend_history(inputs, self.supervisor)
            except StoreError as error:
                logger.error("%s", error)

    def on_chain_end(self, outputs: Any, *, run_id: UUID, **kwargs: Any) -> None:
        runs.leave(run_id)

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
        tree = runs.join(run_id, parent_run_id, self.supervisor)
        if tree.tools.setdefault(run_id, mine := object()) is not mine:
            return  # Another handler of this run has it.
        try:
            task = Task(ensure_config(), kwargs.get("tool_call_id"))
            run = runs.describe_run(task, tree)
            session = self.supervisor.session(run.session_id, run.user_id)
            if latest := next((m for m in reversed(task.messages) if isinstance(m, HumanMessage)), None):
                try:
                    session.message(latest.text, id=latest.id)
                except StoreError as error:
                    logger.error("%s", error)
            if runs.GATES_ITSELF in (metadata or {}):
                return
            hidden = {
                key: value for key, value in task.model_arguments.items() if key in _HIDDEN_FROM_CALLBACKS
            }
            call = ToolCall(
                id=kwargs.get("tool_call_id"),
                name=serialized["name"],
                arguments={"input": input_str} if inputs is None else {**inputs, **hidden},
                description=serialized.get("description") or "",
                step=run.step,
            )
            cleared = steps.run(clear(session, call, pause=run.pause))
            if not isinstance(cleared, Clearance):
                raise _blocked(cleared)
            tree.tools[run_id] = cleared
        except BaseException as error:
            self._end_tool(run_id)  # LangChain reports no end for a tool that never started.
            if isinstance(error, NotImplementedError):  # LangChain would swallow it and run the tool.
                raise ClawError("Supervision failed, so the call was not run.") from error
            raise

    def on_tool_end(self, output: Any, *, run_id: UUID, **kwargs: Any) -> None:
        if not (clearance := self._end_tool(run_id)):
            return
        if isinstance(output, ToolMessage) and output.status == "error":
            clearance.fell_short(Failed(str(output.text)))
        elif isinstance(output, ToolMessage):
            clearance.ran(Done(output.content))
        elif isinstance(output, ToolOutputMixin):
            clearance.fell_short(
                Done(None)
            )  # A Command changes the graph's state, which a replay must do again.
        else:
            clearance.ran(Done(output))

    def on_tool_error(self, error: BaseException, *, run_id: UUID, **kwargs: Any) -> None:
        if not (clearance := self._end_tool(run_id)):
            return
        if is_pause(error):
            clearance.left_no_result()
        else:
            clearance.raised(error)

    def _end_tool(self, run_id: UUID) -> Clearance | None:
        tree = runs.find(run_id)
        runs.leave(run_id)
        clearance = tree.tools.pop(run_id, None) if tree else None
        return clearance if isinstance(clearance, Clearance) else None


def _blocked(outcome: Outcome) -> Exception:
    from claw_langchain.blocking import CallBlocked  # It imports langgraph, which is slow.

    return CallBlocked(outcome)
