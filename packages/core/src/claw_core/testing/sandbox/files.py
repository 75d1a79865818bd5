"""The files that results link to, as Composio's storage would hold them."""

import mimetypes

from claw_core.testing.sandbox.composio import STORAGE_PATH
from claw_core.testing.sandbox.routing import SandboxReply, SandboxRequest, new_id


class HostedFiles:
    def __init__(self) -> None:
        self._replies: dict[str, SandboxReply] = {}

    def add(self, origin: str, name: str, content: bytes) -> dict[str, str]:
        path = STORAGE_PATH + new_id("download")
        mimetype = mimetypes.guess_type(name)[0] or "application/octet-stream"
        self._replies[path] = SandboxReply(200, content, {"content-type": mimetype})
        return {"name": name, "mimetype": mimetype, "s3url": origin + path}

    def answer(self, request: SandboxRequest) -> SandboxReply | None:
        return self._replies.get(request.path) if request.method == "GET" else None
