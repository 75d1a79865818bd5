"""Where a call sends, shares or fetches."""

import functools
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from claw_core.language.addresses import EMAIL, LINK, NUMBER, emails, links, numbers, plain_link, plain_name
from claw_core.language.morphology import singularizer
from claw_core.language.tools import shell_arguments
from claw_core.supervision.intent import SENDING
from claw_core.supervision.risk import assess
from claw_core.text import squash, word_set, words
from claw_core.tool import Tier, ToolCall

_QUALIFIERS = word_set("id name list address number key")
_PEOPLE = word_set(
    """recipient cc bcc email participant attendee invitee guest user username member channel chat conversation
    room phone iban payee beneficiary destination assignee reviewer collaborator handle contact receiver"""
)
_PAYEES = word_set("account wallet")
_PLACES = word_set("owner repo repository org organization domain")
_LINKS = word_set("url uri link href webhook endpoint host hostname website site")
_ITEMS = word_set("message mail email thread")
_ITEM_KEYS = _ITEMS | {"id"}
_PROGRAMS = word_set("command cmd script code")
_QUERIES = word_set("query q search filter keyword sender from")
_ONESELF = word_set("me self myself primary")
_EVERYONE = word_set("all every everyone replyall")
_REPLY_OPTIONS = word_set("reply whom mode type scope action audience recipients")
#: Another machine's IP address, which programs such as curl take with no scheme.
_NUMERIC_LINK = re.compile(r"""(?<![\w./-])(?!127\.|0\.)(?:\d{1,3}\.){3}\d{1,3}(?![\w.-])[^\s<>"'`]*""")
_singular = singularizer(
    _QUALIFIERS, _PEOPLE, _PAYEES, _PLACES, _LINKS, _ITEMS, _PROGRAMS, _QUERIES, ["source"]
)

Form = Literal["address", "link", "name", "place", "item", "carried link"]


@dataclass(frozen=True, slots=True)
class Destination:
    value: str
    form: Form
    #: The top-level argument that holds it.
    argument: str


def texts_of(value: Any, key: str = "") -> Iterator[tuple[str, str]]:
    """Each text in some arguments, with the nearest key."""
    if isinstance(value, Mapping):
        for name, member in value.items():
            if isinstance(name, str) and "@" in name:  # As in {address: role}.
                yield key, name
            yield from texts_of(member, key if name in ("id", "name", "value") and key else str(name))
    elif isinstance(value, list | tuple | set):
        for member in value:
            yield from texts_of(member, key)
    elif isinstance(value, float):  # A tool that takes a whole number gets 7 for 7.0.
        yield key, str(value).removesuffix(".0")
    elif isinstance(value, str | int) and not isinstance(value, bool) and str(value).strip():
        yield key, str(value)


@functools.lru_cache(maxsize=4096)
def _role(key: str) -> str:
    parts = [_singular(word) for word in words(key)] or [""]
    head = next((word for word in reversed(parts) if word not in _QUALIFIERS), parts[-1])
    if head in _ITEMS and parts[-1] == "id":
        return "item"
    if head in _QUERIES:
        return "query"
    if head in _PEOPLE or (
        head in ("to", "with") and (parts[0] == "to" or parts[0] in SENDING | {"assign", "share"})
    ):
        return "person"
    roles = {"link": _LINKS, "place": _PLACES, "program": _PROGRAMS}
    return next((role for role, heads in roles.items() if head in heads), "text")


@functools.lru_cache(maxsize=4096)
def names_an_object(key: str) -> bool:
    """Whether a field or an argument holds the id of a thing."""
    parts = [_singular(word) for word in words(key)]
    return parts[-1:] in (["id"], ["number"], ["key"], ["sku"]) or _role(key) == "place"


def names_a_recipient(key: str) -> bool:
    return _role(key) == "person"


def holds_search_terms(key: str) -> bool:
    return _role(key) == "query" or not {"name", "title", "subject", "term", "contains"}.isdisjoint(
        words(key)
    )


