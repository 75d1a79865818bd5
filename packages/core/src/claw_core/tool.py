"""The types for a tool, a call and a call's tier."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from claw_core.serialization import digest


class Tier(StrEnum):
    """How much harm a call can do. Tiers compare in the order below, also with their values as text.

    Attributes:
        READ_ONLY: The call changes nothing.
        WRITE: The call changes something. A tool that claw cannot rate has this tier.
        OUTBOUND: The call reaches other people, as a mail or a comment does.
        HIGH_IMPACT: The call can spend, book, deploy, grant access or run code. By default it needs
            approval.
        DESTRUCTIVE: The call deletes or ends something. By default it needs approval.
    """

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
    #: It is kept only if it marks files, and the provider downloads them.
    result_schema: dict[str, Any] | None = None


@dataclass(frozen=True, slots=True)
class ToolSpec:
    """One of a toolbox's tools, as the model sees it.

    Attributes:
        name: The name that the model calls it by, such as "arcade_gmail_send_email".
        provider_name: The provider's own name for it, such as "Gmail.SendEmail".
        toolkit: The toolkit that it belongs to.
        description: The description that the model is shown. A long one is shortened.
        parameters: The JSON Schema of its arguments, in a form that model providers accept.
        tier: How much harm it can do. A call's arguments can raise the tier of that call.
        full_description: The provider's whole description.
    """

    name: str
    provider_name: str
    toolkit: str
    description: str
    parameters: dict[str, Any] = field(repr=False, hash=False)
    tier: Tier
    full_description: str = field(repr=False)


@dataclass(frozen=True, slots=True, kw_only=True)
class ToolCall:
    """A call to a tool, which may be one of claw's or one of your own.

    For a tool of your own, give `name`, `arguments` and `id`. A toolbox fills in the rest for its tools.

    Attributes:
        name: The tool's name, as the model knows it.
        arguments: The arguments that the model sent.
        id: The model's id for the call. With it, claw knows a replayed call from a new one.
        description: The tool's description, which helps claw to find the call's tier.
        step: Names the model's reply that made the call, because some models give every call the same id.
        user_id: The user for whom the call is made.
        origin: The provider's address, or None for a tool of your own.
        provider_name: The provider's own name for the tool, or None for a tool of your own.
        tier: The tier that the catalog gives the tool, or None for a tool of your own.
        declared_tier: The tier that the developer gave a tool of your own, on the tool itself. It replaces
            claw's rating, as a tier given to the `Supervisor` does. That one wins over it.
        parameters: The names of the tool's parameters, from its schema. None if they are not known.
        is_third_party: Whether the tool comes from an MCP server. The intent model is not shown its description.
        other_names: The names that the tool has under the default prefix, unshortened, or on its MCP
            server. Deny and ask rules hold under these too.
        argument_aliases: Maps each argument name that the model was shown in place of the provider's to the
            provider's.
        received: The arguments as a tool of your own will receive them, with its defaults and conversions.
        siblings: The arguments of each call that the same step makes to the same tool, by the call's id. With
            them, a `group_approver` is asked once about like calls.
        proposed: The model's own arguments, if a modifier has made `arguments` from them.
        fixed: The names of the arguments that the application has fixed. Their values are vouched for.
    """

    name: str
    arguments: Mapping[str, Any] = field(default_factory=dict)
    id: str | None = None
    description: str = ""
    step: str = ""
    user_id: str | None = None
    origin: str | None = None
    provider_name: str | None = None
    tier: Tier | None = None
    declared_tier: Tier | None = field(default=None, repr=False)
    parameters: tuple[str, ...] | None = field(default=None, repr=False, compare=False)
    is_third_party: bool = field(default=False, repr=False, compare=False)
    other_names: tuple[str, ...] = field(default=(), repr=False, compare=False)
    argument_aliases: Mapping[str, str] = field(default_factory=dict, repr=False, compare=False)
    received: Mapping[str, Any] = field(default_factory=dict, repr=False, compare=False)
    siblings: Mapping[str, Mapping[str, Any]] = field(default_factory=dict, repr=False, compare=False)
    proposed: Mapping[str, Any] | None = field(default=None, repr=False, compare=False)
    fixed: tuple[str, ...] = field(default=(), repr=False, compare=False)


def identifying_arguments(call: ToolCall) -> dict[str, Any]:
    """The arguments by which a repeat of a call is known. Those from a modifier may differ each time."""
    return dict(call.arguments if call.proposed is None else call.proposed)


def name_digest(provider_name: str) -> str:
    """The end of a shown name that had to be cut or changed. It is the same under every prefix."""
    return digest(provider_name)[:8]
