"""The one place where a cassette steps in.

For as long as a cassette runs, the methods that reach outside the process are wrapped: the transport, the
providers' listings and consent polls, the intent model, and the lasting stores. As with vcrpy, the wrappers are put on
the classes. So they also hold for objects that were made before the cassette, and on threads that inherit no context.
"""

import inspect
import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from contextvars import ContextVar
from dataclasses import asdict, dataclass
from functools import partial, wraps
from types import MethodType
from typing import Any, TypeVar, cast
from unittest.mock import patch

import httpx
import vcr.cassette

from claw_core.auth.consent import Consents
from claw_core.catalog import arguments as catalog_arguments
from claw_core.catalog.cache import Freshness
from claw_core.catalog.catalog import Catalog
from claw_core.catalog.loader import CatalogLoader, Fetcher
from claw_core.catalog.modifiers.secrets import Secrets, pattern_for
from claw_core.config.settings import Settings
from claw_core.errors import ClawError
from claw_core.outcome import ConsentLink, Outcome
from claw_core.providers import configured, problem
from claw_core.providers.api import Api
from claw_core.providers.base import ConsentState, Listing, Provider
from claw_core.providers.http import Connections, HttpReply, NoReply, is_loopback
from claw_core.providers.mcp.endpoint import McpEndpoint
from claw_core.providers.mcp.oauth.accounts import OAuthAccounts
from claw_core.providers.mcp.user_provider import McpForUsers, McpWithOAuth
from claw_core.providers.problem import Problem, VendorError
from claw_core.sans_io import Operation, Wait
from claw_core.store import Store
from claw_core.store.remote import RemoteStore
from claw_core.store.sqlite import SqliteStore
from claw_core.supervision.gate.gate import Gate
from claw_core.supervision.intent import model as intent_models
from claw_core.supervision.intent.model import IntentModel, ModelReply
from claw_core.supervision.intent.prompt import IntentQuestion
from claw_core.supervision.notices import SlackWebhook, Webhook, flush_notices
from claw_core.testing.cassettes import first_tool_rules, traffic
from claw_core.testing.cassettes.file import Json
from claw_core.testing.cassettes.recorder import Recorder
from claw_core.testing.sandbox.server import SERVER_NAME
from claw_core.tool import Tier, ToolCall
from claw_core.toolbox import consent_watch

_T = TypeVar("_T")
#: The function that a wrapper has taken the place of.
_Original = Callable[..., _T]

_STORE_METHODS = [
    name for name, member in vars(Store).items() if callable(member) and not name.startswith("_")
]
_ANOTHER_IN_USE = "Another cassette is in use. A process plays one at a time."
_PLACEHOLDER_KEY = "not-used-in-a-replay"

_in_use = threading.Lock()
_is_unrecorded: ContextVar[bool] = ContextVar("claw_unrecorded", default=False)
_reaches_tokens: ContextVar[bool] = ContextVar("claw_reaches_tokens", default=False)
_is_per_user: ContextVar[bool] = ContextVar("claw_per_user", default=False)


def require_no_cassette() -> None:
    if _in_use.locked():
        raise ClawError(_ANOTHER_IN_USE)


