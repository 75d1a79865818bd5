"""One session with a server, from its start to its end. All of it runs on the background loop."""

import asyncio
import json
import math
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import replace
from importlib.metadata import version
from typing import Any

import anyio
from mcp import Client, types
from mcp.client.subscriptions import listen
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from claw_core.errors import ClawError
from claw_core.providers.http import MAX_REPLY_BYTES
from claw_core.providers.mcp import sdk
from claw_core.providers.mcp.address import HttpAddress, StdioAddress
from claw_core.providers.mcp.failures import SESSION_ENDED, problem_of, session_ended
from claw_core.providers.mcp.over_http import HttpConnection, TooLarge
from claw_core.providers.mcp.over_stdio import ErrorOutput, stdio_streams
from claw_core.providers.mcp.repair import carry_past_validation
from claw_core.providers.mcp.requests import Call, list_tools
from claw_core.providers.problem import Fate, Problem
from claw_core.redaction import without_known_secrets

_SHORTEST_START = 30.0  # A short limit on calls must not cut off a program that is still loading.
_SUBSCRIBING_SECONDS = 2.0
_CLIENT_INFO = types.Implementation(name="claw", version=version("claw-core"))


class McpSession:
    """`on_tools_changed` is called whenever the server's tools may no longer be those that it last listed."""

    def __init__(
        self,
        server: str,
        address: HttpAddress | StdioAddress,
        timeout: float,
        total_timeout: float,
        on_tools_changed: Callable[[], None],
    ) -> None:
        self._server, self._address = server, address
        self._timeout, self._total_timeout = timeout, total_timeout
        self._on_tools_changed = on_tools_changed
        self._loop = asyncio.get_running_loop()
        self._ready: asyncio.Future[Client | Problem] = self._loop.create_future()
        self._over = asyncio.Event()
        # Not Task.cancel, which would also break off the SDK's ending of a child, and leave that running.
        self._cancel_scope = anyio.CancelScope()
        self._is_forgotten = False
        #: The requests under way. None stands for a listing.
        self._requests: list[Call | None] = []
        #: The users of calls that ended with no answer. The server may still be at work on those.
        self._unanswered_users: set[str | None] = set()
        self._subscription: asyncio.Task[None] | None = None
        self._has_lost_subscription = False
        #: The request that shows whether a child still reads its input after a timeout, and when it was sent.
        self._probe: asyncio.Task[None] | None = None
        self._probed_at = 0.0
        self._task = sdk.hold(self._hold(), self.stop)

    @property
    def is_usable(self) -> bool:
        return self._loop is sdk.loop() and not (self._over.is_set() or self._is_forgotten)

    @property
    def has_started(self) -> bool:
        return self._ready.done() and not isinstance(self._ready.result(), Problem)

    def stop(self) -> None:
        self._over.set()
        if not self._ready.done():
            self._cancel_scope.cancel()

    async def close(self) -> None:
        if self._loop is sdk.loop():
            self.stop()
            await asyncio.wait([self._task])

    async def _hold(self) -> None:
        # The SDK's contexts must be left by the task that entered them.
        errors, limit = ErrorOutput(), max(self._timeout, _SHORTEST_START)
        failure: BaseException = ClawError("the session was closed")
        try:
            with self._cancel_scope, anyio.fail_after(limit) as starting:
                async with self._connected(errors) as client:
                    starting.deadline = math.inf
                    await self._subscribe(client)
                    self._ready.set_result(client)
                    await self._over.wait()
        except Exception as error:
            failure = error
        finally:
            self._over.set()
            for task in filter(None, (self._subscription, self._probe)):
                task.cancel()
            if not self._ready.done():
                try:
                    await errors.wait_for_end()
                finally:
                    problem = problem_of(self._server, failure, limit)
                    self._ready.set_result(self._not_started(problem, errors))

    def _not_started(self, problem: Problem, errors: ErrorOutput) -> Problem:
        if isinstance(self._address, HttpAddress):
            return replace(problem, fate=Fate.NOT_RUN)
        stderr = errors.last_lines()
        ending = f": {stderr}" if stderr else "."
        return Problem(f"{problem.message} It did not start{ending}", Fate.NOT_RUN)

    @asynccontextmanager
    async def _connected(self, errors: ErrorOutput) -> AsyncIterator[Client]:
        async with AsyncExitStack() as stack:
            if isinstance(self._address, StdioAddress):
                streams = stdio_streams(self._address, errors, self._over.set)
                client = await stack.enter_async_context(self._client(streams, "auto"))
            else:
                client = await self._connect_by_url(stack, HttpConnection(self._address))
            yield client

    async def _connect_by_url(self, stack: AsyncExitStack, connection: HttpConnection) -> Client:
        try:
            return await stack.enter_async_context(self._client(connection.streamable(), "auto"))
        except Exception:
            if connection.may_need_sse:
                try:
                    return await stack.enter_async_context(
                        self._client(connection.sse(self._over.set), "legacy")
                    )
                except Exception as error:
                    # Unless this is a refusal, the first error says more of an address that is simply wrong.
                    if problem_of(self._server, error, self._timeout).status in (401, 403):
                        raise
            raise

    def _client(self, streams: Any, mode: str) -> Client:
        return Client(
            streams,
            mode=mode,
            client_info=_CLIENT_INFO,
            cache=None,
            validate_tool_results=False,
            middleware=[carry_past_validation],
            message_handler=self._on_message,
            elicitation_callback=self._on_link,
            elicitation_capabilities=types.ElicitationCapability(url=types.UrlElicitationCapability()),
        )

    async def _on_message(self, message: object) -> None:
        if isinstance(message, types.ToolListChangedNotification):
            self._on_tools_changed()

    async def _on_link(self, context: Any, params: Any) -> types.ElicitResult:
        """An older server asks in mid-call, and does not say for which call. One user must not get another's link."""
        call = self._requests[0] if len(self._requests) == 1 else None
        if call and self._unanswered_users <= {call.user_id}:
            call.asked_links.append({"url": params.url, "message": params.message})
        return types.ElicitResult(action="cancel")

    async def _subscribe(self, client: Client) -> None:
        """Since 2026 a server announces changes only to a client that has asked."""
        offered = client.session.server_capabilities
        announces = offered and offered.tools and offered.tools.list_changed
        if announces and client.session.protocol_version in MODERN_PROTOCOL_VERSIONS:
            answered = asyncio.Event()
            self._subscription = asyncio.create_task(self._listen(client, answered))
            with anyio.move_on_after(_SUBSCRIBING_SECONDS):
                await answered.wait()

    async def _listen(self, client: Client, answered: asyncio.Event) -> None:
        with suppress(Exception):  # A tool that is not known is looked for even without announcements.
            async with listen(client.session, tools_list_changed=True) as changes:
                answered.set()
                try:
                    async for _ in changes:
                        self._on_tools_changed()
                finally:
                    self._has_lost_subscription = True
        answered.set()

    async def request(self, call: Call | None) -> dict[str, Any] | Problem:
        """Call a tool, once. With no call, list them all."""
        client = await asyncio.shield(self._ready)
        if isinstance(client, Problem):
            return client
        await self._give_up_if_stuck()
        if not self.is_usable:
            return session_ended(self._server)
        self._requests.append(call)
        answer = None
        try:
            answer = await self._answer(client, call)
            if isinstance(answer, Problem) and answer.code == SESSION_ENDED:
                self._is_forgotten = True
        finally:
            self._requests.remove(call)
            if call and (answer is None or (isinstance(answer, Problem) and answer.fate is Fate.UNKNOWN)):
                self._unanswered_users.add(call.user_id)
            # Not before: the other requests would lose the answers that say whether they ran.
            if self._is_forgotten and not self._requests:
                self.stop()
        if self._has_lost_subscription and not isinstance(answer, Problem):  # The server is back.
            self._has_lost_subscription = False
            self._subscription = asyncio.create_task(self._listen(client, asyncio.Event()))
            self._on_tools_changed()
        return answer

    def _start_probe(self, client: Client) -> None:
        async def probe() -> None:
            with suppress(Exception):  # An error is an answer too.
                await client.list_tools()  # Not every version of the protocol has ping.

        if self._probe is None or self._probe.done():
            self._probe, self._probed_at = asyncio.create_task(probe()), self._loop.time()

    async def _give_up_if_stuck(self) -> None:
        """Only when another request needs the child. Until then, one that is merely busy may finish its work."""
        if (probe := self._probe) is None or probe.done():
            return
        await asyncio.wait([probe], timeout=max(self._probed_at + self._timeout - self._loop.time(), 0))
        if not probe.done():
            self._is_forgotten = True
            if not self._requests:
                await self.close()  # Its successor may need the same port or file.

    async def _answer(self, client: Client, call: Call | None) -> dict[str, Any] | Problem:
        total, silence = asyncio.timeout(self._total_timeout), asyncio.timeout(self._timeout)

        def on_life() -> None:
            with suppress(RuntimeError):  # A report may come after the call has ended.
                silence.reschedule(self._loop.time() + self._timeout)

        has_headers = isinstance(self._address, HttpAddress)
        try:
            async with total, silence:
                if call is None:
                    answer = await list_tools(client)
                else:
                    answer = await call.send(client, has_headers=has_headers, on_life=on_life)
            if len(json.dumps(answer)) > MAX_REPLY_BYTES:
                raise TooLarge("too large")
            cleaned: dict[str, Any] = _without_secrets(answer)
        except Exception as error:
            if isinstance(self._address, StdioAddress) and (silence.expired() or total.expired()):
                self._start_probe(client)
            if total.expired() and not silence.expired():
                limit = f"{self._total_timeout:g} s, which is its total_timeout"
                return Problem(f"{self._server} was still at work after {limit}.", Fate.UNKNOWN)
            return problem_of(self._server, error, self._timeout)
        return cleaned


def _without_secrets(value: Any) -> Any:
    """Text by text, as JSON's escapes would hide a secret that holds a quote or an accent."""
    if isinstance(value, dict):
        return {without_known_secrets(key): _without_secrets(member) for key, member in value.items()}
    if isinstance(value, list):
        return [_without_secrets(member) for member in value]
    return without_known_secrets(value) if isinstance(value, str) else value
