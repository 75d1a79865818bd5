"""One line that says what a call would do. It may cut a text, but it names every recipient."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from claw_core.language.addresses import emails, links
from claw_core.language.tools import verbs_of
from claw_core.redaction import REDACTED, redact, redact_value
from claw_core.supervision.intent import kind_of
from claw_core.supervision.provenance import destinations_of, texts_of
from claw_core.supervision.provenance.destinations import (
    Destination,
    names_a_recipient,
    names_an_object,
    reply_all_argument,
)
from claw_core.supervision.provenance.typed import host_of
from claw_core.supervision.risk import code_in
from claw_core.supervision.summary.quoting import listed, quoted, shown_value
from claw_core.supervision.summary.seen import Seen, Title, sort_of, sorts_named
from claw_core.text import words
from claw_core.tool import Tier, ToolCall

_LONGEST_TEXT = 80
#: For a recipient, a link or a command, where the end matters as much as the start.
_LONGEST_DESTINATION = 300
_MOST_ITEMS = 10
_MOST_LOOKUPS = 30
_SHORT_ID = re.compile(r"#?\d{1,7}|[A-Z]{2,10}-\d{1,7}")
_PLAIN_KEY = re.compile(r"_*[A-Za-z][\w-]{0,40}", re.ASCII)
_ID_WORDS = ("id", "ids", "number", "numbers")


def destinations_in(call: ToolCall, tier: Tier) -> list[Destination]:
    return destinations_of(call, tier, replies=kind_of(call.provider_name or call.name).replies)


def summary_of(call: ToolCall, tier: Tier, seen: Seen) -> str:
    return _Summary(call, tier, seen).line()


def named(title: Title) -> str:
    """A thing as its reader knows it. All of it comes from a result, so all of it is quoted."""
    parts = [quoted(title["text"], _LONGEST_TEXT)] if title["text"] else []
    if title["senders"]:
        sender, *others = title["senders"]
        parts.append(f"from {quoted(sender)}")
        if others:
            parts.append(f"({listed(list(map(quoted, others)))})")
    return " ".join(parts)


class _Summary:
    def __init__(self, call: ToolCall, tier: Tier, seen: Seen) -> None:
        self._call, self._tier, self._seen = call, tier, seen
        self._name = call.provider_name or call.name
        reached = {found.argument for found in destinations_in(call, tier) if found.form != "carried link"}
        self._in_full = reached | code_in(call).keys()
        self._titles: list[Title] = []
        self._lookups = 0

    def line(self) -> str:
        app, action = app_and_action(self._name)
        object_key = self._object_key(action)
        objects: list[str] = []
        recipients, details = [], []
        for key, value in self._call.arguments.items():
            if value is None or (isinstance(value, str | list | tuple | Mapping) and not value):
                continue
            label, phrase = _label(str(key)), self._argument(str(key), value)
            if key == object_key:
                action = _with_object(action, key)
                objects.append(phrase)
            elif names_a_recipient(str(key)):
                is_main = words(str(key))[0] in ("to", "recipient", "recipients")
                recipients.append(f"{'to' if is_main else label} {phrase}")
            else:
                details.append(f"{label} {phrase}")
        recipients.sort(key=lambda phrase: not phrase.startswith("to "))
        if kind_of(self._name).replies and reply_all_argument(self._call) is not None:
            recipients.append(self._everyone())
        line = " ".join([" ".join(action).capitalize() or "Call a tool", *objects])
        if recipients:
            line += (" " if recipients[0].startswith("to ") and not objects else ", ") + ", ".join(recipients)
        if details:
            line += f"{',' if objects or recipients else ''} with {listed(details)}"
        return f"{line} ({app})" if app else line

    def _object_key(self, action: list[str]) -> str | None:
        """The argument that holds the id of what is acted on."""
        keys = [
            key
            for key, value in self._call.arguments.items()
            if value
            and _PLAIN_KEY.fullmatch(str(key))
            and words(key)[-1] in _ID_WORDS
            and not names_a_recipient(key)
        ]
        named_too = [key for key in keys if sorts_named(sort_of(key)) <= sorts_named(action[-1:])]
        is_only_argument = len(keys) == 1 and len(self._call.arguments) == 1
        return next(iter(named_too or (keys if is_only_argument else [])), None)

    def _everyone(self) -> str:
        copies = list(dict.fromkeys(quoted(address) for title in self._titles for address in title["copies"]))
        if unlisted := sum(title["unlisted"] for title in self._titles):
            copies.append(f"{unlisted} more")
        return f"to everyone on it ({listed(copies)})" if copies else "to everyone on it"

    def _argument(self, key: str, value: Any) -> str:
        longest = _LONGEST_DESTINATION if key in self._in_full else _LONGEST_TEXT
        (recorded,) = redact_value({key: value}, 2 * longest).values()
        phrase = self._value(key, recorded, longest, value)
        reached, mentioned = self._left_out(key, value, phrase)
        if reached:
            phrase += f" (which also reaches {listed(list(map(shown_value, reached)))})"
        if mentioned:
            phrase += f" (which also mentions {listed(list(map(shown_value, mentioned)), _MOST_ITEMS)})"
        return phrase

    def _value(self, key: str, value: Any, longest: int, original: Any = None) -> str:
        """`value` is redacted, and that may have cut a list. `original` is as the call has it."""
        if isinstance(value, dict):
            members = [
                f"{_label(name)} {self._value(name, member, longest)}" for name, member in value.items()
            ]
            return f"({listed(members, _MOST_ITEMS)})"
        if isinstance(value, list):
            shown = value if names_a_recipient(key) else value[:_MOST_ITEMS]
            phrases = [self._value(key, member, longest) for member in shown]
            count = len(original) if isinstance(original, list | tuple) else len(value)
            return listed([*phrases, f"{count - len(shown)} more"] if count > len(shown) else phrases)
        if value is None or isinstance(value, bool):
            return {None: "none", True: "yes", False: "no"}[value]
        if names_an_object(key) and self._lookups < _MOST_LOOKUPS:
            self._lookups += 1
            if title := self._seen.title_of(key, str(value)):
                self._titles.append(title)
                # People know an issue by its number too, and a name does not say for sure who is reached.
                keeps_id = _SHORT_ID.fullmatch(str(value)) or names_a_recipient(key)
                return f"{shown_value(str(value))} {named(title)}" if keeps_id else named(title)
        return shown_value(value, longest) if isinstance(value, str) else str(value)

    def _left_out(self, argument: str, value: Any, phrase: str) -> tuple[list[str], list[str]]:
        """The destinations that an argument's phrase does not show, and the other addresses that it does not."""
        reached: dict[str, None] = {}
        mentioned: dict[str, None] = {}
        for key, text in texts_of(value, argument):
            if not names_a_recipient(key):
                if redact_value({key: ""}) == {key: REDACTED}:
                    continue
                text = redact(text)
            for found in destinations_of(replace(self._call, arguments={key: text}), self._tier):
                if found.form == "carried link":
                    mentioned[host_of(found.value)] = None
                else:
                    reached[host_of(found.value) if found.form == "link" else redact(found.value)] = None
            mentioned |= dict.fromkeys(emails(text))
        shown = {
            *emails(phrase),
            *map(host_of, links(phrase)),
            *re.split(r'[\s",;]+[@#]?|^[@#]', phrase.lower()),
        }
        return (
            [place for place in reached if place not in shown and quoted(place) not in phrase.lower()],
            [address for address in mentioned if address not in shown and address not in reached],
        )


