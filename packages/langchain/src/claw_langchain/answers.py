"""The values with which a client answers an interrupt, in both shapes of HumanInTheLoopMiddleware."""

from collections.abc import Mapping
from functools import cache
from typing import Annotated, Any, Literal, NotRequired

from pydantic import BeforeValidator, Discriminator, TypeAdapter, ValidationError
from typing_extensions import TypedDict

from claw_core import ClawError, Decision
from claw_langchain.caller import BadRequest, Caller


class _Answer(TypedDict):
    """An answer may say what it is for, and who gave it."""

    tool_call_id: NotRequired[str]
    approval_id: NotRequired[str]
    by: NotRequired[str | None]


class Approve(_Answer):
    type: Literal["approve"]
    approval_ids: NotRequired[list[str]]
    remember: NotRequired[str | float | None]


class Reject(_Answer):
    type: Literal["reject"]
    approval_ids: NotRequired[list[str]]
    message: NotRequired[str]


class EditedAction(TypedDict):
    name: str
    args: dict[str, Any]


class Edit(_Answer):
    type: Literal["edit"]
    edited_action: EditedAction


def _unbatched(given: Any) -> Any:
    """Agent Chat UI and Agent Inbox answer with a list of decisions, one for each of the `action_requests`."""
    if not (isinstance(given, dict) and "decisions" in given):
        return given
    match given:
        case {"decisions": [dict(decision)], **beside} if not beside.keys() & decision.keys():
            return {**beside, **decision}
    raise ValueError('"decisions" must be a list of exactly one answer, with no other answer beside it')


def _checked(given: Any) -> Any:
    """Runs before pydantic, which would drop a key that does not belong, and take `true` for one second."""
    reply = _unbatched(given)
    if not isinstance(reply, dict) or reply.get("type") not in ("approve", "reject", "edit"):
        return reply
    if reply["type"] == "edit" and "approval_ids" in reply:
        raise ValueError("an edit is for one call, so it takes no approval_ids")
    try:
        Decision(reply["type"] == "approve", remember=reply.get("remember"), by=reply.get("by"))
    except ClawError as error:
        raise ValueError(str(error).rstrip(".")) from None
    return reply


_ANSWER: Any = Annotated[Approve | Reject | Edit, Discriminator("type"), BeforeValidator(_checked)]
_ANSWER_WITHOUT_EDIT: Any = Annotated[Approve | Reject, Discriminator("type"), BeforeValidator(_checked)]


def answer_schema(*, is_editable: bool) -> Any:
    return _ANSWER if is_editable else _ANSWER_WITHOUT_EDIT


def unreadable(error: ValidationError, *, is_editable: bool) -> BadRequest:
    fault = error.errors()[0]
    if place := ".".join(map(str, fault["loc"][1:])):  # The first part is the answer's type.
        cause = f"{place}: {fault['msg']}"
    elif fault["type"] == "value_error":
        cause = str(fault["ctx"]["error"])
    else:
        cause = 'it needs a "type" that this call takes'
    forms = '{"type": "approve"} or {"type": "reject", "message": ...}'
    if is_editable:
        forms += ' or {"type": "edit", "edited_action": {"name": ..., "args": {...}}}'
    return BadRequest(
        f"The answer to an approval cannot be read ({cause}). The call still waits. "
        f'Resume with {forms}, alone or as {{"decisions": [answer]}}.'
    )


def decision_for(
    given: Any, caller: Caller, request: Mapping[str, Any], approval_id: str | None = None
) -> Decision | None:
    """None if the answer is not one to this request, which is then shown again."""
    reply = _read(given)
    if reply is None or reply.get("tool_call_id", request["tool_call_id"]) != request["tool_call_id"]:
        return None
    if approval_id and reply.get("approval_id", approval_id) != approval_id:
        return None
    if approval_id and approval_id not in reply.get("approval_ids", [approval_id]):
        return None
    if reply["type"] == "edit" and reply["edited_action"]["name"] != request["name"]:
        message = f"they want {reply['edited_action']['name']} to be called in its place."
        return _decision({**reply, "type": "reject", "message": message}, caller)
    return _decision(reply, caller)


def listed_ids(answers: list[Any]) -> set[str]:
    return {listed for reply in map(_read, answers) if reply for listed in reply.get("approval_ids", ())}


def shared_decision(answers: list[Any], caller: Caller, approval_id: str) -> Decision | None:
    """What the answers to other interrupts say of an approval that they list. A rejection comes first."""
    replies = [
        reply for reply in map(_read, answers) if reply and approval_id in reply.get("approval_ids", ())
    ]
    return min((_decision(reply, caller) for reply in replies), key=lambda one: one.approved, default=None)


@cache
def _reader() -> TypeAdapter[dict[str, Any]]:
    return TypeAdapter(_ANSWER)


def _read(given: Any) -> dict[str, Any] | None:
    try:
        return _reader().validate_python(given)
    except ValidationError:
        return None


def _decision(reply: Mapping[str, Any], caller: Caller) -> Decision:
    by = reply.get("by")
    if caller.is_client:  # Only the server knows who a client is.
        by = caller.user_id if caller.is_signed_in else None
    arguments = reply["edited_action"]["args"] if reply["type"] == "edit" else None
    return Decision(reply["type"] != "reject", reply.get("message", ""), arguments, reply.get("remember"), by)
