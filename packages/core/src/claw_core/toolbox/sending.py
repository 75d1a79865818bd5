"""Sending an authorized call to its vendor, and turning the answer into an outcome."""

from copy import deepcopy
from dataclasses import replace
from functools import partial
from typing import Any

from claw_core.auth.consent import Consents
from claw_core.catalog.arguments import Arguments, BadArguments
from claw_core.catalog.catalog import Catalog
from claw_core.catalog.entry import Entry
from claw_core.catalog.uploads import locate
from claw_core.outcome import Done, Failed, NeedsConsent, Outcome, Unconfirmed
from claw_core.providers.problem import Fate, Problem, VendorError, with_retries
from claw_core.sans_io import Invoke, Operation
from claw_core.supervision.gate.authorize import Attempt
from claw_core.tool import Tier


class Sending:
    def __init__(self, entry: Entry, attempt: Attempt, consents: Consents) -> None:
        self._entry = entry
        self._provider = entry.provider
        self._tool = entry.definition
        self._attempt = attempt
        self._is_read = attempt.tier is Tier.READ_ONLY
        self._consents = consents
        self._may_have_run = False

    def send(self, arguments: Arguments, catalog: Catalog) -> Operation[Outcome]:
        try:
            values = yield from self._with_uploads(arguments)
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
            return self._attempt.ran(result)
        if isinstance(result, NeedsConsent) or result.fate is Fate.NOT_RUN:
            outcome = result if isinstance(result, NeedsConsent) else Failed(result.message)
            self._attempt.did_not_run(outcome)
            return outcome
        unconfirmed = result.fate is Fate.UNKNOWN and not self._is_read
        return self._attempt.ran(Unconfirmed(result.message) if unconfirmed else Failed(result.message))

    def _with_uploads(self, arguments: Arguments) -> Operation[dict[str, Any]]:
        if arguments.files:
            arguments = deepcopy(arguments)  # The claim and the approval are keyed on the paths.
        for place in arguments.files:
            holder, key = arguments.holder(place)
            path = locate(holder[key], self._provider.upload_folders)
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
