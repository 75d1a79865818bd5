"""An MCP server as a provider: its options and its tools."""

import asyncio
import os
import re
import weakref
from collections.abc import Mapping, Sequence
from concurrent.futures import wait
from dataclasses import replace
from functools import partial
from itertools import accumulate
from typing import Any, Self

from claw_core.config.schema import MCP_KEYS, server_name
from claw_core.config.settings import Settings, unset_variable_fault
from claw_core.errors import ClawError
from claw_core.language.tools import only_adds
from claw_core.outcome import Done
from claw_core.providers.base import (
    AccessGrant,
    Consent,
    ConsentOffer,
    ConsentState,
    Listing,
    Provider,
    Reach,
    checked_prefix,
)
from claw_core.providers.mcp import sdk
from claw_core.providers.mcp.address import HttpAddress, StdioAddress, http_address, stdio_address
from claw_core.providers.mcp.content import read_result
from claw_core.providers.mcp.endpoint import McpEndpoint, UnusableEndpoint
from claw_core.providers.mcp.progress import Listener
from claw_core.providers.mcp.user_headers import FindHeaders
from claw_core.providers.mcp.user_options import PerUser, per_user
from claw_core.providers.problem import Problem, VendorError, with_retries
from claw_core.sans_io import Operation
from claw_core.text import squash, words
from claw_core.tool import ToolDefinition