def app_and_action(tool: str) -> tuple[str, list[str]]:
    """Both "Gmail.SendEmail" and "GMAIL_SEND_EMAIL" give the app Gmail, and the words "send" and "email"."""
    toolkit, dot, action = tool.rpartition(".")
    name = words(action)
    if dot:
        return "".join(word.capitalize() for word in words(toolkit)), name
    verb = name.index(verbs[0]) if (verbs := verbs_of(name)) else 0
    if tool.isupper() and 0 < verb < len(name) - 1:
        return " ".join(name[:verb]).title(), name[verb:]
    return "", name


def _with_object(action: list[str], key: str) -> list[str]:
    """The action's words, made ready for a title: "trash the email", or "move to trash the message"."""
    sort = sort_of(key)
    if len(action) > 1 and (not sort or sorts_named(sort) == sorts_named(action[-1:])):
        return [*action[:-1], *(() if action[-2] in ("a", "an", "the") else ("the",)), action[-1]]
    return [*action, "the", *sort] if sort else action


def _label(key: str) -> str:
    """A key is the model's text too, where a tool takes any."""
    if _PLAIN_KEY.fullmatch(key):
        name = words(key)
        return " ".join(name[:-1] if name[-1] in _ID_WORDS[:2] and len(name) > 1 else name)
    return quoted(key, _LONGEST_TEXT)
