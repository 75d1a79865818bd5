"""The two things that claw asks of a server: to list its tools, and to call one."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from mcp import Client, types
from mcp.shared.exceptions import MCPError

from claw_core.errors import ClawError
from claw_core.providers.mcp.repair import as_sent

Json = dict[str, Any]

_MOST_PAGES = 1_000
_FIRST_PAUSE = 0.05
_LONGEST_PAUSE = 2.0
#: Of a tool's definition, what claw reads. Icons and the like would only fill a cassette.
_TOOL_FIELDS = ("name", "description", "inputSchema", "annotations")


async def list_tools(client: Client) -> Json:
    """An empty cursor is a cursor. A server that means "no more" by it refuses it, or gives its first page again."""
    tools: list[Any] = []
    cursors: list[str | None] = [None]
    while len(cursors) <= _MOST_PAGES:
        try:
            page = as_sent(await client.list_tools(cursor=cursors[-1]))
        except MCPError as error:
            if cursors[-1] == "" and error.code == types.INVALID_PARAMS:
                return {"tools": tools}
            raise
        found = [_reduced(tool) for tool in page["tools"]]
        if cursors[-1] == "" and found == tools[: len(found)]:
            return {"tools": tools}
        tools += found
        cursor = page.get("nextCursor")
        if cursor is None or cursor == cursors[-1] == "":
            return {"tools": tools}
        if cursor in cursors:
            break
        cursors.append(cursor)
    raise ClawError("its listing repeats or never ends")


def _reduced(tool: Any) -> Any:
    return {key: tool[key] for key in _TOOL_FIELDS if key in tool} if isinstance(tool, dict) else tool


@dataclass(eq=False, slots=True)
class Call:
    """One call of a tool, which may take several requests."""

    tool: str
    arguments: Json
    user_id: str | None
    on_progress: Callable[[float, float | None, str | None], None]
    #: The server's note of where the call stands, and the keys of the links that the user has been shown.
    state: str | None = None
    shown_links: tuple[str, ...] = ()
    #: Whether the server has answered a request of this call with "go on", and so may have done part of it.
    has_begun: bool = False
    #: False if the links came in an older server's error, which expects the call again as it was.
    takes_answers: bool = True
    #: The links that an older server has asked for, in requests of its own, while the call ran.
    asked_links: list[Json] = field(default_factory=list)

    async def send(self, client: Client, *, has_headers: bool, on_life: Callable[[], None]) -> Json:
        """`on_life` is called at each sign that the server is still at work."""
        pause = _FIRST_PAUSE
        while True:
            result = await self._round(client, has_headers, on_life)
            is_unfinished = result.get("resultType") == "input_required" and not result.get("inputRequests")
            if not (is_unfinished and isinstance(result.get("requestState"), str)):
                return self._with_asked_links(result)
            # With the state this is no repeat: the server goes on where it stopped.
            self.state, self.shown_links, self.has_begun = result["requestState"], (), True
            on_life()
            await asyncio.sleep(pause)
            pause = min(2 * pause, _LONGEST_PAUSE)

    async def _round(self, client: Client, has_headers: bool, on_life: Callable[[], None]) -> Json:
        async def note_progress(progress: float, total: float | None, message: str | None) -> None:
            on_life()
            self.on_progress(progress, total, message)

        async def request() -> Json:
            # Not Client.call_tool, which cannot wait for a person between two requests.
            result = await client.session.call_tool(
                self.tool,
                self.arguments,
                progress_callback=note_progress,
                request_state=self.state,
                input_responses={key: types.ElicitResult(action="accept") for key in self.shown_links}
                or None,
            )
            return as_sent(result)

        try:
            return await request()
        except MCPError as error:
            links = error.error.data.get("elicitations") if isinstance(error.error.data, dict) else None
            if error.code == types.URL_ELICITATION_REQUIRED and links and isinstance(links, list):
                self.takes_answers = False
                return _asking_for(links)
            # Without headers, as over stdio, the error came from the tool itself.
            if error.code != types.HEADER_MISMATCH or not has_headers:
                raise
        await list_tools(client)  # It was refused unread. The listing says which arguments go in headers too.
        return await request()

    def _with_asked_links(self, result: Json) -> Json:
        if not self.asked_links:
            return result
        # The tool has run, and may have done its work without the link. So the link is only part of its result.
        notes = [
            {"type": "text", "text": f"The tool asked the user to open {link['url']} ({link['message']})."}
            for link in self.asked_links
        ]
        content = result.get("content")
        return {**result, "content": [*(content if isinstance(content, list) else []), *notes]}


def _asking_for(links: list[Any]) -> Json:
    """The links of an older server's error, in the form that the protocol has had since 2026."""
    requests = {
        str(number): {"method": "elicitation/create", "params": {**link, "mode": "url"}}
        for number, link in enumerate(links)
        if isinstance(link, dict)
    }
    return {"resultType": "input_required", "inputRequests": requests}
