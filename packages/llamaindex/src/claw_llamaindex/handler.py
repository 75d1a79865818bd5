"""The instrumentation handler, which shows the supervisor a run."""

import inspect
from typing import Any

from llama_index.core.agent.workflow import ToolCall
from llama_index.core.instrumentation.span import BaseSpan
from llama_index.core.instrumentation.span_handlers import BaseSpanHandler
from llama_index.core.llms import LLM
from pydantic import PrivateAttr

from claw_core import Supervisor
from claw_core.adapter import IntentModel, supervisor_or_default
from claw_llamaindex.intent_model import intent_function
from claw_llamaindex.runs import Supervision, current_supervision


class SupervisionHandler(BaseSpanHandler[BaseSpan]):
    """Gives claw's tools a supervisor, and has them show it the conversation.

    LlamaIndex swallows whatever a handler raises, so it cannot stop your own tools: `supervise` adds the guards.
    On a dispatcher, it serves every agent in the process that `supervise` has not taken on.

    Args:
        supervisor: The supervisor. The default is the configured one.
        intent_model: Reads whether the user asked for a call, in place of the supervisor's. It is an LLM, or a
            function from a prompt's text to the answer's text.
    """

    _supervision: Supervision = PrivateAttr()

    def __init__(
        self, supervisor: Supervisor | None = None, *, intent_model: LLM | IntentModel | None = None
    ) -> None:
        super().__init__()
        self._supervision = Supervision(
            supervisor_or_default(supervisor), is_guarded=False, intent_model=intent_function(intent_model)
        )

    @property
    def supervisor(self) -> Supervisor:
        """The supervisor that judges the calls."""
        return self._supervision.supervisor

    @classmethod
    def class_name(cls) -> str:
        return "SupervisionHandler"

    def new_span(self, id_: str, bound_args: inspect.BoundArguments, *others: Any, **options: Any) -> None:
        # Each step has a task of its own, so this reaches that step's tool and no other.
        if isinstance(bound_args.arguments.get("ev"), ToolCall) and not current_supervision.get():
            current_supervision.set(self._supervision)

    def prepare_to_exit_span(self, *arguments: Any, **options: Any) -> None:
        return None

    def prepare_to_drop_span(self, *arguments: Any, **options: Any) -> None:
        return None
