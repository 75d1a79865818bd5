"""The way to one server: a session that is opened on first use, reused, and replaced when it ends."""

from concurrent.futures import Future
from typing import TYPE_CHECKING, Any

from claw_core.providers.endpoint import Endpoint
from claw_core.providers.mcp import background
from claw_core.providers.mcp.address import Child, Remote
from claw_core.providers.mcp.sdk import require_sdk
from claw_core.providers.problem import Problem
from claw_core.sans_io import Invoke, Operation

if TYPE_CHECKING:
    from claw_core.providers.mcp.session import McpSession


class McpEndpoint(Endpoint):
    def __init__(self, server: str, address: Remote | Child, timeout: float, retries: int) -> None:
        self.vendor, self.origin, self.identity = server, address.origin, address.identity
        self.retries = retries
        self._address, self._timeout = address, timeout
        self._session: McpSession | None = None

    def send(self, tool: str | None, arguments: dict[str, Any]) -> Operation[dict[str, Any] | Problem]:
        """Call a tool, once. With no tool, list them all."""
        if self._session is None:
            yield Invoke(require_sdk)  # The import takes long enough to stall a loop.
        answer: dict[str, Any] | Problem = yield background.InBackground(lambda: self._ask(tool, arguments))
        return answer

    async def _ask(self, tool: str | None, arguments: dict[str, Any]) -> dict[str, Any] | Problem:
        from claw_core.providers.mcp.session import McpSession

        if not (self._session and self._session.is_usable):
            self._session = McpSession(self.vendor, self._address, self._timeout)
        return await self._session.request(tool, arguments)

    def close(self) -> list[Future[None]]:
        """Start to end the session. Gives what to wait for."""
        return [background.submit(self._session.close())] if self._session else []
