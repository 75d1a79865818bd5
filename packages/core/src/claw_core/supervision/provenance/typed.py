"""The values that the user typed or agreed to. Finding them takes no knowledge of a language."""

import re
from dataclasses import dataclass, field

from claw_core.language.addresses import emails, links, numbers
from claw_core.language.tokenizer import lower_words
from claw_core.supervision.provenance.fingerprints import stem_fingerprints

#: In words.
_LONGEST_PHRASE = 4
_SHORTEST_ID = 5


@dataclass(slots=True)
class TypedValues:
    addresses: set[str] = field(default_factory=set)
    #: As fingerprints.
    stems: set[str] = field(default_factory=set)
    hosts: set[str] = field(default_factory=set)
    _links: set[str] = field(default_factory=set)
    #: A line for each message, with a space on both sides of each word.
    _words: str = ""

    def add(self, text: str) -> None:
        self.addresses.update(emails(text), numbers(text))
        self._links.update(links(text))
        self.hosts.update(map(host_of, links(text)))
        # Some scripts put no space between a word and a number or a Latin name.
        for words in (lower_words(text), re.findall(r"[a-z0-9]+", "" if text.isascii() else text.lower())):
            self.stems.update(stem_fingerprints(words))
            if words:
                self._words += f" {' '.join(words)} \n"

    def has_words(self, phrase: str) -> bool:
        """`phrase` is words in lower case, with one space between them."""
        return phrase.count(" ") < _LONGEST_PHRASE and f" {phrase} " in self._words

    def has_phrase(self, value: str) -> bool:
        return self.has_words(" ".join(lower_words(value)))

    def has_identifier(self, value: str) -> bool:
        """Whether the user wrote something that is no single ordinary word, wherever it stood."""
        return len(value) >= _SHORTEST_ID and bool(re.search(r"[\d_ ]", value)) and self.has_phrase(value)

    def has_link(self, link: str) -> bool:
        return not self._links.isdisjoint(_pages_above(link))


def host_of(link: str) -> str:
    return re.split(r"[/?#]", link, maxsplit=1)[0]


def _pages_above(link: str) -> list[str]:
    """The link and the pages that it lies below. A link that could climb out of its folder lies below none."""
    if re.search(r"(?i)\.\.|%2e|\\|//", link):
        return [link]
    parts = link.partition("?")[0].partition("#")[0].split("/", maxsplit=30)
    return [link, *("/".join(parts[:count]) for count in range(1, len(parts) + 1))]
