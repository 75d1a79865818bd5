"""The points at which a cassette steps in. Outside a cassette, each gives back what it was given."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from claw_core.catalog.catalog import Catalog
    from claw_core.catalog.entry import Entry
    from claw_core.catalog.filter import Filter
    from claw_core.outcome import Outcome
    from claw_core.providers.base import ConsentState, Provider
    from claw_core.providers.http import Exchange
    from claw_core.providers.problem import Problem
    from claw_core.sans_io import Operation, Wait
    from claw_core.store import Store
    from claw_core.tool import Tier, ToolCall, ToolSpec


class Tape:
    #: What stands in for a missing API key, and the vendors that stand in for the configured ones.
    spare_key: str | None = None
    vendors: Sequence[str] = ()
    uses_cache = True

    def exchange(self, vendor: str, path: str, exchange: "Exchange") -> "Wait":
        return exchange

    def mcp(
        self,
        server: str,
        tool: str | None,
        arguments: dict[str, Any],
        sending: "Operation[dict[str, Any] | Problem]",
    ) -> "Operation[dict[str, Any] | Problem]":
        return sending

    def pause(self, seconds: float) -> float:
        return seconds

    def wait_for_consent(
        self, ids: Sequence[str], polling: "Operation[ConsentState]"
    ) -> "Operation[ConsentState]":
        return polling

    def catalog(
        self,
        providers: Sequence["Provider"],
        rules: "Filter",
        show: Callable[["Entry"], "ToolSpec"],
        loading: "Operation[Catalog]",
    ) -> "Operation[Catalog]":
        return loading

    def store(self, location: str, store: "Store") -> "Store":
        return store

    def note(self, call: "ToolCall", outcome: "Outcome", tier: "Tier | None", *, ran: bool) -> None:
        pass


# Not a context variable: frameworks run tools on threads that inherit no context.
current = NO_TAPE = Tape()
