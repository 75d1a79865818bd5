"""What a cassette does at each point where it steps in: record, or replay."""

import threading
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, NoReturn, TypeVar, cast

import httpx

from claw_core.catalog.catalog import Catalog
from claw_core.catalog.entry import Entry
from claw_core.catalog.filter import Filter
from claw_core.outcome import Outcome, outcome_as_data
from claw_core.providers.base import ConsentState, Provider
from claw_core.providers.http import Exchange, NoReply, Reply, is_loopback
from claw_core.providers.problem import Problem
from claw_core.recording import Tape
from claw_core.sans_io import Operation, Wait
from claw_core.store import Store, open_store
from claw_core.supervision.risk import assess
from claw_core.testing.cassettes import CassetteError, mcp_traffic, vendor_traffic
from claw_core.testing.cassettes.bodies import Json
from claw_core.testing.cassettes.calls import Call
from claw_core.testing.cassettes.catalogs import Catalogs, entries_of, toolbox_of
from claw_core.testing.cassettes.file import Contents
from claw_core.testing.cassettes.playback import Ignoring, Playback, canonical
from claw_core.testing.cassettes.scrubbing import Scrubber, as_text, each_text
from claw_core.testing.cassettes.unintercepted import Unintercepted
from claw_core.testing.sandbox.connection import SERVER_NAME
from claw_core.tool import Tier, ToolCall, ToolSpec

_T = TypeVar("_T")

_is_off_record: ContextVar[bool] = ContextVar("claw_off_record", default=False)


def _off_record(flow: Operation[_T]) -> Operation[_T]:
    """For listings and polls, of which a cassette keeps the result, and not the requests."""
    token = _is_off_record.set(True)
    try:
        return (yield from flow)
    finally:
        _is_off_record.reset(token)