class Mcp(Provider):
    """Gives a `Toolbox` the tools of an MCP server.

    Give either `url` or `command`. With neither, the server of this name in claw.toml is used. The session
    starts on first use, and ends with `close` or at the end of a `with` block.

    Args:
        name: Your name for the server. It is the toolkit of all its tools.
        url: The address of a streamable HTTP or SSE server. It must use https, or http on loopback.
        command: The command that starts a stdio server, as a list of words or as one line.
        token: A bearer token to send to `url`.
        headers: Further headers to send to `url`.
        user_headers: Headers for each user: a table in which "{user_id}" stands for their id, or a function from
            the id to the headers, which may be async.
        oauth: Whether each user connects an account of their own, with OAuth.
        redirect_url: Where the browser returns after OAuth. The default is the console's callback.
        issuer: The only authorization server to use. Unlike one that the server names, it may be private.
        client_id: The id of an OAuth client that you have registered. By default, claw registers one.
        client_secret: That client's secret. It needs `issuer`.
        client_metadata_url: The https address of your client's metadata document, for issuers that take one.
        scopes: The OAuth scopes to ask for. The default is those that the server names.
        list_as: With `oauth` or `user_headers`, the user as whom the tools are listed. The default is the
            toolbox's own `user_id`.
        env: Environment variables for `command`. It inherits only the few that a program needs to start, such
            as PATH, and the settings for proxies and certificates.
        cwd: The folder in which `command` runs. The default is the current one.
        prefix: The start of each tool name that a model sees. The default is "mcp".
        timeout: The seconds that a request may go without an answer or a report of progress. The default is 60.
        total_timeout: The seconds that a call may take, however much progress it reports. The default is 600.
        retries: How often a request is tried again after a transient failure. A write is tried again only if
            it certainly did not run. The default is 2.
        required: Whether a toolbox fails to load if this server cannot be listed. By default it warns, and goes
            on with its other providers.
        on_progress: A function that is given a `ToolProgress` for each report from a call. It may be async.
        settings: The configuration to read. By default it is loaded from the environment and claw.toml.

    Raises:
        ClawError: The options name no server or two, or one of them is not valid.
    """

    vendor = "Mcp"
    is_third_party = True
    api: McpEndpoint
    per_user: PerUser | None

    def __init__(
        self,
        name: str,
        url: str | None = None,
        command: str | Sequence[str | os.PathLike[str]] | None = None,
        *,
        token: str | None = None,
        headers: Mapping[str, str] | None = None,
        user_headers: Mapping[str, str] | FindHeaders | None = None,
        oauth: bool | None = None,
        redirect_url: str | None = None,
        issuer: str | None = None,
        client_id: str | None = None,
        client_secret: str | None = None,
        client_metadata_url: str | None = None,
        scopes: Sequence[str] | None = None,
        list_as: str | None = None,
        env: Mapping[str, str] | None = None,
        cwd: str | os.PathLike[str] | None = None,
        prefix: str | None = None,
        timeout: float | None = None,
        total_timeout: float | None = None,
        retries: int | None = None,
        required: bool | None = None,
        on_progress: Listener | None = None,
        settings: Settings | None = None,
    ) -> None:
        self.name = server_name(name)
        given: dict[str, Any] = {"url": url, "token": token, "headers": headers, "command": command}
        given |= {"env": env, "cwd": cwd, "prefix": prefix, "timeout": timeout, "retries": retries}
        given |= {"total_timeout": total_timeout, "required": required}
        given |= {"user_headers": user_headers, "oauth": oauth, "list_as": list_as, "scopes": scopes}
        given |= {"redirect_url": redirect_url, "issuer": issuer, "client_metadata_url": client_metadata_url}
        given |= {"client_id": client_id, "client_secret": client_secret}
        given = {field: value for field, value in given.items() if value is not None}
        configured = {}
        # An address from code takes nothing from the file, whose token is for another.
        if url is None and command is None:
            fields = (settings or Settings()).mcp_servers().get(self.name, {})
            configured = {field: found for field, found in fields.items() if field not in given}
        options = {field: key.default for field, key in MCP_KEYS.items()}
        options |= {field: found.value for field, found in configured.items() if not found.unset_variable}
        options |= given
        if min(options["timeout"], options["total_timeout"]) <= 0 or options["retries"] < 0:
            raise ClawError(f"{self.label} needs a timeout above 0 seconds, and 0 or more retries.")
        if not (on_progress is None or callable(on_progress)):
            raise ClawError(f"The on_progress of {self.label} must be a function that takes a ToolProgress.")
        is_in_doubt = "required" in configured and configured["required"].unset_variable is not None
        self.is_required = options["required"] or is_in_doubt
        self.prefix = checked_prefix(options["prefix"])
        self.toolkits = (self.name,)
        if fault := unset_variable_fault(self.name, configured):
            self.api, self.per_user, self._closers = UnusableEndpoint(self.name, fault), None, []
            return
        address = self._address(options)
        make_endpoint = partial(
            McpEndpoint,
            self.name,
            timeout=options["timeout"],
            total_timeout=options["total_timeout"],
            retries=options["retries"],
            on_progress=on_progress,
        )
        self.api = make_endpoint(address)
        self.per_user = per_user(self.label, address, options, make_endpoint)
        self._closers = [self.api.close, self.per_user.sessions.close] if self.per_user else [self.api.close]
        for close in self._closers:
            weakref.finalize(self, close).atexit = False  # At exit the background loop sees to it.

    def _address(self, options: dict[str, Any]) -> HttpAddress | StdioAddress:
        if (options["url"] is None) == (options["command"] is None):
            raise ClawError(
                f"{self.label} needs a url or a command, and not both. "
                f"Pass one, or see `claw mcp add --help` for [mcp.{self.name}] in claw.toml."
            )
        if options["url"] is None:
            if options["token"] or options["headers"]:
                raise ClawError(f"{self.label} is a command, which takes env, and no token or headers.")
            return stdio_address(self.label, options["command"], options["env"], options["cwd"])
        if options["env"] or options["cwd"]:
            raise ClawError(f"{self.label} is a url, which takes token and headers, and no env or cwd.")
        return http_address(self.label, options["url"], options["token"], options["headers"])

    @property
    def label(self) -> str:
        return f"MCP server {self.name}"

    def __repr__(self) -> str:
        return f"Mcp({self.name!r}, {self.api.origin!r})"

    def __deepcopy__(self, memo: object) -> Self:
        return self  # A copy should share the one session.

    def close(self) -> None:
        """End the session, and the child process. A later call starts another."""
        wait([closing for close in self._closers for closing in close()], sdk.CLOSING_SECONDS)

    async def aclose(self) -> None:
        """End the session as `close` does, without blocking the event loop."""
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
            raise VendorError(self._with_advice(answer))
        return Listing.read(answer["tools"], partial(define, self.name), "name")

    def tools_version(self) -> int:
        self.api.look_again_if_down()
        return self.api.tools_version

    def could_own(self, name: str) -> bool:
        pieces = re.split(r"[^A-Za-z0-9]+", name)
        starts = {squash(start) for start in accumulate(pieces)}
        return not starts.isdisjoint({squash(self.name), squash(self.prefix + self.name)})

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
        parts = words(own_name(tool))
        return [squash(self.name), *parts], bool(parts)

    def execute(
        self, tool: ToolDefinition, arguments: dict[str, Any], user_id: str, account: str | None
    ) -> Operation[Done | Problem]:
        answer = yield from self.api.send(own_name(tool), arguments, user_id)
        return answer if isinstance(answer, Problem) else read_result(self.label, answer)

    def probe(self) -> Operation[Problem | None]:
        answer = yield from self.api.send(None, {})
        return self._with_advice(answer) if isinstance(answer, Problem) else None

    def _with_advice(self, problem: Problem) -> Problem:
        """Other hosts start OAuth by themselves at a 401, so their users may never have heard of it."""
        if problem.status != 401 or self.per_user:
            return problem
        advice = (
            f"If it has people sign in, set oauth to true and run `claw mcp login {self.name}`. "
            "If it takes a key, check its token or headers."
        )
        return replace(problem, message=f"{problem.message} {advice}")

    # A server acts with its own credentials, so a user has no consent to give and no grant to revoke.

    def access(self, tool: ToolDefinition, user_id: str) -> Operation[tuple[bool, list[str]]]:
        yield from ()
        return True, []

    def list_grants(self, user_id: str, *, patient: bool) -> Operation[list[AccessGrant]]:
        yield from ()
        return []

    def serves(self, grant: AccessGrant, tool: ToolDefinition) -> bool:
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


def own_name(tool: ToolDefinition) -> str:
    return tool.provider_name.partition(".")[2]


def define(server: str, item: dict[str, Any]) -> ToolDefinition:
    if not item["name"].strip():
        raise ValueError("it has no name")
    hints = item.get("annotations") or {}
    description, schema = item.get("description") or "", item.get("inputSchema") or {}
    if not isinstance(description, str) or schema.get("type", "object") != "object":
        raise ValueError("its description is no text, or its arguments are no object")
    # A server's word counts only against it: "read-only" is never taken on trust.
    writes = hints.get("readOnlyHint") is False
    destroys = hints.get("destructiveHint")
    if destroys is None:  # The protocol's default for a tool that writes.
        destroys = writes and not only_adds(words(item["name"]))
    return ToolDefinition(
        provider_name=f"{server}.{item['name']}",
        toolkit=server,
        description=description,
        schema={"type": "object", **schema},
        read_only=False if writes else None,
        destructive=destroys is True and hints.get("readOnlyHint") is not True,
    )
