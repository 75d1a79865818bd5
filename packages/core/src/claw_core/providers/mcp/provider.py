"""The provider's options, and its part in the path of a call."""

import asyncio
import os
import weakref
from collections.abc import Mapping, Sequence
from concurrent.futures import wait
from functools import partial
from typing import Any, Self

from claw_core.config.schema import MCP_KEYS, server_name
from claw_core.config.settings import Settings
from claw_core.errors import ClawError
from claw_core.outcome import Done
from claw_core.providers.base import (
    Consent,
    ConsentOffer,
    ConsentState,
    Grant,
    Listing,
    Provider,
    Reach,
    checked_prefix,
)
from claw_core.providers.mcp.address import Child, Remote, child, remote
from claw_core.providers.mcp.background import CLOSING_SECONDS
from claw_core.providers.mcp.link import McpEndpoint
from claw_core.providers.mcp.replies import define, read_result
from claw_core.providers.problem import Problem, VendorError, with_retries
from claw_core.sans_io import Operation
from claw_core.text import squash, words
from claw_core.tool import ToolDefinition


class Mcp(Provider):
    """Tools from an MCP server. With neither `url` nor `command`, the one of this name in claw.toml."""

    vendor = "Mcp"
    api: McpEndpoint

    def __init__(
        self,
        name: str,
        url: str | None = None,
        command: str | Sequence[str | os.PathLike[str]] | None = None,
        *,
        token: str | None = None,
        headers: Mapping[str, str] | None = None,
        env: Mapping[str, str] | None = None,
        cwd: str | os.PathLike[str] | None = None,
        prefix: str | None = None,
        timeout: float | None = None,
        retries: int | None = None,
        settings: Settings | None = None,
    ) -> None:
        self.name = server_name(name)
        given: dict[str, Any] = {"url": url, "token": token, "headers": headers, "command": command}
        given |= {"env": env, "cwd": cwd, "prefix": prefix, "timeout": timeout, "retries": retries}
        options = {field: key.default for field, key in MCP_KEYS.items()}
        # An address from code takes nothing from the file, whose token is for another.
        if url is None and command is None:
            configured = (settings or Settings()).mcp_servers().get(self.name, {})
            options |= {field: found.value for field, found in configured.items()}
        options |= {field: value for field, value in given.items() if value is not None}
        if options["timeout"] <= 0 or options["retries"] < 0:
            raise ClawError(f"{self.label} needs a timeout above 0 seconds, and 0 or more retries.")
        self.prefix = checked_prefix(options["prefix"])
        self.toolkits = (self.name,)
        self.api = McpEndpoint(self.label, self._address(options), options["timeout"], options["retries"])
        weakref.finalize(self, self.api.close).atexit = False  # At exit the background loop sees to it.

    def _address(self, options: dict[str, Any]) -> Remote | Child:
        if (options["url"] is None) == (options["command"] is None):
            raise ClawError(
                f"{self.label} needs a url or a command, and not both. "
                f"Pass one, or see `claw mcp add --help` for [mcp.{self.name}] in claw.toml."
            )
        if options["url"] is None:
            if options["token"] or options["headers"]:
                raise ClawError(f"{self.label} is a command, which takes env, and no token or headers.")
            return child(self.label, options["command"], options["env"], options["cwd"])
        if options["env"] or options["cwd"]:
            raise ClawError(f"{self.label} is a url, which takes token and headers, and no env or cwd.")
        return remote(self.label, options["url"], options["token"], options["headers"])

    @property
    def label(self) -> str:
        return f"MCP server {self.name}"

    def __repr__(self) -> str:
        return f"Mcp({self.name!r}, {self.api.origin!r})"

    def __deepcopy__(self, memo: object) -> Self:
        return self  # A copy should share the one session.

    def close(self) -> None:
        """End the session, and the child process. A later call starts another."""
        wait(self.api.close(), CLOSING_SECONDS)

    async def aclose(self) -> None:
        await asyncio.to_thread(self.close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.aclose()

    def list_tools(self, toolkit: str | None) -> Operation[Listing]:
        answer = yield from with_retries(lambda: self.api.send(None, {}), self.api.retries, repeatable=True)
        if isinstance(answer, Problem):
            raise VendorError(answer)
        return Listing.read(answer["tools"], partial(define, self.name), "name")

    def list_toolkits(self) -> Operation[list[str]]:
        yield from ()
        return [self.name]

    def default_toolkits(self) -> Sequence[str]:
        return self.toolkits

    def is_default(self, tool: ToolDefinition) -> bool:
        return True

    def toolkits_for(self, start: str, *, whole: bool) -> Sequence[str]:
        own, asked = squash(self.name), squash(start)
        fits = own == asked if whole else own.startswith(asked) or asked.startswith(own)
        return self.toolkits if fits else ()  # A server that no pattern needs is not started.

    def reach(self, tool: ToolDefinition) -> Reach:
        return Reach.ANY_PATTERN

    def split_name(self, tool: ToolDefinition) -> tuple[list[str], bool]:
        # Servers spell names in every style. The catalog reports two of one server's that come out alike.
        parts = words(_own_name(tool))
        return [squash(self.name), *parts], bool(parts)

    def execute(
        self, tool: ToolDefinition, arguments: dict[str, Any], user_id: str, account: str | None
    ) -> Operation[Done | Problem]:
        answer = yield from self.api.send(_own_name(tool), arguments)
        return answer if isinstance(answer, Problem) else read_result(self.label, answer)

    def probe(self) -> Operation[Problem | None]:
        answer = yield from self.api.send(None, {})
        return answer if isinstance(answer, Problem) else None

    # A server acts with its own credentials, so a user has no consent to give and no grant to revoke.

    def access(self, tool: ToolDefinition, user_id: str) -> Operation[tuple[bool, list[str]]]:
        yield from ()
        return True, []

    def list_grants(self, user_id: str, *, patient: bool) -> Operation[list[Grant]]:
        yield from ()
        return []

    def serves(self, grant: Grant, tool: ToolDefinition) -> bool:
        return False

    def consent_offers(self, tool: ToolDefinition, toolkit: Sequence[ToolDefinition]) -> list[ConsentOffer]:
        return []

    def start_consent(self, offer: ConsentOffer, user_id: str) -> Operation[Consent]:
        raise self._has_no_accounts()

    def consent_state(self, consent_id: str, hold: float) -> Operation[ConsentState]:
        raise self._has_no_accounts()

    def revoke(self, grant_id: str) -> Operation[bool]:
        raise self._has_no_accounts()

    def _has_no_accounts(self) -> ClawError:
        return ClawError(f"{self.label} has no accounts that claw can connect.")


def _own_name(tool: ToolDefinition) -> str:
    return tool.provider_name.partition(".")[2]
