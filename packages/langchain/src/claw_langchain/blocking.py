"""The exception with which a callback stops a tool and lets the agent go on."""

from langchain_core.tools import ToolException

from claw_core import Denied, Done, Held, Outcome, Unconfirmed
from claw_core.catalog.results import DEFAULT_BUDGET, render

try:
    # The one exception that create_agent and a default ToolNode turn into an error message as it stands.
    from langgraph.prebuilt.tool_node import ToolInvocationError as _Recoverable
except ImportError:
    _Recoverable = ToolException  # type: ignore[assignment,misc]


_WITHOUT_DETAILS = {
    Done: "This call has run already. Do not repeat it.",
    Held: "This call waits for a person's approval. Do not repeat it; tell the user.",
    Denied: "This call was refused, and that is final. Do not repeat it; tell the user.",
    Unconfirmed: "This call may have run already. Do not repeat it; tell the user.",
}


class CallBlocked(_Recoverable):
    def __init__(self, outcome: Outcome) -> None:
        self.message = render(outcome, DEFAULT_BUDGET)
        if isinstance(outcome, Done):
            self.message = f"Done already, so it was not run again. Its result was: {self.message}"
        self._summary = _WITHOUT_DETAILS.get(type(outcome), "This call failed when it was first made.")
        ToolException.__init__(self, self.message)

    def __repr__(self) -> str:
        # LangChain logs this, and the message can quote arguments or a result. A catch-all ToolNode shows it too.
        return f"CallBlocked({self._summary!r})"
