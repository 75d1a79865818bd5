"""The tools that an agent may use, and the way to call them."""

import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

from claw_core import sans_io
from claw_core.auth.identity import agreed_user
from claw_core.auth.return_url import checked_return_url
from claw_core.catalog.catalog import Catalog, Changes, warn_if_too_many
from claw_core.catalog.entry import Entry
from claw_core.catalog.filter import Filter
from claw_core.catalog.loader import CatalogLoader
from claw_core.catalog.modifiers.declarations import FixedArguments, Modifier
from claw_core.catalog.modifiers.modifiers import Modifiers
from claw_core.catalog.results import DEFAULT_BUDGET, DEFAULT_IMAGES, SMALLEST_BUDGET, ResultBudget
from claw_core.config.settings import Settings
from claw_core.errors import ClawError, StoreError
from claw_core.outcome import Failed, Outcome
from claw_core.providers.base import Provider, names
from claw_core.providers.configured import configured_allow, configured_providers
from claw_core.providers.problem import VendorError
from claw_core.sans_io import Operation
from claw_core.supervision.gate.gate import Gate
from claw_core.supervision.risk import tool_tier
from claw_core.supervision.supervisor import Supervisor, configured_supervisor, open_gate
from claw_core.tool import ToolSpec
from claw_core.toolbox.auth import Auth
from claw_core.toolbox.binding import bound, require_one_store, unlisted_server
from claw_core.toolbox.call import CallPath, ShowLinks
from claw_core.toolbox.chat import answer_command
from claw_core.toolbox.relisting import Relister, VersionWithdrawn
from claw_core.toolbox.run import Run, Tool
from claw_core.toolbox.triggers.triggers import Triggers
from claw_core.toolbox.users import Users

_SHORTEST_DESCRIPTION = 64


