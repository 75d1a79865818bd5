"""Handing a file to Composio's storage."""

import hashlib
import mimetypes

import httpx

from claw_core.providers.api import Api
from claw_core.providers.http import Connections, HttpReply, NoReply, is_private_channel
from claw_core.providers.problem import Fate, Problem, VendorError
from claw_core.sans_io import Operation
from claw_core.tool import ToolDefinition


def upload(api: Api, tool: ToolDefinition, name: str, content: bytes) -> Operation[dict[str, str]]:
    mimetype = mimetypes.guess_type(name)[0] or "application/octet-stream"
    request = {
        "toolkit_slug": tool.toolkit,
        "tool_slug": tool.provider_name,
        "filename": name,
        "mimetype": mimetype,
        "md5": hashlib.md5(content, usedforsecurity=False).hexdigest(),
    }
    slot = yield from api.fetch("POST", "/files/upload/request", body=request)
    try:
        url, key = httpx.URL(slot["new_presigned_url"]), slot["key"]
    except (KeyError, TypeError, httpx.InvalidURL):
        raise VendorError(api.unreadable()) from None
    if not is_private_channel(url):
        raise _refused("the address that Composio gave is not https")
    headers = {"content-type": mimetype}  # Storage is another host, so the API key stays behind.
    if "azure" in str(slot.get("metadata")):
        headers["x-ms-blob-type"] = "BlockBlob"
    put = httpx.Request("PUT", url, headers=headers, content=content)
    reply: HttpReply | NoReply = yield api.exchange(Connections(url), put, api.timeout)
    if isinstance(reply, NoReply):
        raise _refused(reply.cause)
    if not 200 <= reply.status < 300:
        raise _refused(f"it answered HTTP {reply.status}")
    return {"name": name, "mimetype": mimetype, "s3key": key}


def _refused(cause: str) -> VendorError:
    return VendorError(Problem(f"The file did not reach Composio's storage: {cause}.", Fate.NOT_RUN))
