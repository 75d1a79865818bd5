"""Reading the policy that is to be tried."""

from collections.abc import Iterable
from pathlib import Path

from claw_core.config.files import read_toml
from claw_core.config.schema import SECTIONS
from claw_core.config.settings import Settings
from claw_core.supervision.policy.configured import configured_policy
from claw_core.supervision.policy.rules import Policy, policy_from
from claw_core.text import squash

_CLAW_TOML_KEYS = {squash(key) for key in (*SECTIONS, *SECTIONS[""], "mcp", "profiles")}


def read_policy(paths: Iterable[Path]) -> Policy:
    """The rules, tiers and limits of these files together. Each is a policy file or a claw.toml."""
    policies = list(map(_read, paths))
    return Policy(
        [rule for policy in policies for rule in policy.rules],
        {pattern: tier for policy in policies for pattern, tier in policy.tiers.items()},
        [limit for policy in policies for limit in policy.limits],
    )


def _read(path: Path) -> Policy:
    table = read_toml(path)
    if _CLAW_TOML_KEYS.isdisjoint(map(squash, table)):
        return policy_from(table, str(path))
    return configured_policy(Settings(path))
