"""The one path of a call: name, filter, user, arguments, review, claim, provider, record."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from claw_core.catalog.arguments import BadArguments
from claw_core.catalog.catalog import Catalog
from claw_core.outcome import Denied, Failed, Outcome
from claw_core.steps import Flow
from claw_core.supervision.gate import Clearance, clear
from claw_core.supervision.intake import take_call
from claw_core.supervision.session import Session
from claw_core.tool import ToolCall
from claw_core.toolbox.run import Run
from claw_core.toolbox.sending import Sending


def make_call(
    catalog: Catalog,
    session: Session,
    run: Run,
    name: str,
    sent: object,
    *,
    user_id: str,
    call_id: str | None,
) -> Flow[Outcome]:
    call = ToolCall(id=call_id, name=name[:200], step=run.step, user_id=user_id)
    found = catalog.resolve(name)
    if isinstance(found, Failed | Denied):
        take_call(session, call, found, ran=False)
        return found
    entry, spec = found
    origin = entry.provider.api.origin
    call = replace(
        call,
        name=spec.name,
        description=spec.description,
        origin=origin,
        provider_name=spec.provider_name,
        tier=spec.tier,
    )
    try:
        arguments = entry.check(sent)
    except BadArguments as error:
        failure = Failed(f"Nothing was sent, because of the arguments. {error}")
        take_call(session, call, failure, ran=False)
        return failure

    def revise(edited: Mapping[str, Any]) -> Mapping[str, Any] | Failed:
        nonlocal arguments
        try:
            arguments = entry.check(edited)
        except BadArguments as error:
            return Failed(str(error))
        return arguments.values

    call = replace(call, arguments=arguments.values)
    cleared = yield from clear(session, call, pause=run.pause, revise=revise, doubt=run.doubt)
    if not isinstance(cleared, Clearance):
        return cleared
    return (yield from Sending(entry, cleared, user_id).send(arguments, catalog))
