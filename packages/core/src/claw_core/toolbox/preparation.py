"""What becomes of one call's arguments on the way to the vendor, and of its result on the way back."""

import logging
import traceback
from collections.abc import Mapping
from copy import deepcopy
from dataclasses import replace
from typing import Any

from claw_core.attachment import Attachment
from claw_core.catalog.arguments import Arguments, BadArguments
from claw_core.catalog.catalog import Catalog
from claw_core.catalog.entry import Entry
from claw_core.catalog.modifiers.declarations import json_copy
from claw_core.catalog.modifiers.modified_tool import FixedValue, ModifiedTool
from claw_core.catalog.modifiers.secrets import Secrets, hidden_texts, masked
from claw_core.catalog.result_files import files_in
from claw_core.errors import ClawError
from claw_core.outcome import Done, Failed
from claw_core.redaction import REDACTED, redact
from claw_core.sans_io import Invoke, Operation
from claw_core.supervision.gate.modification import Modify
from claw_core.supervision.policy.patterns import matches_user
from claw_core.tool import ToolCall

logger = logging.getLogger("claw")

#: The result of a write, if the application's function or a download breaks down after it.
RESULT_WITHHELD = Done("The call was carried out, but its result cannot be shown. Do not repeat it.")


def preparation_for(catalog: Catalog, entry: Entry, user_id: str) -> "Preparation":
    modified = catalog.modified.get(entry.name)
    return _Modified(entry, user_id, modified) if modified else Preparation(entry, user_id)


class Preparation:
    """For a tool with no modifier: the model's arguments are only checked."""

    #: What the gate calls before it reviews the call.
    modify: Modify | None = None

    def __init__(self, entry: Entry, user_id: str) -> None:
        self._entry = entry
        self._user_id = user_id
        self._arguments = Arguments({}, [])
        self.secrets = Secrets()

    def check(self, sent: object) -> dict[str, Any]:
        """The checked arguments of any call of this tool. Raises `BadArguments`."""
        return self._entry.check(sent).values

    def start(self, call: ToolCall, sent: object) -> ToolCall:
        """The call for the gate. Raises `BadArguments`."""
        self._arguments = self._entry.check(sent)
        return replace(call, arguments=self._arguments.values, argument_aliases=self._entry.argument_aliases)

    def revise(self, edited: Mapping[str, Any]) -> Mapping[str, Any] | Failed:
        try:
            self._arguments = self._entry.check(edited)
        except BadArguments as error:
            return Failed(str(error))
        return self._arguments.values

    def to_send(self, call: ToolCall) -> Arguments:
        """What the vendor gets for the call that the gate has let through. Raises `BadArguments`."""
        return self._arguments

    def finish(self, call: ToolCall, result: Done) -> Operation[Done | None]:
        """The result as the model gets it, or None if it cannot be given."""
        try:
            value = yield from self._final_value(call, result.value)
            return replace(result, value=value, content=self._final_content(result, value))
        except Exception:
            self._log_failure(f"The result of {call.name} was withheld")
            return None

    def _final_value(self, call: ToolCall, value: Any) -> Operation[Any]:
        downloads, schema = self._entry.provider.downloads, self._entry.definition.result_schema
        if downloads and schema:
            yield from downloads.save(files_in(value, schema), self._user_id)
        return value

    def _final_content(self, result: Done, value: Any) -> tuple[Any, ...]:
        return result.content

    def _log_failure(self, consequence: str) -> None:
        logger.error("%s.\n%s", consequence, redact(self.secrets.removed_from(traceback.format_exc())))


