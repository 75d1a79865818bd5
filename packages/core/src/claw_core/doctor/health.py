"""Whether each vendor and MCP server can be reached, and takes its key."""

from claw_core import sans_io
from claw_core.config.settings import Settings
from claw_core.doctor.check import Check
from claw_core.errors import ClawError
from claw_core.providers.base import Provider
from claw_core.providers.configured import configured_providers
from claw_core.providers.mcp import Mcp


def health(settings: Settings) -> list[Check]:
    return [
        _server(provider) if isinstance(provider, Mcp) else _vendor(provider)
        for provider in configured_providers(settings)
    ]


def _server(server: Mcp) -> Check:
    try:
        with server:
            problem = sans_io.run(server.probe())
    except ClawError as error:  # The MCP SDK is missing, which says nothing of the other providers.
        return Check(server.label, "error", str(error))
    if problem:
        return Check(server.label, "error", f"{problem.message} Check [mcp.{server.name}] in claw.toml.")
    return Check(server.label, "ok", f"{server.api.origin} lists its tools.")


def _vendor(provider: Provider) -> Check:
    problem = sans_io.run(provider.probe())
    if problem is None:
        return Check(provider.vendor, "ok", f"{provider.api.origin} answers, and takes the key.")
    if problem.status in (401, 403):
        fix = "Run `claw credentials setup`."
    else:
        fix = f"Check the network, and the address {provider.api.origin}."
    return Check(provider.vendor, "error", f"{problem.message} {fix}")
