"""What the rest of claw needs from a source of tools."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path
from typing import Any, ClassVar, Literal

from claw_core.config.settings import Settings
from claw_core.errors import ClawError
from claw_core.gc_pause import gc_paused
from claw_core.outcome import Done
from claw_core.providers.api import Api, Endpoint
from claw_core.providers.downloads import Downloads
from claw_core.providers.problem import Problem
from claw_core.sans_io import Operation
from claw_core.tool import ToolDefinition


class Reach(Enum):
    """Which patterns may allow a toolkit's tools."""

    ANY_PATTERN = auto()
    NAMED_TOOLKIT = auto()


@dataclass(slots=True)
class Listing:
    tools: list[ToolDefinition] = field(default_factory=list)
    #: One line for each item that could not be read.
    broken: list[str] = field(default_factory=list)

    @classmethod
    @gc_paused()
    def read(cls, items: Iterable[Any], define: Callable[[Any], ToolDefinition], name_key: str) -> "Listing":
        listing = cls()
        for item in items:
            try:
                listing.tools.append(define(item))
            except (KeyError, TypeError, AttributeError, ValueError, RecursionError) as error:
                name = item.get(name_key) if isinstance(item, dict) else None
                listing.broken.append(f"{name or 'an item'}: its definition is malformed ({error!r})")
        return listing


@dataclass(frozen=True, slots=True)
class ConsentOffer:
    """One grant that would let a call through. Equal `request`s share a link."""

    covers: str
    request: dict[str, Any]
    return_url: str | None = None
    #: Where an OAuth code can be sent, for a provider that has no redirect URL of its own.
    callback_url: str | None = None


ConsentState = Literal["pending", "granted", "ended"]


@dataclass(frozen=True, slots=True)
class Consent:
    id: str
    state: ConsentState
    url: str | None = field(default=None, repr=False)


@dataclass(frozen=True, slots=True)
class Confirmation:
    """A vendor's answer to being told who opened a consent link."""

    state: ConsentState | Literal["wrong_user"]
    consent_id: str | None = None
    toolkit: str | None = None
    #: Where the vendor would send the browser.
    next_url: str | None = None


@dataclass(frozen=True, slots=True)
class AccessGrant:
    id: str
    name: str
    status: str
    scopes: tuple[str, ...] = ()
    alias: str = ""


def names(value: str | Iterable[str] | None, option: str) -> tuple[str, ...]:
    """An option that lists names. A lone string is one name, not a list of letters."""
    listed = (value,) if isinstance(value, str) else tuple(value or ())
    if not all(isinstance(name, str) and name.strip() for name in listed):
        raise ClawError(f"{option} must be a list of names, not {value!r}.")
    return tuple(name.strip() for name in listed)


def checked_prefix(prefix: str) -> str:
    if not re.fullmatch(r"([A-Za-z]\w{0,31})?", prefix, re.ASCII):
        raise ClawError(
            f"The prefix {prefix!r} cannot start a tool name. "
            "Use a letter, then up to 31 letters, digits and underscores."
        )
    return prefix.rstrip("_")


