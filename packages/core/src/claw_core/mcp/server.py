"""The MCP server: the tools that it lists, and the path that a host's call takes."""

import re
from hashlib import sha256
from importlib.metadata import version
from typing import Any
from uuid import uuid4

from mcp import types
from mcp.server.lowlevel import Server
from mcp.shared.exceptions import MCPError

from claw_core import sans_io
from claw_core.attachment import Attachment
from claw_core.auth.identity import agreed_user
from claw_core.catalog.results import ResultBudget
from claw_core.config.settings import Settings
from claw_core.errors import ClawError
from claw_core.language.tools import only_adds
from claw_core.mcp.elicitation import Context, Elicitor, answers_by_calling_again, can_elicit
from claw_core.mcp.repeats import RepeatsHook, track_repeats
from claw_core.outcome import Denied, Done, Failed, Held, Outcome, outcome_as_data
from claw_core.providers.mcp.progress import ToolProgress, current_listener
from claw_core.redaction import redact
from claw_core.serialization import digest
from claw_core.store import DAY, note_holding
from claw_core.supervision.session.messages import add_untrusted
from claw_core.supervision.state.log import SessionLog
from claw_core.supervision.supervisor import Supervisor, open_gate
from claw_core.text import words
from claw_core.threads import in_thread
from claw_core.tool import Tier, ToolSpec
from claw_core.toolbox.discovery import discovery_tools
from claw_core.toolbox.run import Run
from claw_core.toolbox.supervision_tools import supervision_tools
from claw_core.toolbox.toolbox import Toolbox

_REJECTED = Denied("A person rejected this call.")

_TAINT_GROUP = "mcp-has-read"
# claw cannot see a conversation end, and a host can reopen an old one.
_TAINT_KEPT_SECONDS = 365 * DAY


class Service:
    """What `claw mcp serve` offers a host. It has one user and one session, for as long as the process lives."""

    def __init__(
        self, settings: Settings, user_id: str | None, *, discovery: bool = False, elicit: bool = True
    ) -> None:
        supervisor = Supervisor.from_config(settings=settings, hooks=[RepeatsHook()])
        toolbox = None
        if settings.vendors() or settings.enabled_mcp_servers():
            toolbox = Toolbox.from_config(settings=settings, user_id=user_id, supervisor=supervisor)
        user_id = agreed_user(toolbox.users.sole(None) if toolbox else None)
        # It is not stateless: it gets no user message, but remembers what each tool returned.
        gate = open_gate(supervisor, f"mcp-{uuid4().hex[:12]}", user_id)
        self._log = gate.log
        self._run = Run(user_id, gate.log.id, supervisor=supervisor, _gate=gate)
        self._toolbox = toolbox
        self._discovery = discovery
        self._elicit = elicit
        self._elicitor = Elicitor(supervisor.approvals, user_id)
        own = supervision_tools(toolbox)
        if toolbox and discovery:
            own += discovery_tools(toolbox)
        self._own = {tool.spec.name: tool for tool in own}

    def server(self) -> Server[Any]:
        return Server("claw", version=version("claw-core"), on_list_tools=self._list, on_call_tool=self._call)

    async def _list(self, context: Context, params: object) -> types.ListToolsResult:
        specs = [tool.spec for tool in self._own.values()]
        if self._toolbox and not self._discovery:
            try:
                specs += [spec for spec in await self._toolbox.atools() if spec.name not in self._own]
            except ClawError as error:
                raise MCPError(types.INTERNAL_ERROR, redact(str(error))) from None
        return types.ListToolsResult(tools=[_as_mcp_tool(spec) for spec in specs])

    async def _call(
        self, context: Context, call: types.CallToolRequestParams
    ) -> types.CallToolResult | types.InputRequiredResult:
        async def pass_on(report: ToolProgress) -> None:
            await context.session.report_progress(report.progress, report.total, report.message or None)

        current_listener.set(pass_on)  # Each request has a context of its own.
        try:
            outcome = await self._attempt_and_ask(context, call)
        except ClawError as error:
            outcome = Failed(redact(str(error)))
        if isinstance(outcome, types.InputRequiredResult):
            return outcome
        return await in_thread(self._result, outcome)

    async def _attempt_and_ask(
        self, context: Context, call: types.CallToolRequestParams
    ) -> Outcome | types.InputRequiredResult:
        # A no holds even if its approval has expired, or an earlier server asked the question.
        if await in_thread(self._elicitor.take_answer, call) is False:
            return _REJECTED
        outcome = await self._attempt(call)
        if not (isinstance(outcome, Held) and self._elicit and can_elicit(context)):
            return outcome
        if answers_by_calling_again(context):
            # A person who waved the question away is not asked again.
            if call.request_state is not None:
                return outcome
            return await in_thread(self._elicitor.input_required, call, outcome)
        approved = await self._elicitor.ask(context, outcome)
        if approved is None:
            return outcome
        return await self._attempt(call) if approved else _REJECTED

    async def _attempt(self, call: types.CallToolRequestParams) -> Outcome:
        await in_thread(_restore_taint, self._log)
        outcome = await track_repeats(self._dispatch(call))
        await in_thread(_save_taint, self._log)
        return outcome

    async def _dispatch(self, call: types.CallToolRequestParams) -> Outcome:
        # No call id: hosts number their requests anew on each connection.
        if own := self._own.get(call.name):
            return await own.acall(self._run, call.arguments, None)
        if self._toolbox is None:
            return Failed(f"There is no tool named {call.name[:200]!r}.")
        return await sans_io.arun(self._toolbox._call_in(self._run, call.name, call.arguments, None))

    def _result(self, outcome: Outcome) -> types.CallToolResult:
        shown = (self._toolbox._budget if self._toolbox else ResultBudget()).content(outcome)
        data = outcome_as_data(outcome)
        # The host is the application here, so it gets the files that a model cannot be given too.
        attachments = outcome.attachments if isinstance(outcome, Done) else ()
        others = [attachment for attachment in attachments if attachment not in shown.images]
        images = [types.ImageContent(data=image.base64, mime_type=image.mime_type) for image in shown.images]
        return types.CallToolResult(
            content=[types.TextContent(text=shown.text), *images, *map(_for_the_host, others)],
            is_error=not isinstance(outcome, Done),
            _meta={f"claw/{key}": data[key] for key in ("outcome", "approval_id") if key in data},
        )


