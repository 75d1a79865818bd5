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


ConsentState = Literal["pending", "granted", "ended"]


@dataclass(frozen=True, slots=True)
class Consent:
    id: str
    state: ConsentState
    url: str | None = field(default=None, repr=False)


@dataclass(frozen=True, slots=True)
class Grant:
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
    vendor: ClassVar[str]
    #: Whether a call can name the account that a finished consent made.
    picks_account: ClassVar[bool] = False

    api: Endpoint
    prefix: str
    toolkits: tuple[str, ...]
    disabled_toolkits: tuple[str, ...] = ()
    cache_seconds: float = 0
    consent_links: bool = False
    #: Whether the code that made it said which tools a toolbox with no `allow` holds.
    chooses_tools: bool = False
    upload_folders: tuple[Path, ...] = ()

    @property
    def label(self) -> str:
        """What a person calls it."""
        return self.vendor

    @abstractmethod
    def list_tools(self, toolkit: str | None) -> Operation[Listing | None]:
        """Every tool of a toolkit, or of all. None if the vendor can only list them all."""

    @abstractmethod
    def list_toolkits(self) -> Operation[list[str] | None]:
        """The names of all toolkits. None if only a listing of all tools shows them."""

    @abstractmethod
    def default_toolkits(self) -> Sequence[str]: ...

    @abstractmethod
    def is_default(self, tool: ToolDefinition) -> bool:
        """Whether a toolbox with no `allow` holds this tool."""

    @abstractmethod
    def toolkits_for(self, start: str, *, whole: bool) -> Sequence[str | None]:
        """The listings likeliest to hold names that begin so; None is the listing of all.

        `start` is a whole toolkit name if `whole`, else the start of a tool's full name.
        """

    @abstractmethod
    def reach(self, tool: ToolDefinition) -> Reach: ...

    @abstractmethod
    def split_name(self, tool: ToolDefinition) -> tuple[list[str], bool]:
        """The words of a tool's name, and whether no other name could give the same words."""

    @abstractmethod
    def execute(
        self, tool: ToolDefinition, arguments: dict[str, Any], user_id: str, account: str | None
    ) -> Operation[Done | Problem]:
        """Send a call, once."""

    @abstractmethod
    def consent_offers(
        self, tool: ToolDefinition, toolkit: Sequence[ToolDefinition]
    ) -> list[ConsentOffer]: ...

    @abstractmethod
    def start_consent(self, offer: ConsentOffer, user_id: str) -> Operation[Consent]: ...

    @abstractmethod
    def consent_state(self, consent_id: str, hold: float) -> Operation[ConsentState]:
        """The vendor may hold the request for up to `hold` seconds while the state is pending."""

    @abstractmethod
    def list_grants(self, user_id: str, *, patient: bool) -> Operation[list[Grant]]:
        """This user's, and nobody else's. Unless `patient`, with no retry."""

    @abstractmethod
    def serves(self, grant: Grant, tool: ToolDefinition) -> bool: ...

    @abstractmethod
    def access(self, tool: ToolDefinition, user_id: str) -> Operation[tuple[bool, list[str]]]:
        """Whether the user has consented, and which secrets the vendor's project lacks. It changes nothing."""

    @abstractmethod
    def revoke(self, grant_id: str) -> Operation[bool]:
        """Remove a grant. True if it is known to be revoked at its service too."""

    @abstractmethod
    def probe(self) -> Operation[Problem | None]:
        """What stops this address and key from working, if anything."""

    def upload(self, tool: ToolDefinition, name: str, content: bytes) -> Operation[Any]:
        """Hand a file to the vendor, and give the value that stands for it in a call."""
        raise ClawError(f"{self.vendor} takes no uploads.")


class Vendor(Provider):
    """A provider with a JSON API, a key, and a table of its own in claw.toml."""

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

    def __repr__(self) -> str:
        return f"{self.vendor}(base_url={self.api.origin!r})"