def intercept(recorder: Recorder, *, all_http: bool) -> ExitStack:
    """Put the wrappers in place. Closing the stack takes them away again."""
    wrappers = _Wrappers(recorder)
    targets: list[tuple[object, str, Callable[..., Any]]] = [
        (Api, "exchange", wrappers.exchange),
        (McpEndpoint, "send", wrappers.send_to_mcp),
        (McpForUsers, "send", _per_user),
        (McpWithOAuth, "send", wrappers.send_with_token),
        (McpWithOAuth, "list_tools", _with_tokens),
        *((OAuthAccounts, step, partial(wrappers.oauth_step, step)) for step in traffic.OAUTH_STEPS),
        (Consents, "poll", wrappers.poll),
        (Fetcher, "listing", _uncached_listing),
        (CatalogLoader, "catalog", wrappers.on_own_loader),
        (CatalogLoader, "reload", wrappers.on_own_loader),
        (Gate, "on_outcome", wrappers.on_outcome),
        # Nobody else could open a test's approval, and a thread that polls would outlast the cassette.
        (Webhook, "__call__", _left_out),
        (SlackWebhook, "__call__", _left_out),
        (consent_watch, "watch_links", _left_out),
        (Secrets, "add", wrappers.add_secret),
    ]
    for store in (SqliteStore, RemoteStore):
        targets += [(store, name, partial(wrappers.on_memory_store, name)) for name in _STORE_METHODS]
    if not all_http:  # Otherwise the model's own request is recorded.
        targets.append((intent_models, "ask_model", wrappers.ask_intent_model))
    if recorder.is_replaying:
        targets += [
            (Api, "require_key", _any_key),
            (configured, "configured_kinds", wrappers.configured_kinds),
            (problem, "retry_delay", _no_delay),
        ]
    if recorder.has_first_tool_rules:
        targets.append((catalog_arguments, "repaired", _first_repairs))
    with ExitStack() as stack:
        if not _in_use.acquire(blocking=False):
            raise ClawError(_ANOTHER_IN_USE)
        stack.callback(_in_use.release)
        consent_watch.stop_watches()  # An earlier test's would land in this cassette.
        for owner, name, wrapper in targets:
            stack.enter_context(patch.object(owner, name, _wrapped(getattr(owner, name), wrapper)))
        if all_http:
            stack.enter_context(_vcr_cassette(recorder).use(path=""))
        stack.callback(flush_notices)  # While the wrappers are still in place.
        return stack.pop_all()


