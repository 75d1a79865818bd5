"""Tying the MCP servers that tell users apart to a toolbox's store and user."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from claw_core.catalog.catalog import Catalog
from claw_core.config.settings import Settings
from claw_core.errors import ClawError
from claw_core.providers.base import Provider
from claw_core.providers.kinds import is_mcp, is_mcp_with_oauth
from claw_core.supervision.supervisor import Supervisor, notifier_of

if TYPE_CHECKING:
    from claw_core.providers.mcp.user_provider import McpWithOAuth


def bound(
    provider: Provider,
    fixed_user: Callable[[Provider], str | None],
    supervisor: Callable[[], Supervisor],
    settings: Settings,
) -> Provider:
    """The provider that a toolbox holds for the one that it was given. Most are the same."""
    if not (is_mcp(provider) and provider.per_user):
        return provider
    from claw_core.providers.mcp.oauth.options import with_console
    from claw_core.providers.mcp.user_provider import McpForUsers, McpWithOAuth

    server = provider.server if isinstance(provider, McpForUsers) else provider
    if provider.per_user.oauth is None:
        return McpForUsers(server, fixed_user)
    options = with_console(provider.per_user.oauth, provider.name, notifier_of(supervisor()).console_url)
    return McpWithOAuth(server, fixed_user, options, supervisor().store, lambda: settings.get("token_key"))


def unlisted_server(providers: Sequence[Provider], catalog: Catalog, name: str) -> "McpWithOAuth | None":
    """The server that may have a tool of this name, and that lists no tools until a user has connected."""
    for provider in providers:
        if is_mcp_with_oauth(provider) and provider.login_stand_in and provider.could_own(name):
            return None if catalog.providers_of(name) else provider
    return None


def require_one_store(providers: Sequence[Provider], own: Callable[[], Supervisor], runs: Supervisor) -> None:
    """Tokens are in the toolbox's store. With another, `forget` would miss them, and so would other machines."""
    for provider in providers:
        if is_mcp_with_oauth(provider) and own() is not runs:
            location = runs.store.location
            if location is None or location != own().store.location:
                raise ClawError(
                    f"{provider.label} keeps users' tokens in the Toolbox's store, and this supervisor has "
                    "another. Give the Toolbox the same supervisor."
                )
