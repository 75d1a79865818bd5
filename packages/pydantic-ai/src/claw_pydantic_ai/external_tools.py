"""The tools whose calls the application, or a browser, carries out after the run."""

from collections.abc import Iterator
from dataclasses import replace

from pydantic_ai import (
    AgentStreamEvent,
    DeferredToolRequestsEvent,
    FunctionToolCallEvent,
    FunctionToolResultEvent,
    PartDeltaEvent,
    PartEndEvent,
    PartStartEvent,
    ToolCallPart,
    ToolDefinition,
)

_IS_EXTERNAL = "claw_external"


def is_external(definition: ToolDefinition) -> bool:
    return _IS_EXTERNAL in (definition.metadata or {})


class ExternalTools:
    """Keeps one run's external calls from the application until claw has allowed them."""

    def __init__(self) -> None:
        self._names: set[str] = set()
        self._withheld_ids: set[str] = set()
        #: The places of the withheld calls in the response that is being streamed.
        self._withheld_parts: set[int] = set()

    def prepared(self, definition: ToolDefinition) -> ToolDefinition:
        """Pydantic AI hands an external call over before any hook sees it. So claw makes it a function that defers."""
        if definition.kind != "external":
            return definition
        self._names.add(definition.name)
        metadata = {**(definition.metadata or {}), _IS_EXTERNAL: True}
        return replace(definition, kind="function", ui_visibility=None, metadata=metadata)

    def shown(self, event: AgentStreamEvent) -> Iterator[AgentStreamEvent]:
        """What a stream gives for an event. A browser may run a call as soon as it sees it."""
        if isinstance(event, DeferredToolRequestsEvent):
            for call in event.requests.calls:
                if call.tool_call_id in self._withheld_ids:
                    self._withheld_ids.remove(call.tool_call_id)
                    yield PartStartEvent(index=0, part=call)
                    yield PartEndEvent(index=0, part=call)
                    yield FunctionToolCallEvent(call, args_valid=True)
        if not self._withholds(event):
            yield event

    def _withholds(self, event: AgentStreamEvent) -> bool:
        match event:
            case PartStartEvent(part=ToolCallPart() as call) if call.tool_name in self._names:
                self._withheld_parts.add(event.index)
                self._withheld_ids.add(call.tool_call_id)
                return True
            case PartStartEvent():
                self._withheld_parts.discard(event.index)
            case PartDeltaEvent() | PartEndEvent():
                return event.index in self._withheld_parts
            case FunctionToolCallEvent(part=call):
                # A call whose result has come back from the application is not validated, and is no news to it.
                if call.tool_name in self._names and event.args_valid is not None:
                    self._withheld_ids.add(call.tool_call_id)
                return call.tool_call_id in self._withheld_ids
            case FunctionToolResultEvent():
                return event.tool_call_id in self._withheld_ids
        return False