class _Modified(Preparation):
    """The gate sees each call as the vendor will get it, but for a mask on the fixed secrets."""

    def __init__(self, entry: Entry, user_id: str, tool: ModifiedTool) -> None:
        super().__init__(entry, user_id)
        self._tool = tool
        self.modify = self._modify
        self._fixed: dict[str, Any] = {}
        self._masked: dict[str, Any] = {}
        #: The fixed arguments that a function gave, and that may differ on its next run.
        self._computed: set[str] = set()

    def check(self, sent: object) -> dict[str, Any]:
        return self._tool.check(sent)

    def start(self, call: ToolCall, sent: object) -> ToolCall:
        vendors = self._tool.vendors_spec
        return replace(
            call,
            arguments=self.check(sent),
            argument_aliases=self._tool.argument_aliases,
            description=vendors.description,
            parameters=tuple(vendors.parameters["properties"]),
            fixed=tuple(self._tool.fixed),
        )

    def _modify(self, call: ToolCall, shown: Mapping[str, Any] | None) -> Operation[ToolCall | Failed]:
        try:
            if missing := (yield from self._look_up_fixed()):
                logger.error("%s was not sent: no fixed %s applies to its user.", call.name, missing)
                return Failed(
                    "Nothing was sent, because the application has not set this tool up for this user."
                )
            if shown is None:
                values = yield from self._from_functions(call)
            else:
                values = dict(shown)
                self._keep_computed(shown)
        except Exception as error:
            self._log_failure(f"{call.name} was not sent")
            return Failed(
                f"Nothing was sent, because the application failed to prepare the call ({type(error).__name__})."
            )
        try:
            return replace(call, arguments=self._for_review(values), proposed=call.arguments)
        except BadArguments as error:
            return Failed(
                f"Nothing was sent, because of the arguments as the application completed them. {error}"
            )

    def _look_up_fixed(self) -> Operation[str | None]:
        """Gives the name of an argument that has no value for this user, if there is one."""
        for key, candidates in self._tool.fixed.items():
            if key in self._fixed:
                continue
            own = [one for one in candidates if matches_user(one.users, self._user_id, restricts=False)]
            if not own:
                return key
            # What is a secret for some users is one for all.
            yield from self._take_fixed(key, own[-1], is_secret=any(one.is_secret for one in candidates))
        return None

    def _take_fixed(self, key: str, fixed: FixedValue, *, is_secret: bool) -> Operation[None]:
        value = (yield Invoke(fixed.source, self._user_id)) if callable(fixed.source) else fixed.source
        if value is None and callable(fixed.source):  # Most likely a look-up that found nothing.
            raise ClawError(f"The function for the fixed {key} gave None.")
        if is_secret and not (isinstance(value, str) and value.strip()):
            raise ClawError(f"The secret {key} must be text that is not empty.")
        checked = self._tool.checked_value(key, value, is_secret=is_secret)
        shown = REDACTED if is_secret else masked(key, checked)
        for secret in [value] if is_secret else hidden_texts(checked, shown):
            self.secrets.add(secret)
        if callable(fixed.source) and shown == checked:
            self._computed.add(key)
        self._fixed[key], self._masked[key] = checked, shown

    def _keep_computed(self, shown: Mapping[str, Any]) -> None:
        """A person was asked about these values, so they stand, although their functions now give others."""
        for key in self._computed & shown.keys():
            if REDACTED not in str(shown[key]):
                self._fixed[key] = self._masked[key] = shown[key]

    def _from_functions(self, call: ToolCall) -> Operation[Mapping[str, Any]]:
        values = call.arguments
        for function in self._tool.argument_functions:
            values = yield Invoke(function, replace(call, arguments=deepcopy(values), siblings={}))
            if not (isinstance(values, Mapping) and all(isinstance(name, str) for name in values)):
                raise ClawError(f"An arguments function must return a dict, not {type(values).__name__}.")
        return values

    def _for_review(self, values: Mapping[str, Any]) -> dict[str, Any]:
        """With the fixed arguments, and checked against the vendor's schema. Raises `BadArguments`."""
        others = {name: value for name, value in values.items() if not self._tool.fixed_key(name)}
        try:
            return self._entry.check(others | self._fixed).values | deepcopy(self._masked)
        except BadArguments:
            if not self._fixed:
                raise
        # That error may quote the fixed values, so the same fault is looked for without them.
        self._entry.check(others | dict.fromkeys(self._fixed, REDACTED))
        raise BadArguments("They do not go together with those that are fixed.")

    def revise(self, edited: Mapping[str, Any]) -> Mapping[str, Any] | Failed:
        """A person edits what the functions gave, so those do not run again."""
        for name, value in edited.items():
            key = self._tool.fixed_key(str(name))
            if key and value != self._masked[key]:
                return Failed(f"{key} is fixed by the application, and cannot be changed.")
        try:
            return self._for_review({str(name): value for name, value in edited.items()})
        except BadArguments as error:
            return Failed(str(error))

    def to_send(self, call: ToolCall) -> Arguments:
        return self._entry.check({**call.arguments, **self._fixed})

    def _final_content(self, result: Done, value: Any) -> tuple[Any, ...]:
        """A result function sees only the value, so nothing that it would have taken out may come by another way."""
        if not self._tool.result_functions:
            return tuple(
                replace(part, uri=self.secrets.removed_from(part.uri))
                if isinstance(part, Attachment)
                else self.secrets.removed_from(part)
                for part in result.content
            )
        if result.attachments and value == result.value:
            return (value, *(replace(attachment, uri="") for attachment in result.attachments))
        return ()

    def _final_value(self, call: ToolCall, value: Any) -> Operation[Any]:
        value = self.secrets.removed_from((yield from super()._final_value(call, value)))
        for function in self._tool.result_functions:
            value = yield Invoke(function, deepcopy(replace(call, siblings={})), value)
        if not self._tool.result_functions:
            return value
        try:
            return json_copy(value)  # A replay gives it back from the store.
        except ValueError as error:
            raise ClawError(f"What a result function returns {error}.") from None
