"""The one path of a call: name, filter, user, arguments, review, claim, provider, record."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from claw_core.auth.consent import Consents
from claw_core.catalog.arguments import BadArguments
from claw_core.catalog.catalog import Catalog
from claw_core.catalog.entry import Entry
from claw_core.outcome import ConsentLink, Denied, Failed, NeedsConsent, Outcome
from claw_core.sans_io import Invoke, Operation
from claw_core.supervision.gate.authorize import Attempt, authorize
from claw_core.supervision.gate.gate import Gate
from claw_core.tool import ToolCall
from claw_core.toolbox.run import Run
from claw_core.toolbox.sending import Sending
from claw_core.toolbox.users import Users

#: Shows a user, given by id, their consent links. It may be async.
ShowLinks = Callable[[str, Sequence[ConsentLink]], object]


@dataclass(frozen=True, slots=True)
class CallPath:
    users: Users
    show_links: ShowLinks | None
    consent_seconds: float

    def call(
        self,
        catalog: Catalog,
        gate: Gate,
        run: Run,
        name: str,
        sent: object,
        *,
        user_id: str | None,
        call_id: str | None,
    ) -> Operation[Outcome]:
        found = catalog.resolve(name)
        if isinstance(found, Failed | Denied):
            arguments = sent if isinstance(sent, Mapping) else {}
            refused = ToolCall(id=call_id, name=name[:200], arguments=arguments, user_id=user_id)
            gate.record(refused, found, ran=False)
            return found
        entry, spec = found
        user_id = self.users.required(entry.provider, user_id)
        call = ToolCall(
            id=call_id,
            name=spec.name,
            description=spec.description,
            step=run.step,
            user_id=user_id,
            origin=entry.provider.api.origin,
            provider_name=spec.provider_name,
            tier=spec.tier,
            other_names=entry.other_names,
        )
        consents = Consents(gate.log.store, entry.provider, user_id)
        outcome = yield from _checked_call(catalog, entry, gate, run, call, sent, consents)
        if isinstance(outcome, NeedsConsent) and outcome.links and self.show_links:
            # The claim is released while the person decides, and the call then takes the whole path again.
            yield Invoke(self.show_links, user_id, outcome.links)
            state = yield from consents.wait(outcome.links, self.consent_seconds)
            if state == "ended":
                return Failed("The user declined to give access, or the link expired.")
            if state == "granted":
                outcome = yield from _checked_call(catalog, entry, gate, run, call, sent, consents)
        if isinstance(outcome, NeedsConsent) and gate.peer:
            gate.peer.tell_owner(call, outcome)  # Whoever opens a link attaches their account to the owner.
            return Failed("The owner has not connected this app yet, and has been asked to.")
        return outcome


def _checked_call(
    catalog: Catalog,
    entry: Entry,
    gate: Gate,
    run: Run,
    call: ToolCall,
    sent: object,
    consents: Consents,
) -> Operation[Outcome]:
    try:
        arguments = entry.check(sent)
    except BadArguments as error:
        failure = Failed(f"Nothing was sent, because of the arguments. {error}")
        gate.record(call, failure, ran=False)
        return failure

    def revise(edited: Mapping[str, Any]) -> Mapping[str, Any] | Failed:
        nonlocal arguments
        try:
            arguments = entry.check(edited)
        except BadArguments as error:
            return Failed(str(error))
        return arguments.values

    call = replace(call, arguments=arguments.values, argument_aliases=entry.argument_aliases)
    attempt = yield from authorize(gate, call, pause=run.pause, revise=revise)
    if not isinstance(attempt, Attempt):
        return attempt
    return (yield from Sending(entry, attempt, consents).send(arguments, catalog))
