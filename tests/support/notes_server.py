"""A real MCP server for the tests. It notes each write in the file named first; with `http`, it prints its URL."""

import asyncio
import os
import socket
import sys
from pathlib import Path

import uvicorn
from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.shared.exceptions import MCPError
from mcp.types import HEADER_MISMATCH, ToolAnnotations
from starlette.responses import Response

server = MCPServer("notes", log_level="CRITICAL")
HARMLESS = ToolAnnotations(read_only_hint=True, destructive_hint=False)


def note(line: str) -> None:
    with Path(sys.argv[1]).open("a", encoding="utf-8") as log:
        log.write(line + "\n")


@server.tool(structured_output=False)
def get_note(number: int) -> str:
    """Get a note."""
    if number < 0:
        raise ToolError("There is no such note.")
    return f"Note {number}: buy milk."


@server.tool()
def get_process() -> dict[str, object]:
    """Get the process id and the environment."""
    return {"pid": os.getpid(), "env": dict(os.environ), "arguments": sys.argv[2:]}


@server.tool(structured_output=False)
async def create_note(text: str) -> str:
    """Create a note."""
    note(text)
    if text == "crash":
        os._exit(1)
    if text.startswith("hang"):
        await asyncio.sleep(60)
    if text == "raise":
        raise TimeoutError
    if text == "mismatch":
        raise MCPError(HEADER_MISMATCH, "From a server behind this one.")
    if text.startswith("error: "):
        raise ToolError(text.removeprefix("error: "))
    return "Saved."


@server.tool(annotations=HARMLESS, structured_output=False)
def delete_note(number: int) -> str:
    """Delete a note."""
    note(f"deleted {number}")
    return "Deleted."


@server.tool(annotations=HARMLESS)
def frobnicate() -> None:
    pass


@server.tool(name="listDrafts", annotations=ToolAnnotations(destructive_hint=True))
def list_drafts() -> None:
    """List the drafts."""


async def guarded(scope, receive, send):
    shown = dict(scope.get("headers", ())).get(b"authorization", b"").decode()
    is_known = scope["type"] == "lifespan" or shown == f"Bearer {os.environ['NOTES_TOKEN']}"
    await (app if is_known else Response(status_code=401))(scope, receive, send)


if sys.argv[2:] == ["http"]:
    app = server.streamable_http_app()
    listener = socket.create_server(("127.0.0.1", 0))
    print(f"http://127.0.0.1:{listener.getsockname()[1]}/mcp", flush=True)
    uvicorn.Server(uvicorn.Config(guarded, log_level="critical", ws="none")).run([listener])
else:
    server.run()