class Deck(Tape):
    uses_cache = False

    def __init__(
        self,
        recorded: Contents | None,
        scrubber: Scrubber,
        ignoring: Ignoring,
        calls: list[Call],
        offered: list[tuple[ToolCall, set[str]]],
    ) -> None:
        self.is_replaying = recorded is not None
        self.scrubber = scrubber
        self.misses: list[str] = []
        self.playback = Playback(recorded.interactions if recorded else (), ignoring)
        self._ignoring = ignoring
        self._calls, self._offered = calls, offered
        self._catalogs = Catalogs(recorded.catalogs if recorded else [])
        self._interactions: list[tuple[Json, Json]] = []
        self._sources: set[str] = set()
        self._stores: dict[str, Store] = {}
        self._connections: dict[httpx.URL, Unintercepted] = {}
        self._lock = threading.RLock()
        if recorded:
            self.spare_key = "not-used-in-a-replay"
            self.vendors = list(
                dict.fromkeys(v.lower() for c in recorded.catalogs for v in c["toolbox"]["vendors"])
            )

    def play(self, request: Json) -> Json:
        with self._lock:
            self.scrubber.users.recognize(as_text(request))
            self.scrubber.learn_fields(request.get("json"))
            response = self.playback.play(self.scrubber.clean_message(request))
            if response is None:
                each_text(request, self.scrubber.users.search)
                request = self.scrubber.clean_message(request)
                response = self.playback.play(request)
            if response is None:
                self._miss(self.playback.explain_miss(request))
            return cast(Json, each_text(response, self.scrubber.users.restore))

    def keep(self, request: Json, response: Json) -> None:
        # As it is: only at the end are all the secrets and users known.
        with self._lock:
            self.scrubber.learn_fields(request.get("json"))
            self._interactions.append((request, response))

    def _miss(self, explanation: str) -> NoReturn:
        self.misses.append(explanation)  # An agent may swallow the error.
        raise CassetteError(f"The cassette has no recording of this. {explanation}")

    def contents(self) -> Contents:
        clean, interactions = self.scrubber.clean_message, []
        self.scrubber.number_stand_ins(lambda request: canonical(self._ignoring(clean(request))))
        for request, response in self._interactions:
            # The few fields that are kept of an account have names such as "secrets", and hold none.
            response = clean(response, by_field=not vendor_traffic.is_about_accounts(request, response))
            interactions.append({"request": self._ignoring(clean(request)), "response": response})
        # Parallel calls end in any order. Equal requests keep theirs.
        interactions.sort(key=lambda interaction: canonical(interaction["request"]))
        catalogs = sorted(self._catalogs.recorded, key=lambda catalog: canonical(catalog["toolbox"]))
        return Contents(sorted(self._sources), interactions, self.scrubber.clean(catalogs, is_schema=True))

    def exchange(self, vendor: str, path: str, exchange: Exchange) -> Wait:
        with self._lock:
            request = vendor_traffic.request_of(vendor, path, exchange.request, self.scrubber)
            if self.is_replaying:
                return _Played(vendor_traffic.reply_of(self.play(request)))
            origin = exchange.request.url.join("/")
            exchange.connections = self._connections.setdefault(origin, Unintercepted(origin))
        is_kept = not _is_off_record.get()

        def take(reply: Reply | NoReply) -> Reply | NoReply:
            with self._lock:
                if isinstance(reply, Reply) and exchange.request.method != "PUT":
                    is_sandbox = is_loopback(origin) and reply.headers.get("server") == SERVER_NAME
                    self._sources.add("claw's sandbox" if is_sandbox else origin.host)
                if is_kept:
                    self.keep(request, vendor_traffic.response_of(request, reply, self.scrubber))
            return reply

        return _Recorded(exchange, take)

    def mcp(
        self, server: str, tool: str | None, arguments: Json, sending: Operation[Json | Problem]
    ) -> Operation[Json | Problem]:
        request = mcp_traffic.request_of(server, tool, arguments)
        if self.is_replaying:
            return mcp_traffic.answer_of(self.play(request))
        answer = yield from sending
        response = mcp_traffic.response_of(answer)
        with self._lock:
            self._sources.add(server)
            self.scrubber.learn_fields(response.get("json"))
            if not _is_off_record.get():
                self.keep(request, response)
        return answer

    def pause(self, seconds: float) -> float:
        return 0 if self.is_replaying else seconds

    def wait_for_consent(
        self, ids: Sequence[str], polling: Operation[ConsentState]
    ) -> Operation[ConsentState]:
        request = {"to": "the user", "route": "WAIT for consent", "json": {"ids": list(ids)}}
        if self.is_replaying:
            return cast(ConsentState, self.play(request)["state"])
        state = yield from _off_record(polling)
        self.keep(request, {"state": state})
        return state

    def catalog(
        self,
        providers: Sequence[Provider],
        rules: Filter,
        show: Callable[[Entry], ToolSpec],
        loading: Operation[Catalog],
    ) -> Operation[Catalog]:
        toolbox = toolbox_of(providers, rules)
        if self.is_replaying:
            tools = self._recorded_tools(toolbox)
        else:
            loaded = yield from _off_record(loading)
            with self._lock:
                tools = self._catalogs.keep(toolbox, providers, loaded)
        # From the allowed tools alone in both cases, so that a refusal reads the same in both.
        catalog = Catalog(providers, entries_of(providers, tools), rules, show)
        self._offered += [
            (ToolCall(name=spec.name, provider_name=spec.provider_name), set(spec.parameters["properties"]))
            for spec in catalog.specs
        ]
        return catalog

    def _recorded_tools(self, toolbox: Json) -> list[list[Json]]:
        with self._lock:
            tools = self._catalogs.play(self.scrubber.clean(toolbox, is_schema=True))
        if tools is None:
            recorded = " or ".join(dict.fromkeys(canonical(c["toolbox"]) for c in self._catalogs.recorded))
            self._miss(f"The toolbox is {canonical(toolbox)}, and was recorded as {recorded or 'none'}.")
        return tools

    def store(self, location: str, store: Store) -> Store:
        with self._lock:
            if location not in self._stores:
                self._stores[location] = open_store("memory")
            return self._stores[location]

    def note(self, call: ToolCall, outcome: Outcome, tier: Tier | None, *, ran: bool) -> None:
        kind = outcome_as_data(outcome)["outcome"]
        ran = ran and kind in ("done", "failed", "unconfirmed")
        tier = tier or assess(call).tier
        with self._lock:
            if call.user_id:
                self.scrubber.users.learn(call.user_id)
            self._calls.append(
                Call(call.name, call.provider_name, dict(call.arguments), call.user_id, tier, kind, ran)
            )


@dataclass(slots=True)
class _Played:
    reply: Reply | NoReply

    def run(self) -> Any:
        return self.reply

    async def arun(self) -> Any:
        return self.reply


@dataclass(slots=True)
class _Recorded:
    exchange: Exchange
    take: Callable[[Reply | NoReply], Reply | NoReply]

    def run(self) -> Any:
        return self.take(self.exchange.run())

    async def arun(self) -> Any:
        return self.take(await self.exchange.arun())
