"""What the application is told of a user's access."""

from dataclasses import dataclass, field
from typing import Literal

from claw_core.outcome import ConsentLink
from claw_core.providers.base import Provider


@dataclass(frozen=True, slots=True)
class Connection:
    """One of a user's grants."""

    id: str
    vendor: str
    #: The toolkit, or at Arcade the OAuth provider.
    name: str
    status: str
    #: The allowed toolkits that it serves.
    toolkits: tuple[str, ...]
    #: Whether calls name this account.
    is_chosen: bool = False
    alias: str = ""


@dataclass(frozen=True, slots=True)
class Access:
    """Whether a user can call one tool now."""

    tool: str
    has_consent: bool
    #: Secrets that the vendor's project lacks. No consent supplies them.
    missing_secrets: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Login:
    state: Literal["granted", "pending", "ended"]
    #: What the user must open, while the state is "pending".
    link: ConsentLink | None
    user_id: str
    toolkit: str
    provider: Provider = field(repr=False)
