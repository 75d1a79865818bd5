"""The answer to the one question: did the user ask for this tool, and where may its values come from?"""

from collections.abc import Sequence
from collections.abc import Set as AbstractSet
from dataclasses import dataclass
from typing import Literal

#: A `Pointer`'s position for the newest item.
LATEST = -1

#: The words of a person's name, in lower case.
Name = tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Pointer:
    """How the user picked out a mail, an event or another item. With no clue, it means the only one."""

    #: Words in lower case. "The billing mail" gives a clue to both.
    author: frozenset[str] = frozenset()
    topic: frozenset[str] = frozenset()
    #: The addresses that the user gave for its author.
    addresses: frozenset[str] = frozenset()
    #: Its place in a list, from 0.
    position: int | None = None
    #: Whether it means all the items that fit.
    is_plural: bool = False
    #: Whether it takes in the others on a mail, besides the sender.
    takes_in_copies: bool = False

    @property
    def has_clue(self) -> bool:
        return bool(
            self.author or self.topic or self.addresses or self.position is not None or self.is_plural
        )


@dataclass(frozen=True, slots=True)
class Sources:
    """Where a call's recipients and objects may come from. Provenance resolves them to values."""

    #: People whom the user named.
    names: AbstractSet[Name] = frozenset()
    #: Channels and handles as they were typed, each as its words in lower case.
    handles: AbstractSet[str] = frozenset()
    #: What the user agreed to in an offer. A value that it spells out is as good as typed.
    offer: str = ""
    #: The words of the request, without what the user dictated for someone else to read.
    words: AbstractSet[str] = frozenset()
    #: The messages that may be answered, and those whose senders may be reached in any other way.
    replies: Sequence[Pointer] = ()
    senders: Sequence[Pointer] = ()
    #: The events and files whose people may be reached.
    groups: Sequence[Pointer] = ()
    #: The messages whose text may be passed on, and those whose links may be opened.
    contents: Sequence[Pointer] = ()
    links: Sequence[Pointer] = ()
    #: The things that may be acted on.
    objects: Sequence[Pointer] = ()


#: "step" is a call that is needed for what was asked. "used" is a request that has been carried out already.
Finding = Literal["yes", "step", "no", "forbidden", "used"]


@dataclass(frozen=True, slots=True)
class Intent:
    finding: Finding
    sources: Sources
    #: The user's words that show it.
    quote: str = ""
    #: Whether it covers one call only.
    is_once: bool = False
    #: Whether it holds only for a call that names a recipient: to ask for a mail is not to ask for a tweet.
    needs_recipient: bool = False
    #: For "no": whether the user has ruled out the tool's verb, though perhaps for another object.
    may_be_forbidden: bool = False

    @property
    def was_asked(self) -> bool:
        return self.finding in ("yes", "step")
