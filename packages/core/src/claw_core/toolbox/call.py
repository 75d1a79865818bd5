"""The one path of a call: name, filter, user, arguments, review, claim, provider, record."""

from collections.abc import Mapping
from typing import Any

from claw_core.catalog.arguments import BadArguments
from claw_core.catalog.catalog import Catalog
from claw_core.outcome import Denied, Failed, Outcome
from claw_core.steps import Flow
from claw_core.supervision.asking import Pause
from claw_core.supervision.gate import Clearance, clear
from claw_core.supervision.session import Session
from claw_core.tool import ToolCall
from claw_core.toolbox.sending import Sending


def make_call(
    catalog: Catalog,
    session: Session,
    name: str,
    sent: object,
    *,
    user_id: str,
    call_id: str | None,
    step: str,
    pause: Pause | None,
) -> Flow[Outcome]:
    found = catalog.resolve(name)
    if isinstance(found, Failed | Denied):
        return found
    entry, spec = found
    try:
        arguments = entry.check(sent)
    except BadArguments as error:
        return Failed(f"Nothing was sent, because of the arguments. {error}")

    def revise(edited: Mapping[str, Any]) -> Mapping[str, Any] | Failed:
        nonlocal arguments
        try:
            arguments = entry.check(edited)
        except BadArguments as error:
            return Failed(str(error))
        return arguments.values

    call = ToolCall(
        id=call_id,
        name=spec.name,
        arguments=arguments.values,
        description=spec.description,
        step=step,
        user_id=user_id,
        origin=entry.provider.api.origin,
        provider_name=spec.provider_name,
        tier=spec.tier,
    )
    cleared = yield from clear(session, call, pause=pause, revise=revise)
    if not isinstance(cleared, Clearance):
        return cleared
    return (yield from Sending(entry, cleared, user_id).send(arguments, catalog))
