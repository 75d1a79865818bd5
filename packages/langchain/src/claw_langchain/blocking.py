"""The exception with which a callback stops a tool and lets the agent go on."""

from langchain_core.tools import ToolException

try:
    # The one exception that create_agent and a default ToolNode turn into an error message as it stands.
    from langgraph.prebuilt.tool_node import ToolInvocationError as _Recoverable
except ImportError:
    _Recoverable = ToolException  # type: ignore[assignment,misc]


class CallBlocked(_Recoverable):
    def __init__(self, message: str) -> None:
        ToolException.__init__(self, message)
        self.message = message

    def __repr__(self) -> str:
        # LangChain logs this, and the message can quote arguments or a result.
        return f"CallBlocked({self.message.split(maxsplit=1)[0].rstrip(':;')!r})"
