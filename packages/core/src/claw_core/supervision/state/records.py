"""What a session keeps of a call and of untrusted text."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, NotRequired, TypedDict

from claw_core.tool import Tier

CallState = Literal["done", "failed", "held", "denied", "needs_consent", "unconfirmed"]


@dataclass(frozen=True, kw_only=True)
class CallRecord:
    """One call of a session, and how it ended."""

    tool: str
    description: str = ""
    #: Long strings may be cut to 300 characters.
    arguments: Mapping[str, Any]
    tier: Tier
    state: CallState
    #: False for a call made before the user's latest message.
    this_turn: bool = True
    #: Whether the user asked for this write, or it was a step towards what they asked.
    was_requested: bool = False


class Item(TypedDict):
    """A mail, message, event or file, as marks."""

    sender: list[str]
    #: Whom it is also addressed to or shared with.
    copies: list[str]
    group: list[str]
    ids: list[str]
    title: list[str]
    #: The words of the sender's name and address.
    byline: list[str]
    body: list[str]
    links: list[str]
    time: str
    #: The `passage_mark` of each of its passages that call for an action.
    passages: NotRequired[list[str]]


class Entity(TypedDict):
    """Anything in a result that has an id, as fingerprints."""

    #: Names the tool and the field, so that things of one sort can be compared.
    sort: str
    ids: list[str]
    #: The words that set it apart: those of its title, its sender and its id.
    title: list[str]
    #: The words of its other short fields.
    fields: list[str]


class Observations(TypedDict, total=False):
    #: Whether it holds any text that could steer a model.
    taints: bool
    trusted: list[str]
    #: Each other address or name, and where it stood.
    untrusted: dict[str, str]
    #: Each mail address, and the words of the names that go with it.
    people: dict[str, list[str]]
    items: list[Item]
    #: Passages that call for an action: each verb with its nouns, and the passage's runs of words.
    passages: list[tuple[list[list[str]], list[str]]]
    entities: list[Entity]
    #: The ids that someone wrote in a text, as against those that the service gave in a field.
    mentions: list[str]
    #: The words of the search that gave the result.
    query: list[str]
    #: The links from a fetched page to its own site.
    site_links: list[str]
