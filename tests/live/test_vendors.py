"""The real boundary. It runs only under `nox -s live`, and only with real keys."""

import pytest

from claw_core import Arcade, Composio, Done, Supervisor, Tier, Toolbox
from claw_core.config.settings import Settings

# Tools that need no consent and change nothing.
READS = {
    "arcade": (Arcade, "Math.Add", {"a": "1", "b": "2"}),
    "composio": (Composio, "HACKERNEWS_GET_USER", {"username": "pg"}),
}


@pytest.mark.parametrize("vendor", READS)
def test_tools_are_listed_and_one_is_called(vendor):
    settings = Settings()
    if vendor not in settings.vendors():
        pytest.skip(f"no key for {vendor}")
    kind, name, arguments = READS[vendor]
    toolbox = Toolbox(
        kind(cache_seconds=0),
        allow=[name],
        user_id=settings.user_of(vendor).value or "claw-live-check",
        supervisor=Supervisor(store="memory", tiers={name: Tier.READ_ONLY}),
    )

    [spec] = toolbox.tools()
    outcome = toolbox.call(name, arguments)

    assert set(arguments) <= set(spec.parameters["properties"])
    assert isinstance(outcome, Done), outcome