def _wrapped(original: _Original[Any], wrapper: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(original)
    def call(*arguments: Any, **options: Any) -> Any:
        return wrapper(original, *arguments, **options)

    return call


class _Wrappers:
    """Each method takes the function that it wraps, and then that function's own arguments."""

    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self._connections: dict[httpx.URL, _DirectConnections] = {}
        self._loaders: dict[CatalogLoader, _CassetteLoader] = {}
        self._stores: dict[str, Store] = {}

    def exchange(
        self, original: _Original[Wait], api: Api, _: Connections, sent: httpx.Request, timeout: float
    ) -> Wait:
        recorder, origin = self._recorder, sent.url.join("/")
        with recorder.lock:
            request = traffic.vendor_request(api, sent, recorder.scrubber)
            if recorder.is_replaying:
                return _PlayedExchange(traffic.vendor_reply(recorder.play(request)))
            connections = self._connections.setdefault(origin, _DirectConnections(origin))
        is_kept = not _is_unrecorded.get()

        def keep(reply: HttpReply | NoReply) -> HttpReply | NoReply:
            with recorder.lock:
                if isinstance(reply, HttpReply) and not traffic.is_with_storage(request):
                    is_sandbox = is_loopback(origin) and reply.headers.get("server") == SERVER_NAME
                    recorder.sources.add("claw's sandbox" if is_sandbox else origin.host)
                if is_kept:
                    recorder.keep(request, traffic.vendor_response(request, reply, recorder.scrubber))
            return reply

        return _RecordedExchange(original(api, connections, sent, timeout), keep)

    def send_to_mcp(
        self,
        original: _Original[Operation[Json | Problem]],
        server: McpEndpoint,
        tool: str | None,
        arguments: Json,
        user_id: str | None = None,
    ) -> Operation[Json | Problem]:
        recorder = self._recorder
        request = traffic.mcp_request(server.vendor, tool, arguments)
        if user_id and _is_per_user.get():
            request["user"] = user_id
            with recorder.lock:
                recorder.scrubber.users.learn(user_id)
        if recorder.is_replaying:
            return traffic.mcp_answer(recorder.play(request))
        answer = yield from original(server, tool, arguments, user_id)
        with recorder.lock:
            response = traffic.mcp_response(request, answer, recorder.scrubber)
            recorder.sources.add(server.vendor)
            recorder.scrubber.learn_fields(response.get("json"))
            if not _is_unrecorded.get():
                recorder.keep(request, response)
        return answer

    def send_with_token(
        self,
        original: _Original[Operation[Json | Problem]],
        server: McpWithOAuth,
        tool: str | None,
        arguments: Json,
        user_id: str,
    ) -> Operation[Json | Problem]:
        """Only how the call ended is kept, so that a replay needs no token and no refresh."""

        def send(*_: object) -> Operation[Json | Problem]:
            return _with_tokens(original, server, tool, arguments, user_id)

        return _per_user(self.send_to_mcp, send, server.api, tool, arguments, user_id)

    def oauth_step(
        self, step: str, original: _Original[Operation[Any]], accounts: OAuthAccounts, *arguments: Any
    ) -> Operation[Any]:
        recorder, request = self._recorder, traffic.oauth_request(accounts.server, step, arguments)
        if step not in ("consent_state", "revoke"):  # Those two are given an id.
            with recorder.lock:
                recorder.scrubber.users.learn(arguments[0])
        if recorder.is_replaying:
            result = traffic.oauth_result(step, recorder.play(request))
        else:
            try:
                result = yield from _with_tokens(original, accounts, *arguments)
            except VendorError as error:
                result = error.problem
            with recorder.lock:
                response = traffic.oauth_response(request, result, recorder.scrubber)
                if not _is_unrecorded.get():
                    recorder.keep(request, response)
        if isinstance(result, Problem):
            raise VendorError(result)
        return result

    def poll(
        self,
        original: _Original[Operation[ConsentState]],
        consents: Consents,
        links: Sequence[ConsentLink],
        seconds: float,
    ) -> Operation[ConsentState]:
        ids = [link.consent_id for link in links]
        request = {"to": "the user", "route": "WAIT for consent", "json": {"ids": ids}}
        if self._recorder.is_replaying:
            return cast(ConsentState, self._recorder.play(request)["state"])
        state = yield from _unrecorded(original(consents, links, seconds))
        self._recorder.keep(request, {"state": state})
        return state

    def ask_intent_model(
        self,
        original: _Original[Operation[ModelReply]],
        model: IntentModel,
        question: IntentQuestion,
        seconds: float,
    ) -> Operation[ModelReply]:
        """Matched by the question alone, so that a change to claw's instructions spoils no cassette."""
        request = {
            "to": "the intent model",
            "route": f"ASK about {question['tool']['name']}",
            "json": question,
        }
        if self._recorder.is_replaying:
            return ModelReply(**self._recorder.play(request)["json"])
        reply = yield from original(model, question, seconds)
        self._recorder.keep(
            request, {"state": "failed" if reply.problem else "answered", "json": asdict(reply)}
        )
        return reply

    def on_own_loader(self, original: _Original[_T], loader: CatalogLoader, *arguments: Any) -> _T:
        """A toolbox loads its tools anew in each cassette, so the file has them whatever ran before."""
        with self._recorder.lock:
            if loader not in self._loaders:
                self._loaders[loader] = _CassetteLoader(loader, self._recorder)
        return original(self._loaders[loader], *arguments)

    def on_memory_store(
        self,
        method: str,
        original: _Original[Any],
        store: SqliteStore | RemoteStore,
        *arguments: Any,
        **options: Any,
    ) -> Any:
        """A store in memory stands in for each lasting one, so that a test neither reads nor changes it."""
        if store.location is None or _reaches_tokens.get():
            return original(store, *arguments, **options)
        with self._recorder.lock:
            if store.location not in self._stores:
                self._stores[store.location] = SqliteStore(None)
        return getattr(self._stores[store.location], method)(*arguments, **options)

    def on_outcome(
        self,
        original: _Original[None],
        owner: object,
        call: ToolCall,
        outcome: Outcome,
        tier: Tier | None,
        *,
        ran: bool,
    ) -> None:
        original(owner, call, outcome, tier, ran=ran)
        self._recorder.note(call, outcome, tier, ran=ran)

    def add_secret(self, original: _Original[None], secrets: Secrets, secret: str) -> None:
        original(secrets, secret)
        with self._recorder.lock:
            self._recorder.scrubber.learn_pattern(pattern_for(secret))

    def configured_kinds(self, original: _Original[list[str]], settings: Settings) -> list[str]:
        """A replay has no keys to tell which vendors are in use, so it takes the recorded ones."""
        return self._recorder.provider_kinds or original(settings)


def _uncached_listing(
    original: _Original[Any], fetcher: Fetcher, provider: Provider, toolkit: str | None
) -> Operation[Listing | None]:
    return provider.list_tools(toolkit)


def _any_key(original: _Original[str], api: Api, key: str | None) -> str:
    return original(api, key or _PLACEHOLDER_KEY)


def _first_repairs(original: _Original[Any], *arguments: Any) -> Any:
    return first_tool_rules.repaired(*arguments)


def _left_out(original: _Original[None], *arguments: object) -> None:
    return None


def _no_delay(original: _Original[float | None], failure: Problem, retries_so_far: int) -> float | None:
    return None if original(failure, retries_so_far) is None else 0


def _flagged(flag: ContextVar[bool], operation: Operation[_T]) -> Operation[_T]:
    token = flag.set(True)
    try:
        return (yield from operation)
    finally:
        flag.reset(token)


def _unrecorded(operation: Operation[_T]) -> Operation[_T]:
    """For listings and polls, of which a cassette keeps the result, and not the requests."""
    return (yield from _flagged(_is_unrecorded, operation))


def _with_tokens(original: _Original[Operation[_T]], *arguments: Any) -> Operation[_T]:
    """A recording needs the user's real tokens, and must save those that replace them, or the grant is lost."""
    return (yield from _flagged(_reaches_tokens, _unrecorded(original(*arguments))))


def _per_user(original: _Original[Operation[_T]], *arguments: Any) -> Operation[_T]:
    """For an MCP server that tells its users apart. Any other never learns who calls, so that does not count."""
    return (yield from _flagged(_is_per_user, original(*arguments)))


class _CassetteLoader(CatalogLoader):
    def __init__(self, loader: CatalogLoader, recorder: Recorder) -> None:
        super().__init__(loader.providers, loader.rules, loader.show, loader.modifiers)
        self._recorder = recorder

    def load(self, freshness: Freshness, only: Sequence[Provider] = ()) -> Operation[Catalog]:
        if self._recorder.is_replaying:
            return self._recorder.play_catalog(self)
        loaded = yield from _unrecorded(super().load(freshness, only))
        return self._recorder.keep_catalog(self, loaded)

    def load_cached(self) -> Operation[None]:
        yield from ()


@dataclass(slots=True)
class _PlayedExchange:
    reply: HttpReply | NoReply

    def run(self) -> Any:
        return self.reply

    async def arun(self) -> Any:
        return self.reply


@dataclass(slots=True)
class _RecordedExchange:
    exchange: Wait
    keep: Callable[[HttpReply | NoReply], HttpReply | NoReply]

    def run(self) -> Any:
        return self.keep(self.exchange.run())

    async def arun(self) -> Any:
        return self.keep(await self.exchange.arun())


class _DirectConnections(Connections):
    """Connections that no vcrpy cassette sees. Another's would keep the key in clear."""

    def client(self) -> httpx.Client:
        _restore(client := super().client(), "handle_request")
        return client

    async def async_client(self) -> httpx.AsyncClient:
        _restore(client := await super().async_client(), "handle_async_request")
        return client


def _restore(client: httpx.Client | httpx.AsyncClient, method: str) -> None:
    for transport in filter(None, [client._transport, *client._mounts.values()]):
        setattr(transport, method, MethodType(inspect.unwrap(getattr(type(transport), method)), transport))


def _vcr_cassette(recorder: Recorder) -> Any:
    """The class through which vcrpy hands over HTTP that is not claw's own, such as a model's."""
    scrubber = recorder.scrubber

    class VcrCassette(vcr.cassette.Cassette):  # type: ignore[misc]
        write_protected = False  # The recorder reports a miss.

        def _load(self) -> None: ...

        def _save(self, force: bool = False) -> None: ...

        def can_play_response_for(self, request: Any) -> bool:
            return recorder.is_replaying

        def play_response(self, request: Any) -> Json:
            return traffic.other_reply(recorder.play(traffic.other_request(request, scrubber)))

        def append(self, request: Any, response: Json) -> None:
            recorder.keep(
                traffic.other_request(request, scrubber), traffic.other_response(response, scrubber)
            )

    return VcrCassette
