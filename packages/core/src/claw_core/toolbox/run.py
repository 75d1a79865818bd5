"""The run that makes a call, and a tool as an adapter takes it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from claw_core import sans_io
from claw_core.auth.identity import agreed_user
from claw_core.catalog.arguments import ArgumentChecker, BadArguments
from claw_core.catalog.results import ModelContent, ResultBudget
from claw_core.outcome import Failed, Outcome
from claw_core.sans_io import Operation
from claw_core.supervision.gate.authorize import Attempt, authorize
from claw_core.supervision.gate.gate import Gate
from claw_core.supervision.gate.pause import Pause
from claw_core.supervision.intent import IntentModel
from claw_core.supervision.policy.peers import Peer, current_peer
from claw_core.supervision.supervisor import Supervisor, open_gate, supervisor_or_default
from claw_core.tool import Tier, ToolCall, ToolSpec


@dataclass(frozen=True, slots=True)
class Run:
    """What a framework knows of the run that makes a call. Make it inside the run's context.

    A `Turn` gives runs that know the conversation. With any other, a call is judged by its tier and the rules.

    Attributes:
        user_id: The user that the run names. It must agree with `acting_as` and with the toolbox.
        session_id: The conversation's id.
        step: Names the model's step. It is the same when the framework replays the step, and differs otherwise.
        pause: How to stop the run for an approval. With None, a call that asks is held.
        supervisor: The run's supervisor. With None, it is the toolbox's or the configured one.
        source: Who the run's messages are from. With None, `message_source` says, or else they are the user's.
        intent_model: Reads whether the user asked for a call, in place of the supervisor's. It gets a prompt's text
            and gives the answer's text, and may be async. It is called with none of the run's context variables.
        siblings: For the call of one of claw's tools, the same as `ToolCall.siblings`.
    """

    user_id: str | None = None
    session_id: str = ""
    step: str = ""
    pause: Pause | None = None
    supervisor: Supervisor | None = None
    source: str | None = None
    intent_model: IntentModel | None = None
    siblings: Mapping[str, Mapping[str, Any]] = field(default_factory=dict, repr=False)
    #: The agent for which the run is made, if it is not made for the user.
    _peer: Peer | None = field(default_factory=current_peer, repr=False)
    #: The conversation's gate, where a turn is watching it.
    _gate: Gate | None = field(default=None, repr=False)


def gate_of(run: Run, default: Supervisor | None = None) -> Gate:
    """Give the run's gate. Where no turn is watching, that is a gate that knows no conversation."""
    if run._gate:
        return run._gate
    supervisor = supervisor_or_default(run.supervisor or default)
    return open_gate(supervisor, run.session_id, agreed_user(run.user_id), run._peer, is_stateless=True)


def render_outcome(outcome: Outcome) -> str:
    """Give the text that a model is told of an outcome, cut to the default length.

    Args:
        outcome: How a call ended.
    """
    return ResultBudget().text_only(outcome)


class Tool:
    """One of claw's tools. It guards itself, so an adapter only shows it to the model and passes calls on.

    Attributes:
        spec: The name, description and parameters to show the model.
    """

    def __init__(
        self,
        _spec: ToolSpec,
        _operation: Callable[[Run, object, str | None], Operation[Outcome]],
        _budget: Callable[[], ResultBudget] = ResultBudget,
    ) -> None:
        self.spec = _spec
        self._operation = _operation
        self._budget = _budget

    def __deepcopy__(self, memo: object) -> "Tool":
        return self  # Frameworks copy tools, and the copies should share one catalog and its connections.

    def call(self, run: Run, arguments: object, call_id: str | None = None) -> Outcome:
        """Check, judge and make a call.

        Args:
            run: The run that makes it.
            arguments: What the model sent, as a mapping or as JSON text.
            call_id: The model's id for the call. A write that is replayed under it is sent once.
        """
        return sans_io.run(self._operation(run, arguments, call_id))

    async def acall(self, run: Run, arguments: object, call_id: str | None = None) -> Outcome:
        """Do the same without blocking the event loop on the vendor.

        Args:
            run: The run that makes it.
            arguments: What the model sent, as a mapping or as JSON text.
            call_id: The model's id for the call. A write that is replayed under it is sent once.
        """
        return await sans_io.arun(self._operation(run, arguments, call_id))

    def operation(self, run: Run, arguments: object, call_id: str | None = None) -> Operation[Outcome]:
        """Give the same as an operation, for an adapter that writes its sync and async code once.

        Args:
            run: The run that makes it.
            arguments: What the model sent, as a mapping or as JSON text.
            call_id: The model's id for the call. A write that is replayed under it is sent once.
        """
        return self._operation(run, arguments, call_id)

    def render(self, outcome: Outcome) -> str:
        """Give the text that the model is told, within the toolbox's limit, where it can be given no images.

        Args:
            outcome: How a call of this tool ended.
        """
        return self._budget().text_only(outcome)

    def content(self, outcome: Outcome) -> ModelContent:
        """Give the text and the images that the model is to get, within the toolbox's limits.

        Args:
            outcome: How a call of this tool ended.
        """
        return self._budget().content(outcome)


def own_spec(name: str, description: str, required: dict[str, object], **optional: object) -> ToolSpec:
    """The spec of one of claw's own tools. A parameter is a description, for text, or else a schema."""
    properties = {
        key: {"type": "string", "description": value} if isinstance(value, str) else value
        for key, value in {**required, **optional}.items()
    }
    parameters: dict[str, Any] = {"type": "object", "properties": properties}
    if required:
        parameters["required"] = list(required)
    return ToolSpec(name, name, "claw", description, parameters, Tier.READ_ONLY, description)


def own_tool(
    spec: ToolSpec,
    work: Callable[..., Operation[Outcome]],
    budget: Callable[[], ResultBudget] = ResultBudget,
    *,
    is_gated: bool = False,
) -> Tool:
    """One of claw's own tools. `work` takes the run, the call's id, and the checked arguments as keywords."""
    checker = ArgumentChecker({**spec.parameters, "additionalProperties": False})

    def call(run: Run, sent: object, call_id: str | None) -> Operation[Outcome]:
        # One that passes the gate is judged there, by the name of what it really does.
        if run._peer and not (is_gated or run._peer.may_use(ToolCall(name=spec.name))):
            return run._peer.denial(spec.name)
        try:
            arguments = checker.check(sent).values
        except BadArguments as error:
            return Failed(str(error))
        return (yield from work(run, call_id, **arguments))

    return Tool(spec, call, budget)


def authorize_own_call(
    spec: ToolSpec, gate: Gate, run: Run, call_id: str | None, arguments: dict[str, Any]
) -> Operation[Attempt | Outcome]:
    """Take a call of one of claw's own tools through the gate, at the spec's tier."""
    call = ToolCall(
        id=call_id,
        name=spec.name,
        arguments=arguments,
        description=spec.description,
        step=run.step,
        tier=spec.tier,
        parameters=tuple(spec.parameters["properties"]),
    )
    return authorize(gate, call, pause=run.pause)
