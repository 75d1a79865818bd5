"""The tools that an agent may use, and the way to call them."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any, Self

from claw_core import steps
from claw_core.auth.identity import agreed_user, checked_user, required_user
from claw_core.catalog.catalog import Catalog, load, warn_if_too_many
from claw_core.catalog.entry import Entry
from claw_core.catalog.filter import Filter
from claw_core.catalog.results import DEFAULT_BUDGET, SMALLEST_BUDGET, render
from claw_core.catalog.search import rank
from claw_core.config import setting
from claw_core.errors import ClawError, StoreError
from claw_core.outcome import Failed, Outcome
from claw_core.providers.arcade import Arcade
from claw_core.providers.base import Provider
from claw_core.providers.composio import Composio
from claw_core.providers.problem import VendorError
from claw_core.steps import Flow, Once
from claw_core.supervision.risk import tool_tier
from claw_core.supervision.session import Session
from claw_core.supervision.supervisor import Supervisor, given_or_default
from claw_core.tool import ToolSpec
from claw_core.toolbox.call import make_call
from claw_core.toolbox.offered import Offered
from claw_core.toolbox.run import Run

_SHORTEST_DESCRIPTION = 64


class Toolbox:
    """A filtered list of hosted tools. Nothing is fetched until it is first used."""

    def __init__(
        self,
        *providers: Provider,
        allow: Iterable[str] | None = None,
        deny: Iterable[str] | None = None,
        user_id: str | None = None,
        supervisor: Supervisor | None = None,
        max_result_chars: int = DEFAULT_BUDGET,
        max_description_chars: int = 1_024,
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
        self._providers = providers or _configured_providers()
        self._filter = Filter(allow, deny)
        self._user_id = None if user_id is None else checked_user(user_id)
        self._supervisor = supervisor
        self._max_result_chars = max_result_chars
        self._max_description_chars = max_description_chars
        self._loading = Once(lambda: load(self._providers, self._filter, self._show))
        self._counted = False

    def __repr__(self) -> str:
        return f"Toolbox({', '.join(map(repr, self._providers))})"

    def __deepcopy__(self, memo: object) -> Self:
        return self  # Frameworks copy tools, and the copies should share one catalog and its connections.

    @property
    def supervisor(self) -> Supervisor:
        """The supervisor of calls that are made outside any supervised run."""
        return given_or_default(self._supervisor)

    def tools(self) -> list[ToolSpec]:
        return steps.run(self._tools())

    async def atools(self) -> list[ToolSpec]:
        return await steps.arun(self._tools())

    def call(
        self,
        name: str,
        arguments: Mapping[str, Any] | str | None = None,
        *,
        user_id: str | None = None,
        call_id: str | None = None,
        session_id: str = "",
    ) -> Outcome:
        """Call a tool by either of its names. A write that is repeated under one `call_id` is sent once."""
        return steps.run(self._call(name, arguments, user_id, call_id, session_id))

    async def acall(
        self,
        name: str,
        arguments: Mapping[str, Any] | str | None = None,
        *,
        user_id: str | None = None,
        call_id: str | None = None,
        session_id: str = "",
    ) -> Outcome:
        return await steps.arun(self._call(name, arguments, user_id, call_id, session_id))

    def render(self, outcome: Outcome) -> str:
        """What a model is told of an outcome, within `max_result_chars`."""
        return render(outcome, self._max_result_chars)

    def offer(self, spec: ToolSpec) -> Offered:
        """One of the tools, for adapters."""
        return Offered(
            spec,
            lambda run, arguments, call_id: self.call_in(run, spec.name, arguments, call_id),
            self.render,
        )

    def finder(self) -> Flow[Callable[[str, int], list[ToolSpec]]]:
        return partial(rank, (yield from self._catalog()).specs)

    def call_in(self, run: Run, name: str, arguments: object, call_id: str | None) -> Flow[Outcome]:
        """`call`, for adapters."""
        user_id = required_user(self._user_id, run.user_id, run.session and run.session.user_id)
        session = self.session_of(run)
        try:
            catalog = yield from self._catalog()
        except VendorError as error:
            if not error.problem.transient:
                raise
            return Failed(f"Nothing was sent, because the list of tools could not be fetched. {error}")
        return (
            yield from make_call(catalog, session, run, name, arguments, user_id=user_id, call_id=call_id)
        )

    def session_of(self, run: Run) -> Session:
        if run.session is None:
            return Session(
                self.supervisor, run.session_id, agreed_user(self._user_id, run.user_id), blind=True
            )
        if self._supervisor and run.session.supervisor is not self._supervisor:
            raise ClawError(
                "This Toolbox has one supervisor and the run has another. Pass the same supervisor to both, "
                "or give the Toolbox none."
            )
        return run.session

    def _call(
        self, name: str, arguments: object, user_id: str | None, call_id: str | None, session_id: str
    ) -> Flow[Outcome]:
        run = Run(user_id, session_id)
        if session_id:
            # The application may be feeding this session its messages.
            session = self.supervisor.session(session_id, agreed_user(self._user_id, user_id))
            with suppress(StoreError), session.memory() as memory:
                run = run if memory.is_empty else Run(user_id, session_id, session=session)
        return self.call_in(run, name, arguments, call_id)

    def _catalog(self) -> Flow[Catalog]:
        catalog: Catalog = self._loading.result or (yield self._loading)
        return catalog

    def _tools(self) -> Flow[list[ToolSpec]]:
        specs = (yield from self._catalog()).specs
        if not self._counted:
            self._counted = True
            warn_if_too_many(specs)
        return specs

    def _show(self, entry: Entry) -> ToolSpec:
        tool = entry.definition
        tier = tool_tier(
            entry.tool_words, tool.description, read_only=tool.read_only, destructive=tool.destructive
        )
        return entry.spec(tier, self._max_description_chars)


def _configured_providers() -> tuple[Provider, ...]:
    providers = tuple(kind() for kind in (Arcade, Composio) if setting(f"{kind.vendor.upper()}_API_KEY"))
    if not providers:
        raise ClawError(
            "No provider is configured. Set ARCADE_API_KEY or COMPOSIO_API_KEY, or pass a provider."
        )
    return providers
