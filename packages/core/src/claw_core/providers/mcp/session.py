"""One session with a server, from its start to its end. All of it runs on the background loop."""

import asyncio
import json
from dataclasses import replace
from typing import Any

from mcp import Client, types
from mcp.shared.exceptions import ConnectionClosedError, MCPError, SessionNotFoundError

from claw_core.errors import ClawError
from claw_core.providers.http import MAX_REPLY_BYTES
from claw_core.providers.mcp import sdk
from claw_core.providers.mcp.address import HttpAddress, StdioAddress
from claw_core.providers.mcp.transports import (
    ErrorOutput,
    NotDelivered,
    TooLarge,
    http_streams,
    stdio_streams,
)
from claw_core.providers.problem import Fate, Problem, quote
from claw_core.redaction import without_known_secrets

_SHORTEST_START = 30.0  # A short limit on calls must not cut off a program that is still loading.
_MOST_PAGES = 1_000

_REFUSALS = (types.INVALID_PARAMS, types.METHOD_NOT_FOUND, types.URL_ELICITATION_REQUIRED)


class McpSession:
    def __init__(self, server: str, address: HttpAddress | StdioAddress, timeout: float) -> None:
        self._server, self._address, self._timeout = server, address, timeout
        self._loop = asyncio.get_running_loop()
        self._ready: asyncio.Future[Client | Problem] = self._loop.create_future()
        self._over = asyncio.Event()
        self._task = sdk.hold(self._hold(), self.stop)

    @property
    def is_usable(self) -> bool:
        return self._loop is sdk.loop() and not self._over.is_set()

    def stop(self) -> None:
        self._over.set()
        if not self._ready.done():
            self._task.cancel()

    async def close(self) -> None:
        if self._loop is sdk.loop():
            self.stop()
            await asyncio.wait([self._task])

    async def _hold(self) -> None:
        # The SDK's contexts must be left by the task that entered them.
        errors, limit = ErrorOutput(), max(self._timeout, _SHORTEST_START)
        failure: BaseException = ClawError("the session was closed")
        try:
            async with asyncio.timeout(limit) as starting, self._client(errors) as client:
                starting.reschedule(None)
                self._ready.set_result(client)
                await self._over.wait()
        except Exception as error:
            failure = error
        finally:
            self._over.set()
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

    def _client(self, errors: ErrorOutput) -> Client:
        if isinstance(self._address, HttpAddress):
            streams = http_streams(self._address)
        else:
            streams = stdio_streams(self._address, errors, self._over.set)
        return Client(streams, cache=None, validate_tool_results=False)

    async def request(self, tool: str | None, arguments: dict[str, Any]) -> dict[str, Any] | Problem:
        """Call a tool, once. With no tool, list them all."""
        client = await asyncio.shield(self._ready)
        if isinstance(client, Problem):
            return client
        if self._over.is_set():
            return Problem(f"{self._server} has ended the session.", Fate.NOT_RUN, transient=True)
        try:
            async with asyncio.timeout(self._timeout):
                answer = await (_list(client) if tool is None else self._call(client, tool, arguments))
            if len(json.dumps(answer)) > MAX_REPLY_BYTES:
                raise TooLarge("too large")
            cleaned: dict[str, Any] = _without_secrets(answer)
        except Exception as error:
            if isinstance(error, SessionNotFoundError):
                self.stop()
            return problem_of(self._server, error, self._timeout)
        return cleaned

    async def _call(self, client: Client, tool: str, arguments: dict[str, Any]) -> dict[str, Any]:
        # Not Client.call_tool, which sends a call again for as long as the server asks it to.
        try:
            result = await client.session.call_tool(tool, arguments, allow_input_required=True)
        except MCPError as error:
            # Over stdio there are no headers, so the error came from the tool itself.
            if error.code != types.HEADER_MISMATCH or not isinstance(self._address, HttpAddress):
                raise
            await _list(client)  # It was refused unread. The listing says which arguments go in headers too.
            result = await client.session.call_tool(tool, arguments, allow_input_required=True)
        return _as_data(result)


def _without_secrets(value: Any) -> Any:
    """Text by text, as JSON's escapes would hide a secret that holds a quote or an accent."""
    if isinstance(value, dict):
        return {without_known_secrets(key): _without_secrets(member) for key, member in value.items()}
    if isinstance(value, list):
        return [_without_secrets(member) for member in value]
    return without_known_secrets(value) if isinstance(value, str) else value


def _as_data(model: Any) -> dict[str, Any]:
    return dict(model.model_dump(mode="json", by_alias=True, exclude_none=True, exclude={"meta"}))


async def _list(client: Client) -> dict[str, Any]:
    tools: list[dict[str, Any]] = []
    cursors: list[str | None] = [None]
    while len(cursors) <= _MOST_PAGES:
        page = await client.list_tools(cursor=cursors[-1])
        tools += map(_as_data, page.tools)
        if not page.next_cursor:
            return {"tools": tools}
        if page.next_cursor in cursors:
            break
        cursors.append(page.next_cursor)
    raise ClawError("its listing repeats or never ends")


def problem_of(server: str, error: BaseException, timeout: float) -> Problem:
    """What an error of the SDK says about the fate of a request.

    It keeps words only: the HTTP client's errors carry the request, and so the token.
    """
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error.__cause__, NotDelivered | TooLarge):
        error = error.__cause__

    def no_answer(cause: str, fate: Fate, transient: bool = False, status: int | None = None) -> Problem:
        return Problem(f"No answer from {server}: {quote(cause)}.", fate, transient, status=status)

    match error:
        case NotDelivered(status=status):
            return no_answer(str(error), Fate.NOT_RUN, status in (None, 429), status)
        case SessionNotFoundError():
            return no_answer("it has ended the session", Fate.NOT_RUN, True)
        case TooLarge():
            return no_answer(f"its answer is over the limit of {MAX_REPLY_BYTES >> 20} MiB", Fate.UNKNOWN)
        case TimeoutError():
            return no_answer(f"it timed out after {timeout:g} s", Fate.UNKNOWN, True)
        case ConnectionClosedError():
            return no_answer("the connection closed", Fate.UNKNOWN, True)
        case MCPError():
            # A tool may raise even "invalid params" half way, so no code shows that nothing ran.
            fate = Fate.FAILED if error.code in _REFUSALS else Fate.UNKNOWN
            return Problem(f"{server} answered with error {error.code}. {quote(error.message)}", fate)
        case OSError():
            return no_answer(f"{error.strerror} ({error.filename})", Fate.UNKNOWN)
        case ClawError():
            return no_answer(str(error), Fate.UNKNOWN)
    return no_answer(f"the exchange broke ({type(error).__name__})", Fate.UNKNOWN)
