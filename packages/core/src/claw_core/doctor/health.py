"""Whether each vendor and MCP server can be reached, and takes its key."""

from claw_core import steps
from claw_core.config.settings import Settings
from claw_core.doctor.check import Check
from claw_core.errors import ClawError
from claw_core.providers.configured import configured_providers
from claw_core.providers.mcp import Mcp


def health(settings: Settings) -> list[Check]:
    checks = []
    for provider in configured_providers(settings):
        try:
            problem = steps.run(provider.probe())
        except ClawError as error:  # The MCP SDK is missing, which says nothing of the other providers.
            checks.append(Check(provider.label, "error", str(error)))
            continue
        if isinstance(provider, Mcp):
            provider.close()
            fix = f"Check [mcp.{provider.name}] in claw.toml."
            detail = f"{problem.message} {fix}" if problem else f"{provider.api.origin} lists its tools."
            checks.append(Check(provider.label, "error" if problem else "ok", detail))
        elif problem is None:
            checks.append(Check(provider.vendor, "ok", f"{provider.api.origin} answers, and takes the key."))
        else:
            fix = (
                "Run `claw credentials setup`."
                if problem.status in (401, 403)
                else f"Check the network, and the address {provider.api.origin}."
            )
            checks.append(Check(provider.vendor, "error", f"{problem.message} {fix}"))
    return checks
