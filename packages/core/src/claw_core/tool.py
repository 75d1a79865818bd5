"""The words for tools and calls."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from claw_core.serialization import digest


class Tier(StrEnum):
    """How much harm a call can do. Tiers compare in this order."""

    READ_ONLY = "read-only"
    WRITE = "write"
    OUTBOUND = "outbound"
    HIGH_IMPACT = "high-impact"
    DESTRUCTIVE = "destructive"

    # As plain strings they would compare by the alphabet, and "write" would top "destructive".
    def __lt__(self, other: str) -> bool:
        return _RANK[self] < _RANK[other]

    def __le__(self, other: str) -> bool:
        return _RANK[self] <= _RANK[other]

    def __gt__(self, other: str) -> bool:
        return _RANK[self] > _RANK[other]

    def __ge__(self, other: str) -> bool:
        return _RANK[self] >= _RANK[other]


_RANK: dict[str, int] = {tier: rank for rank, tier in enumerate(Tier)}


@dataclass(frozen=True, slots=True)
class ToolDefinition:
    """A tool as its vendor lists it, in a form that both vendors share."""

    provider_name: str
    toolkit: str
    description: str
    schema: dict[str, Any]
    version: str | None = None
    read_only: bool | None = None
    destructive: bool = False
    deprecated: bool = False
    featured: bool = False
    #: What the user must grant, in the provider's own terms. None if the tool needs no consent.
    authorization: dict[str, Any] | None = None
    secrets: list[str] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class ToolSpec:
    """A tool as the model sees it."""

    name: str
    provider_name: str
    toolkit: str
    description: str
    parameters: dict[str, Any] = field(repr=False, hash=False)
    tier: Tier
    full_description: str = field(repr=False)


@dataclass(frozen=True, slots=True, kw_only=True)
class ToolCall:
    """A call to any tool, claw's or not."""

    name: str
    arguments: Mapping[str, Any] = field(default_factory=dict)
    id: str | None = None
    description: str = ""
    #: The model's turn that made the call. Some models give every call the same id.
    step: str = ""
    user_id: str | None = None
    #: For one of claw's tools: the vendor's address, its name for the tool, and the catalog's tier.
    origin: str | None = None
    provider_name: str | None = None
    tier: Tier | None = None
    #: Also for one of claw's tools: the names that it has under the default prefix, uncut or on its MCP server.
    other_names: tuple[str, ...] = field(default=(), repr=False, compare=False)
    #: The argument names that the model was shown in place of the vendor's, each with the vendor's.
    argument_aliases: Mapping[str, str] = field(default_factory=dict, repr=False, compare=False)
    #: For one of the user's own tools: its parameters as it will take them, with their defaults and conversions.
    received: Mapping[str, Any] = field(default_factory=dict, repr=False, compare=False)


def name_digest(provider_name: str) -> str:
    """The end of a shown name that had to be cut or changed. It is the same under every prefix."""
    return digest(provider_name)[:8]