def _for_the_host(attachment: Attachment) -> types.AudioContent | types.EmbeddedResource:
    not_for_the_model = types.Annotations(audience=["user"])
    if attachment.mime_type.startswith("audio/"):
        return types.AudioContent(
            data=attachment.base64, mime_type=attachment.mime_type, annotations=not_for_the_model
        )
    uri = attachment.uri or f"claw://attachment/{sha256(attachment.data).hexdigest()[:16]}"
    file = types.BlobResourceContents(uri=uri, blob=attachment.base64, mime_type=attachment.mime_type)
    return types.EmbeddedResource(resource=file, annotations=not_for_the_model)


def _may_destroy(spec: ToolSpec) -> bool:
    """To a host, "not destructive" promises that a tool only adds, which an update does not."""
    if spec.tier is Tier.READ_ONLY:
        return False
    own_name = re.sub(rf"(?i)^{re.escape(spec.toolkit)}[._]", "", spec.provider_name)
    return spec.tier >= Tier.HIGH_IMPACT or not only_adds(words(own_name))


def _as_mcp_tool(spec: ToolSpec) -> types.Tool:
    hints = types.ToolAnnotations(
        read_only_hint=spec.tier is Tier.READ_ONLY, destructive_hint=_may_destroy(spec)
    )
    return types.Tool(
        name=spec.name,
        description=spec.description,
        input_schema=spec.parameters,
        # These two have no tier of their own, and must not pass for reads with a host that trusts hints.
        annotations=None if spec.name in ("claw_execute", "claw_authorize") else hints,
    )


def _restore_taint(log: SessionLog) -> None:
    """Count the session as having read untrusted text, if any server has read some for its user.

    A host's conversation outlives a server, so what one server has read counts in the next.
    """
    if log.is_stateless or _is_tainted(log):
        return
    if log.store.get(_TAINT_GROUP, digest(log.user_id)):
        add_untrusted(log, "Results that the host was given earlier.", "from an earlier `claw mcp serve`")


def _save_taint(log: SessionLog) -> None:
    with log.noting():
        if _is_tainted(log):
            note_holding(log.store, log.user_id, _TAINT_GROUP, digest(log.user_id), _TAINT_KEPT_SECONDS)
            log.store.put(_TAINT_GROUP, digest(log.user_id), True, _TAINT_KEPT_SECONDS)


def _is_tainted(log: SessionLog) -> bool:
    with log.state() as state:
        return state.provenance.tainted_by is not None
