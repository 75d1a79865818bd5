"""What the application is told of a user's access."""

from dataclasses import dataclass, field
from typing import Literal

from claw_core.outcome import ConsentLink
from claw_core.providers.base import Provider


@dataclass(frozen=True, slots=True)
class Connection:
    """An account that a user has connected at a vendor.

    Attributes:
        id: The id to pass to `Auth.revoke` or `Auth.use`.
        vendor: The vendor that holds it, "Arcade" or "Composio".
        name: The name of the toolkit, or at Arcade of the OAuth provider.
        status: The vendor's status in lower case. It is "active" while the connection works.
        toolkits: The allowed toolkits that it serves.
        is_chosen: Whether the user's calls name this account.
        alias: The account's alias at Composio, or an empty string.
    """

    id: str
    vendor: str
    name: str
    status: str
    toolkits: tuple[str, ...]
    is_chosen: bool = False
    alias: str = ""


@dataclass(frozen=True, slots=True)
class Access:
    """Whether a user can call one tool now.

    Attributes:
        tool: The vendor's name for the tool.
        has_consent: Whether the user has given the consent that the tool needs.
        missing_secrets: The secrets that the tool needs and the vendor's project lacks. No consent supplies
            them.
    """

    tool: str
    has_consent: bool
    missing_secrets: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Login:
    """An attempt to get a user's consent. Pass it to `Auth.wait` to learn how it ends.

    Attributes:
        state: It is "granted", "pending", or "ended" if the user declined or the link expired.
        link: The link that the user must open, while the state is "pending".
        user_id: The user who is asked.
        toolkit: The toolkit that the consent is for.
        provider: The provider that gave the link.
    """

    state: Literal["granted", "pending", "ended"]
    link: ConsentLink | None
    user_id: str
    toolkit: str
    provider: Provider = field(repr=False)