class Provider(ABC):
    """A source of tools, such as Arcade, Composio or an MCP server.

    A toolbox calls these methods, and applications need not. Those that return an `Operation` do no I/O until
    it is run.
    """

    vendor: ClassVar[str]
    #: Whether its tools are described by someone other than a vendor that the application chose.
    is_third_party: ClassVar[bool] = False
    #: Whether a call can name the account that a finished consent made.
    picks_account: ClassVar[bool] = False

    api: Endpoint
    prefix: str
    toolkits: tuple[str, ...]
    disabled_toolkits: tuple[str, ...] = ()
    cache_seconds: float = 0
    #: Whether its listings may be kept on disk.
    caches_listings: ClassVar[bool] = True
    consent_links: bool = False
    #: While it lists its tools only to a user who has connected, this takes their place for logins. Nobody can call it.
    login_stand_in: ToolDefinition | None = None
    #: Whether a toolbox fails to load if this provider's tools cannot be listed.
    is_required: bool = True
    #: Whether the code that made it said which tools a toolbox with no `allow` holds.
    chooses_tools: bool = False
    upload_folders: tuple[Path, ...] = ()
    downloads: Downloads | None = None

    @property
    def label(self) -> str:
        """The name by which messages refer to this provider."""
        return self.vendor

    @abstractmethod
    def list_tools(self, toolkit: str | None) -> Operation[Listing | None]:
        """List the tools of one toolkit, or of all.

        Args:
            toolkit: The toolkit's name, or None for all of them.

        Returns:
            The listing, or None if the vendor can only list all its tools at once.
        """

    def tools_version(self) -> int:
        """Give a number that changes whenever this provider learns that its tools may have changed."""
        return 0

    def could_own(self, name: str) -> bool:
        """Say whether a name or a pattern is for this provider alone, so that an unknown one is worth a new listing.

        Args:
            name: A tool's name in any spelling, or a pattern.
        """
        return False

    @abstractmethod
    def list_toolkits(self) -> Operation[list[str] | None]:
        """List the names of all toolkits, or give None if only a listing of all tools shows them."""

    @abstractmethod
    def default_toolkits(self) -> Sequence[str]:
        """Name the toolkits to fetch for a toolbox with no `allow`."""

    @abstractmethod
    def is_default(self, tool: ToolDefinition) -> bool:
        """Say whether a toolbox with no `allow` holds a tool.

        Args:
            tool: The tool's definition.
        """

    @abstractmethod
    def toolkits_for(self, start: str, *, whole: bool) -> Sequence[str | None]:
        """Name the toolkits that most likely hold the tools whose names begin in a certain way.

        Args:
            start: The start of a tool's full name.
            whole: Whether `start` is the whole name of a toolkit.

        Returns:
            The toolkits' names. None among them stands for the listing of all tools.
        """

    @abstractmethod
    def reach(self, tool: ToolDefinition) -> Reach:
        """Say whether any pattern may allow a tool, or only one that names its toolkit.

        Args:
            tool: The tool's definition.
        """

    @abstractmethod
    def split_name(self, tool: ToolDefinition) -> tuple[list[str], bool]:
        """Split a tool's name into words.

        Args:
            tool: The tool's definition.

        Returns:
            The words, and whether no other name could give the same ones.
        """

    @abstractmethod
    def execute(
        self, tool: ToolDefinition, arguments: dict[str, Any], user_id: str, account: str | None
    ) -> Operation[Done | Problem]:
        """Send one call, with no retry.

        Args:
            tool: The tool's definition.
            arguments: The arguments, which have been checked already.
            user_id: The user for whom the request is made.
            account: Which of the user's accounts to use, or None to let the vendor choose.
        """

    @abstractmethod
    def consent_offers(self, tool: ToolDefinition, toolkit: Sequence[ToolDefinition]) -> list[ConsentOffer]:
        """List the grants that would let a call through, the narrowest first.

        Args:
            tool: The tool's definition.
            toolkit: All the allowed tools of the tool's toolkit.
        """

    @abstractmethod
    def start_consent(self, offer: ConsentOffer, user_id: str) -> Operation[Consent]:
        """Ask the vendor for a consent link.

        Args:
            offer: The grant to ask for, from `consent_offers`.
            user_id: The user for whom the request is made.
        """

    @abstractmethod
    def consent_state(self, consent_id: str, hold: float) -> Operation[ConsentState]:
        """Ask whether a consent link has been used.

        Args:
            consent_id: The id that `start_consent` gave.
            hold: The seconds for which the vendor may hold the request while the state is pending.
        """

    @abstractmethod
    def list_grants(self, user_id: str, *, patient: bool) -> Operation[list[AccessGrant]]:
        """List one user's grants, and nobody else's.

        Args:
            user_id: The user for whom the request is made.
            patient: Whether to allow the full timeout and retries.
        """

    @abstractmethod
    def serves(self, grant: AccessGrant, tool: ToolDefinition) -> bool:
        """Say whether a grant lets its user call a tool.

        Args:
            grant: A grant from `list_grants`.
            tool: The tool's definition.
        """

    @abstractmethod
    def access(self, tool: ToolDefinition, user_id: str) -> Operation[tuple[bool, list[str]]]:
        """Check whether a user can call a tool. This changes nothing.

        Args:
            tool: The tool's definition.
            user_id: The user for whom the request is made.

        Returns:
            Whether the user has consented, and the secrets that the vendor's project lacks.
        """

    @abstractmethod
    def revoke(self, grant_id: str) -> Operation[bool]:
        """Remove a grant.

        Args:
            grant_id: The id of a grant from `list_grants`.

        Returns:
            True if the grant is known to be revoked at its service too.
        """

    @abstractmethod
    def probe(self) -> Operation[Problem | None]:
        """Try the address and the key, and give the problem that stops them from working, if any."""

    def upload(self, tool: ToolDefinition, name: str, content: bytes) -> Operation[Any]:
        """Hand a file to the vendor, and give the value that stands for it in a call.

        Args:
            tool: The tool's definition.
            name: The file's name.
            content: The file's bytes.
        """
        raise ClawError(f"{self.vendor} takes no uploads.")


class Vendor(Provider):
    """A provider with a JSON API, a key, and a table of its own in claw.toml."""

    #: The query parameter in which the vendor sends its secret to a project's verifier.
    verifier_parameter: ClassVar[str]

    api: Api

    def __init__(self, api: Api, settings: Settings, **given: Any) -> None:
        """`given` holds the options that the vendors share. Those that are None come from the settings."""

        def option(name: str) -> Any:
            return settings.get(f"{self.vendor.lower()}.{name}", given.get(name))

        switches = settings.get(f"{self.vendor.lower()}.toolkits")
        self.api = api
        self.chooses_tools = given["toolkits"] is not None or given["default_tools"] is not None
        self.prefix = checked_prefix(option("prefix"))
        self.cache_seconds = option("cache_seconds")
        self.consent_links = option("consent_links")
        self.has_default_tools: bool = option("default_tools")
        switched_on = [name for name, is_on in switches.items() if is_on]
        self.toolkits = names(switched_on if given["toolkits"] is None else given["toolkits"], "toolkits")
        switched_off = (name for name, is_on in switches.items() if not is_on)
        self.disabled_toolkits = (*names(given["disabled_toolkits"], "disabled_toolkits"), *switched_off)
        if stray := [name for name in (*self.toolkits, *self.disabled_toolkits) if re.search(r"[.*?]", name)]:
            raise ClawError(f"Toolkits are given by name. Put the pattern {stray[0]!r} in allow or deny.")

    @abstractmethod
    def confirm_user(self, secret: str, user_id: str) -> Operation[Confirmation]:
        """Tell the vendor who is signed in at the browser that it sent to the project's verifier.

        Args:
            secret: The value of `verifier_parameter`. It works once.
            user_id: The user who is signed in.
        """

    def __repr__(self) -> str:
        return f"{self.vendor}(base_url={self.api.origin!r})"
