"""The providers that the configuration sets up."""

from claw_core import tape
from claw_core.config.settings import Settings
from claw_core.errors import ClawError
from claw_core.providers.arcade import Arcade
from claw_core.providers.base import Provider
from claw_core.providers.composio import Composio

_KINDS: dict[str, type[Arcade] | type[Composio]] = {"arcade": Arcade, "composio": Composio}


def configured_providers(settings: Settings) -> tuple[Provider, ...]:
    if providers := tuple(
        _KINDS[vendor](settings=settings) for vendor in tape.current.vendors or settings.vendors()
    ):
        return providers
    raise ClawError(
        "No vendor has a key. Run `claw credentials setup`, or set ARCADE_API_KEY or COMPOSIO_API_KEY."
    )
