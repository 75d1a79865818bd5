"""The policy that claw.toml sets."""

from claw_core.config.settings import Settings
from claw_core.supervision.policy.rules import Policy, policy_from


def configured_policy(settings: Settings) -> Policy:
    def part(name: str) -> Policy:
        found = settings.find(f"supervision.{name}")
        return policy_from({name: found.value}, found.source)

    return Policy(part("rules").rules, part("tiers").tiers, part("limits").limits)
