"""One session with a server, from its start to its end. All of it runs on the background loop."""

import asyncio
import json
from dataclasses import replace
from typing import Any

from mcp import Client, types
from mcp.shared.exceptions import MCPError, SessionNotFoundError

from claw_core.errors import ClawError
from claw_core.providers.http import MAX_REPLY_BYTES
from claw_core.providers.mcp import background, over_http, over_stdio
from claw_core.providers.mcp.address import Child, Remote
from claw_core.providers.mcp.failures import problem_of
from claw_core.providers.problem import Fate, Problem
from claw_core.redaction import without_known_secrets

_SHORTEST_START = 30.0  # A short limit on calls must not cut off a program that is still loading.
_MOST_PAGES = 1_000


class McpSession:
    def __init__(self, server: str, address: Remote | Child, timeout: float) -> None:
        self._server, self._address, self._timeout = server, address, timeout
        self._loop = asyncio.get_running_loop()
        self._ready: asyncio.Future[Client | Problem] = self._loop.create_future()
        self._over = asyncio.Event()
        self._task = background.hold(self._hold(), self.stop)

    @property
    def is_usable(self) -> bool:
        return self._loop is background.loop() and not self._over.is_set()

    def stop(self) -> None:
        self._over.set()
        if not self._ready.done():
            self._task.cancel()

    async def close(self) -> None:
        if self._loop is background.loop():
            self.stop()
            await asyncio.wait([self._task])

    async def _hold(self) -> None:
        # The SDK's contexts must be left by the task that entered them.
        errors, limit = over_stdio.ErrorOutput(), max(self._timeout, _SHORTEST_START)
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
                self._ready.set_result(self._not_started(problem_of(self._server, failure, limit), errors))

    def _not_started(self, problem: Problem, errors: over_stdio.ErrorOutput) -> Problem:
        if isinstance(self._address, Remote):
            return replace(problem, fate=Fate.NOT_RUN)
        said = errors.last_words()
        return Problem(f"{problem.message} It did not start{f': {said}' if said else '.'}", Fate.NOT_RUN)

    def _client(self, errors: over_stdio.ErrorOutput) -> Client:
        if isinstance(self._address, Remote):
            streams = over_http.streams(self._address)
        else:
            streams = over_stdio.streams(self._address, errors, self._over.set)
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
                raise over_http.TooLarge("too large")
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
            if error.code != types.HEADER_MISMATCH or not isinstance(self._address, Remote):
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
