"""A real MCP server whose tools answer as their arguments say. It notes each call in the file named first.

The second argument is the transport. Over "http", "older-http" and "sse" it prints its URL, and takes a port third.
"""

import asyncio
import base64
import io
import json
import os
import socket
import sys
from pathlib import Path

import anyio
import uvicorn
from mcp import types
from mcp.server.lowlevel import NotificationOptions, Server
from mcp.server.sse import SseServerTransport
from mcp.server.stdio import stdio_server
from mcp.server.subscriptions import InMemorySubscriptionBus, ListenHandler, ToolsListChanged
from mcp.shared.exceptions import MCPError
from starlette.responses import JSONResponse, Response

LOG, TRANSPORT = Path(sys.argv[1]), sys.argv[2]
LINK = "https://calendar.invalid/connect?id=0123456789"
ANYTHING = {"type": "object", "additionalProperties": True}
if os.environ.get("WITH_REGION"):
    ANYTHING["properties"] = {
        "region": {"type": "string", "x-mcp-header": "Region"},
        "result": {"type": "object"},
    }
#: What the SDK would not send, and other servers do.
FLAWS = {
    b"@HALF@": rb"\ud83d",
    b'"type":"object","title":"@EMPTY@"': b"",
    b'"title":"@EMPTY@","type":"object"': b"",
    b'"description":"@NUMBER@"': b'"description":7',
    b'"type":"text","text":"@VIDEO@"': b'"type":"video","seconds":3',
    b'"text":"@VIDEO@","type":"text"': b'"type":"video","seconds":3',
}
names = ["get_result", "create_result", *os.environ.get("MORE_TOOLS", "").split()]
bus = InMemorySubscriptionBus()
forgotten = set()
next_call, has_asked = asyncio.Event(), asyncio.Event()


def with_flaws(data):
    for mark, flaw in FLAWS.items():
        data = data.replace(mark, flaw.ljust(len(mark)))
    return data


def note(call):
    with LOG.open("a", encoding="utf-8") as log:
        log.write(json.dumps(call) + "\n")


async def list_tools(context, params):
    cursor, paging = params and params.cursor, os.environ.get("EMPTY_CURSOR")
    tools = [types.Tool(name=name, input_schema=ANYTHING) for name in names]
    if os.environ.get("FLAWED_TOOLS"):
        tools.append(types.Tool(name="get_time", input_schema={"type": "object", "title": "@EMPTY@"}))
        tools.append(types.Tool(name="get_broken", input_schema=ANYTHING, description="@NUMBER@"))
    if paging == "is refused" and cursor == "":
        raise MCPError(types.INVALID_PARAMS, "Bad cursor.")
    if paging == "goes on":
        return (
            types.ListToolsResult(tools=tools[1:])
            if cursor == ""
            else types.ListToolsResult(tools=tools[:1], next_cursor="")
        )
    return types.ListToolsResult(tools=tools, next_cursor="" if paging else None)


async def call_tool(context, call):
    asked = call.arguments or {}
    answers = {key: answer.action for key, answer in (call.input_responses or {}).items()}
    note({"tool": call.name, "state": call.request_state, "answers": answers})
    for step in range(asked.get("steps", 0)):
        await context.session.report_progress(step, asked["steps"], f"Step {step}.")
        await asyncio.sleep(0.1)
    if asked.get("asks_during_next_call"):
        with anyio.CancelScope(shield=True):  # As a server does that pays no heed to a cancellation.
            await next_call.wait()
            await context.session.elicit_url("Connect the calendar.", LINK, "1")
            has_asked.set()
    if asked.get("is_next_call"):
        next_call.set()
        await has_asked.wait()
    if "tools" in asked:
        names[2:] = asked["tools"]
        if asked.get("announce"):
            await bus.publish(ToolsListChanged())
            await context.session.send_tool_list_changed()
    if asked.get("forget"):
        forgotten.add(context.request.headers["mcp-session-id"].encode())
    if "link_by" in asked and not (answers or LOG.with_suffix(".opened").exists()):
        return await ask_for_link(context, asked)
    if int(call.request_state or 0) < asked.get("rounds", 0):
        return types.InputRequiredResult(request_state=str(int(call.request_state or 0) + 1))
    if asked.get("crash"):
        os._exit(1)
    if "region" in asked and "result" in asked:
        asked["result"]["content"].append({"type": "text", "text": f"In {asked['region']}."})
    if "image_file" in asked:
        image = base64.b64encode(await anyio.Path(asked["image_file"]).read_bytes()).decode()
        return types.CallToolResult(content=[types.ImageContent(data=image, mime_type="image/png")])
    return types.CallToolResult.model_validate(
        asked.get("result", {"content": [{"type": "text", "text": "Done."}]})
    )


async def ask_for_link(context, asked):
    link = {"mode": "url", "url": asked.get("url", LINK), "message": "Connect the calendar."}
    if asked["link_by"] == "error":
        raise MCPError(
            types.URL_ELICITATION_REQUIRED, "Consent.", {"elicitations": [{**link, "elicitationId": "1"}]}
        )
    if asked["link_by"] == "request":
        answer = await context.session.elicit_url(link["message"], link["url"], "1", context.request_id)
        return types.CallToolResult(content=[types.TextContent(text=f"The answer was {answer.action}.")])
    request = types.ElicitRequest(params=types.ElicitRequestURLParams(**link))
    return types.InputRequiredResult(input_requests={"calendar": request}, request_state="7")


server = Server(
    "mirror", on_list_tools=list_tools, on_call_tool=call_tool, on_subscriptions_listen=ListenHandler(bus)
)
options = server.create_initialization_options(NotificationOptions(tools_changed=True))


class FlawedOutput(io.StringIO):
    def write(self, text):
        sys.stdout.buffer.write(with_flaws(text.encode()))
        sys.stdout.buffer.flush()


async def over_stdio():
    async with stdio_server(stdout=anyio.wrap_file(FlawedOutput())) as streams:
        await server.run(*streams, options)


sse = SseServerTransport("/messages")


async def over_sse(scope, receive, send):
    if scope["path"] == "/messages":
        await sse.handle_post_message(scope, receive, send)
    elif scope["method"] != "GET":
        await Response(status_code=405)(scope, receive, send)
    else:
        async with sse.connect_sse(scope, receive, send) as streams:
            await server.run(*streams, options)


async def over_http(scope, receive, send):
    async def send_with_flaws(message):
        await send({**message, "body": with_flaws(message["body"])} if "body" in message else message)

    headers = dict(scope.get("headers", ()))
    is_too_new = TRANSPORT == "older-http" and headers.get(b"mcp-method") == b"server/discover"
    if is_too_new or headers.get(b"mcp-session-id") in forgotten:
        error = {"code": -32000, "message": "Bad Request: no valid session ID"}
        await JSONResponse({"jsonrpc": "2.0", "id": None, "error": error}, 400)(scope, receive, send)
    else:
        await app(scope, receive, send_with_flaws)


if TRANSPORT == "stdio":
    asyncio.run(over_stdio())
else:
    app = over_sse if TRANSPORT == "sse" else server.streamable_http_app()
    listener = socket.create_server(("127.0.0.1", int(sys.argv[3])))
    print(f"http://127.0.0.1:{listener.getsockname()[1]}/mcp", flush=True)
    lifespan = "off" if TRANSPORT == "sse" else "on"
    uvicorn.Server(uvicorn.Config(over_http, log_level="critical", ws="none", lifespan=lifespan)).run(
        [listener]
    )