class Toolbox:
    """The hosted tools that an agent may use, and the supervised way to call them.

    Nothing is fetched until it is first used. One toolbox can serve any number of users at once.

    Args:
        *providers: Where the tools come from: `Arcade`, `Composio` or `Mcp`. By default, they are the
            configured ones.
        allow: The patterns of the tools to offer, such as "Gmail.*". By default, the configuration chooses,
            or else each provider gives its default tools.
        deny: The patterns of the tools to leave out. They add to the configured ones, and win over `allow`.
        modifiers: Changes to tools' schemas, arguments and results, which apply in this order after the
            configured fixed arguments.
        user_id: The user of every call. Leave it out to name the user for each run or call.
        supervisor: The supervisor that judges the calls. By default, it is the run's, or else the configured
            one.
        user_from: With "session", people name themselves in the chat with `/claw whoami`.
        return_url: Where a browser goes after consent, unless a login names another address.
        wait_for_consent: A function that is given a user's id and their consent links, and may be async. With
            it, a call that lacks consent waits for it, and then goes on.
        consent_seconds: The most seconds that such a call waits.
        pause_for_consent: Whether a call that lacks consent pauses its run, as one that asks does, where the run
            can pause. The call then goes on when the run is resumed.
        max_result_chars: The most characters of a result that a model is shown. It is at least 500.
        max_result_images: The most images of a result that a model is shown. Pass 0 for a model that reads none.
        max_description_chars: The length to which a tool's description is cut. It is at least 64.
        settings: The configuration to use. By default, it is read from claw.toml and the environment.

    Attributes:
        auth: Lists, makes and revokes users' connections.
        triggers: Subscribes users to triggers, and receives their events.
        relister: Lists the tools again when a version is withdrawn. This is for claw's own use.
        users: Decides whose call it is. This is for claw's own use.
    """

    def __init__(
        self,
        *providers: Provider,
        allow: Iterable[str] | None = None,
        deny: Iterable[str] | None = None,
        modifiers: Iterable[Modifier | FixedArguments] = (),
        user_id: str | None = None,
        supervisor: Supervisor | None = None,
        user_from: str | None = None,
        return_url: str | None = None,
        wait_for_consent: ShowLinks | None = None,
        consent_seconds: float = 300,
        pause_for_consent: bool = False,
        max_result_chars: int = DEFAULT_BUDGET,
        max_result_images: int = DEFAULT_IMAGES,
        max_description_chars: int = 1_024,
        settings: Settings | None = None,
    ) -> None:
        if not all(isinstance(provider, Provider) for provider in providers):
            raise ClawError(
                "Toolbox takes providers one by one, as in Toolbox(Arcade(), Composio(), allow=[...])."
            )
        if max_result_chars < SMALLEST_BUDGET or max_description_chars < _SHORTEST_DESCRIPTION:
            raise ClawError(
                f"max_result_chars must be {SMALLEST_BUDGET} or more, "
                f"and max_description_chars {_SHORTEST_DESCRIPTION} or more."
            )
        if max_result_images < 0:
            raise ClawError("max_result_images must be 0 or more.")
        if user_from not in (None, "session") or not (wait_for_consent is None or callable(wait_for_consent)):
            raise ClawError(
                'user_from can only be "session", and wait_for_consent a function that shows the links.'
            )
        self._settings = settings = settings or Settings()
        self._given_supervisor = supervisor
        self.providers = tuple(
            bound(provider, self._fixed_user, lambda: self.supervisor, settings)
            for provider in providers or configured_providers(settings)
        )
        self._filter = Filter(
            configured_allow(settings, self.providers) if allow is None else allow,
            [*names(deny, "deny"), *settings.get("deny")],
        )
        fixed = dict.fromkeys(self.providers, user_id)
        self.return_url = checked_return_url(return_url)
        self.users = Users(fixed, lambda: self.supervisor, from_session=user_from == "session")
        self.auth = Auth(self)
        self.triggers = Triggers(self.providers, self._filter, self.users, lambda: self.supervisor)
        self._path = CallPath(
            self.users, self.return_url, wait_for_consent, consent_seconds, pause_for_consent
        )
        self.pause_for_consent = pause_for_consent
        self.max_result_chars = max_result_chars
        self.max_result_images = max_result_images
        self._max_description_chars = max_description_chars
        changes = Modifiers(settings.get("fixed_arguments"), modifiers, max_description_chars)
        self._loader = CatalogLoader(self.providers, self._filter, self._spec_of, changes)
        self.relister = Relister(self._loader)
        self._has_checked_count = False

    @classmethod
    def from_config(
        cls, path: str | os.PathLike[str] | None = None, *, profile: str | None = None, **options: Any
    ) -> Self:
        """Make the configured toolbox, with the configured user.

        Args:
            path: The configuration file. By default, claw looks for claw.toml.
            profile: The profile to use, in place of the configured one.
            **options: Further arguments for `Toolbox`. They win over the configuration.
        """
        settings = options.pop("settings", None) or Settings(path, profile)
        takes_user = options.get("user_id") is None and "user_from" not in options
        if takes_user and settings.get("user_from") == "session":
            options["user_from"] = "session"
        toolbox = cls(settings=settings, **options)
        if takes_user:
            toolbox.users.fix({p: settings.user_of(p.vendor.lower()).value for p in toolbox.providers})
        return toolbox

    def __repr__(self) -> str:
        return f"Toolbox({', '.join(map(repr, self.providers))})"

    def __deepcopy__(self, memo: object) -> Self:
        return self  # Frameworks copy tools, and the copies should share one catalog and its connections.

    @cached_property
    def supervisor(self) -> Supervisor:
        """The supervisor of calls that are made outside any supervised run."""
        return self._given_supervisor or configured_supervisor(self._settings)

    def tools(self) -> list[ToolSpec]:
        """List the allowed tools. They are fetched on first use."""
        return sans_io.run(self._tools())

    async def atools(self) -> list[ToolSpec]:
        """Do the same as `tools`, without blocking the event loop."""
        return await sans_io.arun(self._tools())

    def search(
        self, query: str, limit: int = 10, toolkit: str | None = None, *, user_id: str | None = None
    ) -> list[ToolSpec]:
        """Find the allowed tools that best fit a request.

        Args:
            query: A request in plain words, or a tool's name.
            limit: The most tools to return.
            toolkit: The only toolkit to search. By default, all are searched.
            user_id: The user whose connected toolkits come first.
        """
        return sans_io.run(self._find(query, limit, toolkit, user_id))

    async def asearch(
        self, query: str, limit: int = 10, toolkit: str | None = None, *, user_id: str | None = None
    ) -> list[ToolSpec]:
        """Do the same as `search`, without blocking the event loop.

        Args:
            query: A request in plain words, or a tool's name.
            limit: The most tools to return.
            toolkit: The only toolkit to search. By default, all are searched.
            user_id: The user whose connected toolkits come first.
        """
        return await sans_io.arun(self._find(query, limit, toolkit, user_id))

    def refresh(self) -> Changes:
        """Fetch the tools again, and say what has changed.

        A tool that is gone stops working at once, also in agents that hold it.
        """
        return sans_io.run(self.reload())

    async def arefresh(self) -> Changes:
        """Do the same as `refresh`, without blocking the event loop."""
        return await sans_io.arun(self.reload())

    def call(
        self,
        name: str,
        arguments: Mapping[str, Any] | str | None = None,
        *,
        user_id: str | None = None,
        call_id: str | None = None,
        session_id: str = "",
    ) -> Outcome:
        """Check a call, have the supervisor judge it, and send it if it is allowed.

        Args:
            name: The name that models see, or the vendor's own name for the tool.
            arguments: The arguments, as a mapping or as JSON text.
            user_id: The user, unless the toolbox or `acting_as` names one.
            call_id: An idempotency key. A write that is repeated under the same one is sent once.
            session_id: The id of the conversation that the call belongs to.

        Returns:
            How the call ended. A refusal or a failure is an outcome too, and is not raised.

        Raises:
            ClawError: The set-up is faulty, as when no user is named or two different ones are.
        """
        return sans_io.run(self._call_in(self._run(user_id, session_id), name, arguments, call_id))

    async def acall(
        self,
        name: str,
        arguments: Mapping[str, Any] | str | None = None,
        *,
        user_id: str | None = None,
        call_id: str | None = None,
        session_id: str = "",
    ) -> Outcome:
        """Do the same as `call`, without blocking the event loop.

        Args:
            name: The name that models see, or the vendor's own name for the tool.
            arguments: The arguments, as a mapping or as JSON text.
            user_id: The user, unless the toolbox or `acting_as` names one.
            call_id: An idempotency key. A write that is repeated under the same one is sent once.
            session_id: The id of the conversation that the call belongs to.
        """
        return await sans_io.arun(self._call_in(self._run(user_id, session_id), name, arguments, call_id))

    def command(self, text: str, session: str | None = None, *, user_id: str | None = None) -> str | None:
        """Carry out a chat command, such as `/claw connect gmail`, and return the reply.

        It returns None if the text is not a command.

        Args:
            text: What the person typed. Never pass what a model wrote.
            session: The id of the chat session, for which `/claw whoami` sets the user.
            user_id: The user, unless the toolbox or `acting_as` names one.
        """
        return sans_io.run(answer_command(self, text, str(session or ""), user_id))

    async def acommand(
        self, text: str, session: str | None = None, *, user_id: str | None = None
    ) -> str | None:
        """Do the same as `command`, without blocking the event loop.

        Args:
            text: What the person typed. Never pass what a model wrote.
            session: The id of the chat session, for which `/claw whoami` sets the user.
            user_id: The user, unless the toolbox or `acting_as` names one.
        """
        return await sans_io.arun(answer_command(self, text, str(session or ""), user_id))

    def session_user(self, session: str) -> str | None:
        """Give the user that `/claw whoami` set for a session, or None if it set none.

        Args:
            session: The id of the chat session.
        """
        return self.users.of_session(str(session))

    def render(self, outcome: Outcome) -> str:
        """Give the text that a model is told of an outcome, within `max_result_chars`.

        Args:
            outcome: How a call ended.
        """
        return self._budget.text_only(outcome)

    # The rest serves claw's own parts.

    @property
    def _budget(self) -> ResultBudget:
        return ResultBudget(self.max_result_chars, self.max_result_images)

    def _tool(self, spec: ToolSpec) -> Tool:
        return Tool(
            spec,
            lambda run, arguments, call_id: self._call_in(run, spec.name, arguments, call_id),
            lambda: self._budget,
        )

    def catalog(self) -> Operation[Catalog]:
        """Give the operation that loads the allowed tools. This is for claw's own use."""
        return self._loader.catalog()

    def _find(
        self, query: str, limit: int, toolkit: str | None, user_id: str | None
    ) -> Operation[list[ToolSpec]]:
        catalog = yield from self.catalog()
        connected = set() if toolkit else (yield from self.auth.connected_toolkits(user_id))
        return catalog.index.search(query, limit, toolkit, connected)

    def reload(self) -> Operation[Changes]:
        """Give the operation behind `refresh`. This is for claw's own use."""
        return self._loader.reload()

    def _fixed_user(self, provider: Provider) -> str | None:
        return self.users.fixed(provider)

    def _user_of(self, run: Run) -> str | None:
        """The user that a run names, itself or through its session."""
        return agreed_user(run.user_id, self.users.of_session(run.session_id))

    def _call_in(self, run: Run, name: str, arguments: object, call_id: str | None) -> Operation[Outcome]:
        user_id = self._user_of(run)
        self.users.check(user_id)
        gate = self._gate_of(run)
        try:
            catalog = yield from self._loader.catalog(name)
            if server := unlisted_server(self.providers, catalog, name):
                outcome = yield from self._path.connect_to_list(server, gate, name, user_id, call_id)
                if outcome is not None:
                    return outcome
                catalog = yield from self._loader.catalog(name)
        except VendorError as error:
            if not error.problem.transient:
                raise
            return Failed(f"Nothing was sent, because the list of tools could not be fetched. {error}")

        def call(listed: Catalog) -> Operation[Outcome]:
            return self._path.call(listed, gate, run, name, arguments, user_id=user_id, call_id=call_id)

        try:
            return (yield from self.relister.run(call, catalog))
        except VersionWithdrawn as withdrawn:
            return Failed(str(withdrawn))

    def _gate_of(self, run: Run) -> Gate:
        supervisor = run.supervisor or self.supervisor
        if self._given_supervisor and supervisor is not self._given_supervisor:
            raise ClawError(
                "This Toolbox has one supervisor and the run has another. Pass the same supervisor to both, "
                "or give the Toolbox none."
            )
        require_one_store(self.providers, lambda: self.supervisor, supervisor)
        if run._gate:
            return run._gate
        user_id = self.users.sole(self._user_of(run))
        return open_gate(supervisor, run.session_id, user_id, run._peer, is_stateless=True)

    def _run(self, user_id: str | None, session_id: str) -> Run:
        run = Run(user_id, session_id)
        if session_id:  # The application may be feeding this session its messages.
            gate = open_gate(self.supervisor, session_id, self.users.sole(user_id), run._peer)
            with suppress(StoreError), gate.log.state() as state:
                return run if state.is_empty else replace(run, _gate=gate)
        return run

    def _tools(self) -> Operation[list[ToolSpec]]:
        specs = (yield from self.catalog()).specs
        if not self._has_checked_count:
            self._has_checked_count = True
            warn_if_too_many(specs)
        return specs

    def _spec_of(self, entry: Entry) -> ToolSpec:
        tool = entry.definition
        tier = tool_tier(
            entry.tool_words, tool.description, read_only=tool.read_only, destructive=tool.destructive
        )
        return entry.spec(tier, self._max_description_chars)
