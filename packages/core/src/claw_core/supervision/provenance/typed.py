"""The values that the user typed or agreed to. Finding them takes no knowledge of a language."""

import re

from claw_core.language.addresses import emails, links, numbers
from claw_core.language.tokenizer import lower_words
from claw_core.supervision.provenance.fingerprints import stem_fingerprints

#: In words.
_LONGEST_PHRASE = 4
_SHORTEST_ID = 5


class TypedValues:
    def __init__(self, text: str = "") -> None:
        self.addresses: set[str] = set()
        #: As fingerprints.
        self.stems: set[str] = set()
        self.phrases: set[str] = set()
        self.hosts: set[str] = set()
        self._links: set[str] = set()
        self.add(text)

    def add(self, text: str) -> None:
        self.addresses.update(emails(text), numbers(text))
        self._links.update(links(text))
        self.hosts.update(map(host_of, links(text)))
        # Some scripts put no space between a word and a number or a Latin name.
        for words in (lower_words(text), re.findall(r"[a-z0-9]+", "" if text.isascii() else text.lower())):
            self.stems.update(stem_fingerprints(words))
            for size in range(1, _LONGEST_PHRASE + 1):
                self.phrases.update(" ".join(words[at : at + size]) for at in range(len(words) - size + 1))

    def has_phrase(self, value: str) -> bool:
        return " ".join(lower_words(value)) in self.phrases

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
