"""The one path of a call: its name, the filter, the user, the arguments, the gate, and then the vendor."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

from claw_core.auth.consent import Consents
from claw_core.catalog.arguments import Arguments, BadArguments, locate_upload
from claw_core.catalog.catalog import Catalog
from claw_core.catalog.entry import Entry
from claw_core.outcome import ConsentLink, Denied, Done, Failed, NeedsConsent, Outcome, Unconfirmed
from claw_core.providers.problem import Fate, Problem, VendorError, with_retries
from claw_core.sans_io import Invoke, Operation
from claw_core.supervision.gate.authorize import Attempt, authorize
from claw_core.supervision.gate.gate import Gate
from claw_core.tool import Tier, ToolCall
from claw_core.toolbox.consent_pause import ConsentPause
from claw_core.toolbox.preparation import RESULT_WITHHELD, Preparation, preparation_for
from claw_core.toolbox.relisting import VersionWithdrawn
from claw_core.toolbox.run import Run
from claw_core.toolbox.users import Users

if TYPE_CHECKING:
    from claw_core.providers.mcp.user_provider import McpWithOAuth

#: Shows a user, given by id, their consent links. It may be async.
ShowLinks = Callable[[str, Sequence[ConsentLink]], object]


@dataclass(frozen=True, slots=True)
class CallPath:
    """Takes a call from the name that a model gave to its outcome, and waits for consent if it may."""

    users: Users
    return_url: str | None
    show_links: ShowLinks | None
    consent_seconds: float
    pauses_for_consent: bool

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
            parameters=tuple(spec.parameters.get("properties", ())),
            is_third_party=entry.provider.is_third_party,
            other_names=entry.other_names,
        )
        consents = Consents(gate.log.store, entry.provider, user_id, self.return_url)
        try_call = partial(
            _checked_call, catalog, entry, gate, run, call, sent, consents, self.pauses_for_consent
        )
        outcome = yield from try_call()
        if isinstance(outcome, NeedsConsent):
            # The claim is released while the person decides, and the call then takes the whole path again.
            outcome = (yield from self._wait(outcome, consents)) or (yield from try_call())
        if isinstance(outcome, NeedsConsent) and gate.peer:
            # Whoever opens a link attaches their account to the owner.
            yield Invoke(gate.peer.tell_owner, call, outcome)
            return Failed("The owner has not connected this app yet, and has been asked to.")
        return outcome

    def _wait(self, asked: NeedsConsent, consents: Consents) -> Operation[NeedsConsent | Failed | None]:
        """Show the links and wait, if the toolbox does so. Gives None once the user has consented."""
        if not (asked.links and self.show_links):
            return asked
        yield Invoke(self.show_links, consents.user_id, asked.links)
        if not _can_wait(asked):
            return asked
        state = yield from consents.wait(asked.links, self.consent_seconds)
        if state == "ended":
            return Failed("The user declined to give access, or the link expired.")
        return None if state == "granted" else asked

    def connect_to_list(
        self, server: "McpWithOAuth", gate: Gate, name: str, user_id: str | None, call_id: str | None
    ) -> Operation[Outcome | None]:
        """Take a call for a server whose tools are not known yet. Gives None once they can be listed."""
        consents = Consents(gate.log.store, server, self.users.required(server, user_id), self.return_url)
        outcome: Outcome | None = NeedsConsent(())
        if consents.user_id != server.listing_user or gate.peer:
            outcome = Failed(
                f"The tools of {server.label} are not listed until the application has connected to it."
            )
        elif server.consent_links:
            links = yield from consents.links(server.name, [server.offer])
            outcome = (yield from self._wait(NeedsConsent(tuple(links)), consents)) if links else None
        if outcome is not None:
            call = ToolCall(id=call_id, name=name[:200], user_id=consents.user_id)
            gate.record(call, outcome, ran=False)
        return outcome


def _checked_call(
    catalog: Catalog,
    entry: Entry,
    gate: Gate,
    run: Run,
    call: ToolCall,
    sent: object,
    consents: Consents,
    pauses_for_consent: bool,
) -> Operation[Outcome]:
    """Check the arguments, pass the gate, and send the call if it is allowed."""
    preparation = preparation_for(catalog, entry, consents.user_id)
    try:
        call = preparation.start(call, sent)
    except BadArguments as error:
        failure = Failed(f"Nothing was sent, because of the arguments. {error}")
        gate.record(call, failure, ran=False)
        return failure
    if gate.guardrails.group_approver:
        call = replace(call, siblings=_checked_siblings(preparation, run))
    waiting = None
    # Nobody is reading a peer's run but the peer, who must not see the link.
    if pauses_for_consent and run.pause and call.id and not gate.peer:
        waiting = ConsentPause(gate, run.pause, call, entry.definition.toolkit, consents)
    refusal = (yield from waiting.take_answer()) if waiting else None
    while not refusal:
        attempt = yield from authorize(
            gate, call, pause=run.pause, revise=preparation.revise, modify=preparation.modify
        )
        if not isinstance(attempt, Attempt):
            return attempt
        outcome = yield from VendorCall(entry, attempt, consents).send(preparation, catalog)
        if not (waiting and isinstance(outcome, NeedsConsent) and _can_wait(outcome)):
            return outcome
        answer = yield from waiting.wait(outcome.links, attempt.tier)
        if answer is False:
            return outcome
        refusal = None if answer is True else answer
    gate.record(call, refusal, ran=False)
    return refusal


def _can_wait(outcome: NeedsConsent) -> bool:
    """Whether claw can learn that a link was used. An MCP tool's own link has no id to ask about."""
    return any(link.consent_id for link in outcome.links)


