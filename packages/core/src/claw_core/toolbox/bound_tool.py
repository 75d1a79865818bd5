"""A tool as an adapter takes it: what to show the model, and how to call it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from claw_core.catalog.arguments import ArgumentChecker, BadArguments
from claw_core.outcome import Failed, Outcome
from claw_core.sans_io import Operation
from claw_core.supervision.conversation.peers import current_peer
from claw_core.supervision.conversation.session import Session
from claw_core.supervision.gate.clearing import Clearance, clear
from claw_core.tool import Tier, ToolCall, ToolSpec
from claw_core.toolbox.run import Run


@dataclass(frozen=True, slots=True)
class BoundTool:
    spec: ToolSpec
    #: Takes the run, the arguments and the call's id.
    call: Callable[[Run, object, str | None], Operation[Outcome]]
    render: Callable[[Outcome], str]

    def __deepcopy__(self, memo: object) -> "BoundTool":
        return self  # Frameworks copy tools, and the copies should share one catalog and its connections.


def own_spec(name: str, description: str, required: dict[str, object], **optional: object) -> ToolSpec:
    """The spec of one of claw's own tools. A parameter is a description, for text, or else a schema."""
    properties = {
        key: {"type": "string", "description": value} if isinstance(value, str) else value
        for key, value in {**required, **optional}.items()
    }
    parameters = {
        "type": "object",
        "properties": properties,
        **({"required": list(required)} if required else {}),
    }
    return ToolSpec(name, name, "claw", description, parameters, Tier.READ_ONLY, description)


def checked(
    spec: ToolSpec,
    work: Callable[..., Operation[Outcome]],
    render: Callable[[Outcome], str],
    *,
    is_gated: bool = False,
) -> BoundTool:
    """One of claw's own tools. `work` takes the run, the call's id, and the checked arguments as keywords."""
    checker = ArgumentChecker({**spec.parameters, "additionalProperties": False})

    def call(run: Run, sent: object, call_id: str | None) -> Operation[Outcome]:
        # One that passes the gate is judged there, by the name of what it really does.
        peer = current_peer()
        if peer and not (is_gated or peer.may_use(ToolCall(name=spec.name))):
            return peer.denial(spec.name)
        try:
            arguments = checker.check(sent).values
        except BadArguments as error:
            return Failed(str(error))
        return (yield from work(run, call_id, **arguments))

    return BoundTool(spec, call, render)


def clear_own_call(
    spec: ToolSpec, session: Session, run: Run, call_id: str | None, arguments: dict[str, Any]
) -> Operation[Clearance | Outcome]:
    """Take a call of one of claw's own tools through the gate, at the spec's tier."""
    call = ToolCall(
        id=call_id,
        name=spec.name,
        arguments=arguments,
        description=spec.description,
        step=run.step,
        tier=spec.tier,
    )
    return clear(session, call, pause=run.pause)
