"""Tools that make or change something through which another person can get in, such as a key or a hook."""

import re
from collections.abc import Sequence
from itertools import pairwise

from claw_core.supervision.risk.vocabulary import PREPOSITIONS, REMARKS, VERB_TIERS
from claw_core.text import word_set
from claw_core.tool import Tier

#: Verbs that make a credential, and that say too little about anything else to have a tier.
_ISSUING = word_set("issue reissue regenerate recreate mint exchange roll cycle obtain trust")
_MAKING = _ISSUING | word_set("create generate add register upload import new")

#: After one of these, a key is a credential.
_KINDS_OF_KEY = word_set(
    """api app application ssh gpg pgp rsa deploy signing private public auth authentication authorized
    account encryption security recovery master client host license"""
)
#: Where one of these is spoken of, a key with no such word before it only names a piece of data.
_DATA = word_set(
    """value store cache redis kv dictionary dict map json yaml object project issue translation locale foreign primary
    sort partition index column table result keyboard shortcut music chord"""
)
_ALWAYS = word_set("apikey sshkey keypair passkey webhook autoforward autoforwarding")
#: Tokens that are pieces of a text, or places in a list.
_NO_CREDENTIAL = word_set(
    "max limit count budget usage special stop tokenizer vocab vocabulary page pagination design"
)
_MAIL = word_set("mail email gmail outlook inbox mailbox")
#: Most tools speak of none of these, and a whole catalog is rated at once.
_HINTS = ("key", "hook", "token", "secret", "password", "credential", "oauth", "forward", "rule", "filter")
_WORD = re.compile(r"[a-z0-9]+")


def granted_access(name: list[str], verbs: list[str], opening: str) -> str | None:
    """The words of a name or a description that say that the tool grants access."""
    text = f"{' '.join(name)} {opening}"
    if not any(map(text.__contains__, _HINTS)):
        return None
    sentence = _WORD.findall(re.split(r"[.;!?](?:\s|$)", opening, maxsplit=1)[0])
    stated = [_singular(word) for word in _first_object(sentence)]
    verb = _changing_verb(name, verbs)
    if verb is None and not verbs:
        verb = _changing_verb(stated[:1], [word for word in stated[:1] if word in VERB_TIERS])
    if verb is None:
        return None
    context = {_singular(word) for word in (*name, *sentence)}
    for things in ([_singular(word) for word in name], stated):
        if thing := _credential(things, verb, context):
            return f"{verb} {thing}"
    return None


def is_text_token(things: Sequence[str], at: int) -> bool:
    """Whether the word at a place is "token" in the sense of max_tokens."""
    neighbours = things[max(at - 2, 0) : at + 2]
    return _singular(things[at]) == "token" and not _NO_CREDENTIAL.isdisjoint(neighbours)


def _changing_verb(name: list[str], verbs: list[str]) -> str | None:
    if _ISSUING.issuperset(verbs):  # Beside another verb, "issue" and "exchange" are nouns.
        return next((word for word in name if word in _ISSUING), None)
    return next((verb for verb in verbs if VERB_TIERS[verb] is Tier.WRITE), None)


def _first_object(sentence: list[str]) -> list[str]:
    """In "Use this to add an SSH key to an account", the words from "add" to "key"."""
    start = next((at for at, word in enumerate(sentence) if _is_verb(_singular(word))), len(sentence))
    ends = (at for at in range(start + 2, len(sentence)) if sentence[at] in PREPOSITIONS)
    return sentence[start : min(next(ends, len(sentence)), start + 7)]


def _is_verb(word: str) -> bool:
    return word in VERB_TIERS or word in _ISSUING


def _credential(things: list[str], verb: str, context: set[str]) -> str | None:
    for at, (before, word) in enumerate(pairwise(["", *things])):
        after = things[at + 1] if at + 1 < len(things) else ""
        if after in REMARKS:
            continue
        if word in _ALWAYS or (word == "hook" and "react" not in context):
            return word
        if word in ("token", "secret", "password", "credential") and verb in _ISSUING:
            if not is_text_token(things, at):
                return word
        elif word == "key" and after not in ("value", "result"):
            is_head = after in PREPOSITIONS or after in ("", "pair")
            if before in _KINDS_OF_KEY or (verb in _MAKING and is_head and _DATA.isdisjoint(context)):
                return word
        elif (before, word) in (("oauth", "client"), ("oauth", "app"), ("auto", "forward")):
            return f"{before} {word}"
        elif word in ("rule", "filter") and (before in ("forward", "redirect") or before in _MAIL):
            return f"{before} {word}"  # A mailbox's rules can forward what arrives.
    return None


def _singular(word: str) -> str:
    return word.removesuffix("s")