def _is_payee(key: str, text: str) -> bool:
    """For a call that may move money: whether an argument says where it goes."""
    parts = [_singular(word) for word in words(key)]
    if not {"from", "source", "sender"}.isdisjoint(parts):
        return False
    head = next((word for word in reversed(parts) if word not in _QUALIFIERS), "")
    return head in _PAYEES or bool(NUMBER.fullmatch(text.strip()))


def destinations_of(call: ToolCall, tier: Tier, *, replies: bool = False) -> list[Destination]:
    shell_keys = shell_arguments(call.provider_name or call.name, call.description)
    found, command_argument = [], ""
    for argument, member in call.arguments.items():
        for key, text in texts_of(member, argument):
            role = _role(key)
            if squash(key) in shell_keys:
                role = "program"
            elif role == "text" and tier is Tier.HIGH_IMPACT and _is_payee(key, text):
                role = "person"
            places = _fetched(role, text) if tier is Tier.READ_ONLY else _reached(role, text, tier, replies)
            found += [Destination(value, form, argument) for value, form in places]
            if role == "program":
                command_argument = command_argument or argument
    if command_argument:
        # A name with a common ending or a path is a link wherever it stands, and has been found as one.
        known = {destination.value for destination in found}
        hosts = [plain_link(host) for host in assess(call).hosts]
        found += [Destination(host, "link", command_argument) for host in hosts if host not in known]
    return list(dict.fromkeys(found))


def reply_all_argument(call: ToolCall) -> str | None:
    """The argument that sends a reply to the others on the mail too. None if it goes to the sender alone."""
    if _EVERYONE.intersection(words(call.provider_name or call.name)):
        # The tool always does, so the argument that picks the mail picks the recipients.
        picks_mail = (key for key in call.arguments if not _ITEM_KEYS.isdisjoint(words(key)[-1:]))
        return min(picks_mail, key=lambda key: words(key)[-1] != "id", default="")
    for key, value in call.arguments.items():
        if _EVERYONE.intersection(words(key)) and str(value).lower() not in ("false", "none", "0", "no", ""):
            return key
        is_option = isinstance(value, str) and " " not in value and _REPLY_OPTIONS.intersection(words(key))
        if is_option and _EVERYONE.intersection(words(value)):
            return key
    return None


def _fetched(role: str, text: str) -> Iterator[tuple[str, Form]]:
    text = text.strip()
    if role == "link" or (
        role == "text" and LINK.fullmatch(text) and ("://" in text or text.startswith("www."))
    ):
        # The whole value: what follows a space or a quote is still sent.
        if not text.startswith(("/", "#")) or text.startswith("//"):
            yield plain_link(text), "link"
    elif role == "program":
        yield from ((link, "link") for link in links(text))
        yield from ((plain_link(link), "link") for link in _NUMERIC_LINK.findall(text))


def _reached(role: str, text: str, tier: Tier, replies: bool) -> Iterator[tuple[str, Form]]:
    if role in ("link", "program"):
        yield from _fetched(role, text)
        if role == "program" and tier >= Tier.OUTBOUND:  # As for `mail` and `scp`.
            yield from ((address, "address") for address in emails(text))
    elif role == "item":
        if replies:
            yield plain_name(text), "item"
    elif role == "person" or (role == "place" and tier >= Tier.OUTBOUND):
        for part in re.split(r"[,;\n]", re.sub(r'"[^"@]*"', "", text)):
            for value, form in _recipient(part):
                yield value, "place" if role == "place" and form == "name" else form
    elif EMAIL.fullmatch(text.strip()) and role != "query":
        yield text.strip().lower(), "address"
    else:
        yield from ((link, "carried link") for link in links(text))


def _recipient(text: str) -> Iterator[tuple[str, Form]]:
    found = emails(text)
    if found and text.count("@") == len(found):
        yield from ((address, "address") for address in found)
    elif (number := numbers(text)) and len(number[0]) >= len(re.sub(r"\W", "", text)):
        yield number[0], "address"
    elif (name := plain_name(text)) and name not in _ONESELF:
        yield name, "address" if "@" in name else "name"