def _checked_siblings(preparation: Preparation, run: Run) -> dict[str, dict[str, Any]]:
    """With the values that each will have when its own turn comes. One with bad arguments will never ask."""
    siblings = {}
    for call_id, sent in run.siblings.items():
        with suppress(BadArguments):
            siblings[call_id] = preparation.check(sent)
    return siblings


class VendorCall:
    """Sends an authorized call to its vendor, and turns the answer into an outcome."""

    def __init__(self, entry: Entry, attempt: Attempt, consents: Consents) -> None:
        self._entry = entry
        self._provider = entry.provider
        self._tool = entry.definition
        self._attempt = attempt
        self._is_read = attempt.tier is Tier.READ_ONLY
        self._consents = consents
        self._may_have_run = False

    def send(self, preparation: Preparation, catalog: Catalog) -> Operation[Outcome]:
        try:
            values = yield from self._with_uploads(preparation.to_send(self._attempt.call))
            result = yield from self._with_consent(values, catalog)
        except (VendorError, BadArguments) as error:
            result = Problem(str(error), Fate.NOT_RUN)
        except BaseException:  # Cancelled or interrupted.
            if self._may_have_run:
                self._attempt.cut_off()
            else:
                self._attempt.did_not_run(Failed("The call was cut off before it was sent."))
            raise
        if isinstance(result, Done):
            return (yield from self._finish(preparation, result))
        if isinstance(result, Problem):
            result = replace(result, message=preparation.secrets.removed_from_error(result.message))
        if isinstance(result, NeedsConsent) or result.fate is Fate.NOT_RUN:
            outcome = result if isinstance(result, NeedsConsent) else Failed(result.message)
            self._attempt.did_not_run(outcome)
            if isinstance(result, Problem) and result.lacks_tool:
                raise VersionWithdrawn(result, self._entry.name)
            return outcome
        unconfirmed = result.fate is Fate.UNKNOWN and not self._is_read
        kind = Unconfirmed if unconfirmed else Failed
        return self._attempt.ran(kind(result.message, result.attachments))

    def _finish(self, preparation: Preparation, result: Done) -> Operation[Outcome]:
        """The call has done its work, whatever goes wrong from here on."""
        withheld = (
            Failed("The application could not prepare the result.") if self._is_read else RESULT_WITHHELD
        )
        try:
            final = yield from preparation.finish(self._attempt.call, result)
        except BaseException:  # Cancelled or interrupted.
            self._attempt.ran(withheld)
            raise
        return self._attempt.ran(final or withheld)

    def _with_uploads(self, arguments: Arguments) -> Operation[dict[str, Any]]:
        if arguments.files:
            arguments = deepcopy(arguments)  # The claim and the approval are keyed on the paths.
        for place in arguments.files:
            holder, key = arguments.holder(place)
            path = locate_upload(holder[key], self._provider.upload_folders, self._consents.user_id)
            try:
                content = yield Invoke(path.read_bytes)
            except OSError as error:
                raise BadArguments(f"The file {holder[key]!r} cannot be read: {error.strerror}.") from None
            holder[key] = yield from self._provider.upload(self._tool, path.name, content)
        return arguments.values

    def _with_consent(
        self, values: dict[str, Any], catalog: Catalog
    ) -> Operation[Done | Problem | NeedsConsent]:
        toolkit = self._tool.toolkit
        tried: list[str | None] = []
        while True:
            account = self._consents.account(toolkit)
            execute = partial(self._execute, values, account)
            result = yield from with_retries(execute, self._provider.api.retries, repeatable=self._is_read)
            if isinstance(result, Problem) and result.links:
                return NeedsConsent(result.links)
            if not (isinstance(result, Problem) and result.lacks_consent):
                return result
            tried.append(account)
            if account and result.status is not None and not self._consents.has_chosen(toolkit):
                # Composio itself refused the account. The user may have another.
                self._consents.forget_account(toolkit)
                if None not in tried:
                    continue
            if not self._provider.consent_links:
                return NeedsConsent(())
            offers = self._provider.consent_offers(self._tool, catalog.toolkit_of(self._entry))
            if links := (yield from self._consents.links(toolkit, offers)):
                return NeedsConsent(tuple(links))
            # The vendor says that the user has consented: perhaps just now, between the two requests.
            just_consented = result.status is not None and len(tried) == 1
            if not just_consented and self._consents.account(toolkit) in tried:
                advice = (
                    f"{self._provider.vendor} lists the user's {toolkit} grant as given, yet it does not work. "
                    f"Revoke the connection in {self._provider.vendor}, and the next call gives a new link."
                )
                return replace(result, message=f"{result.message} {advice}")

    def _execute(self, values: dict[str, Any], account: str | None) -> Operation[Done | Problem]:
        self._may_have_run = True
        result = yield from self._provider.execute(self._tool, values, self._consents.user_id, account)
        self._may_have_run = not (
            isinstance(result, Problem) and (result.fate is Fate.NOT_RUN or result.lacks_consent)
        )
        return result
