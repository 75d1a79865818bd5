"""Whether each vendor can be reached, and takes its key."""

from claw_core import steps
from claw_core.config.settings import Settings
from claw_core.doctor.check import Check
from claw_core.providers.configured import configured_providers


def health(settings: Settings) -> list[Check]:
    checks = []
    for provider in configured_providers(settings):
        problem = steps.run(provider.probe())
        if problem is None:
            checks.append(Check(provider.vendor, "ok", f"{provider.api.origin} answers, and takes the key."))
        else:
            fix = (
                "Run `claw credentials setup`."
                if problem.status in (401, 403)
                else f"Check the network, and the address {provider.api.origin}."
            )
            checks.append(Check(provider.vendor, "error", f"{problem.message} {fix}"))
    return checks
