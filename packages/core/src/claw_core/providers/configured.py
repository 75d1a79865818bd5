"""The providers that the configuration sets up."""

from collections.abc import Iterable

from claw_core.config.settings import Settings
from claw_core.errors import ClawError
from claw_core.providers.arcade import Arcade
from claw_core.providers.base import Provider
from claw_core.providers.composio import Composio

_KINDS: dict[str, type[Arcade] | type[Composio]] = {"arcade": Arcade, "composio": Composio}


def configured_allow(settings: Settings, providers: Iterable[Provider]) -> list[str] | None:
    """The `allow` of a toolbox whose code gives none."""
    if any(provider.chooses_tools for provider in providers):
        settings.refuse_found_tools()
    allow: list[str] | None = settings.get("allow")
    return allow


def configured_kinds(settings: Settings) -> list[str]:
    """The kinds of provider that a toolbox gets when its code names none."""
    return [*settings.vendors(), "mcp"]


def configured_providers(settings: Settings) -> tuple[Provider, ...]:
    kinds = configured_kinds(settings)
    providers: list[Provider] = [_KINDS[kind](settings=settings) for kind in kinds if kind in _KINDS]
    if "mcp" in kinds and (servers := settings.enabled_mcp_servers()):
        from claw_core.providers.mcp import Mcp  # Most programs have none, and it is slow to import.

        providers += [Mcp(name, settings=settings) for name in servers]
    if providers:
        return tuple(providers)
    raise ClawError(
        "No vendor has a key. Run `claw credentials setup`, or set ARCADE_API_KEY or COMPOSIO_API_KEY."
    )
