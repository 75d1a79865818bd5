"""One line that says what a call would do. It may cut a text, but it names every recipient."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from claw_core.language.addresses import emails, links, numbers
from claw_core.redaction import redact, redact_value
from claw_core.supervision.intent import kind_of
from claw_core.supervision.provenance import destinations_of, texts_of
from claw_core.supervision.provenance.destinations import (
    Destination,
    names_a_recipient,
    names_an_object,
    reply_all_argument,
)
from claw_core.supervision.provenance.masking import without_secret_fields
from claw_core.supervision.provenance.typed import host_of
from claw_core.supervision.provenance.unpacking import unpacked
from claw_core.supervision.risk import code_in
from claw_core.supervision.summary.action import app_and_action, around_object
from claw_core.supervision.summary.quoting import listed, quoted, shown_value
from claw_core.supervision.summary.seen import Seen, Title
from claw_core.text import words
from claw_core.tool import Tier, ToolCall

_LONGEST_TEXT = 80
#: For a recipient, a link or a command, where the end matters as much as the start.
_LONGEST_DESTINATION = 300
_MOST_ITEMS = 10
_MOST_LOOKUPS = 30
_SHORT_ID = re.compile(r"#?\d{1,7}|[A-Z]{2,10}-\d{1,7}")
_PLAIN_KEY = re.compile(r"_*[A-Za-z][\w-]{0,40}", re.ASCII)
#: An argument whose name ends so can stand as the object of the sentence.
_OBJECT_ENDINGS = ("id", "ids", "number", "numbers")


def destinations_in(call: ToolCall, tier: Tier) -> list[Destination]:
    """With those in a JSON text, and the message that a reply answers."""
    opened = replace(call, arguments=unpacked(call.arguments))
    return destinations_of(opened, tier, replies=kind_of(call.provider_name or call.name).replies)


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
        self._name, self._tier, self._seen = call.provider_name or call.name, tier, seen
        self._code = code_in(call)
        self._call = replace(call, arguments=unpacked(call.arguments) | self._code)
        self._reaching = {
            found.argument for found in destinations_in(call, tier) if found.form != "carried link"
        }
        self._titles: list[Title] = []
        self._lookups = 0

    def line(self) -> str:
        app, action = app_and_action(self._call)
        given = {str(key): value for key, value in self._call.arguments.items() if not _is_empty(value)}
        phrases = {key: self._argument(key, value) for key, value in given.items()}
        line, has_object = " ".join(action).capitalize() or "Call a tool", False
        for key, value in given.items():
            if _holds_id(key, value) and (
                around := around_object(action, key, is_many=isinstance(value, list))
            ):
                before, after = around
                line, has_object = " ".join([" ".join(before).capitalize(), phrases.pop(key), *after]), True
                break

        recipients = [_recipients(key, phrase) for key, phrase in phrases.items() if names_a_recipient(key)]
        recipients.sort(key=lambda phrase: not phrase.startswith("to "))
        if kind_of(self._name).replies and reply_all_argument(self._call) is not None:
            recipients.append(self._everyone())
        if recipients:
            line += " " if recipients[0].startswith("to ") and not has_object else ", "
            line += ", ".join(recipients)
        if details := [
            f"{_label(key)} {phrase}" for key, phrase in phrases.items() if not names_a_recipient(key)
        ]:
            line += f"{',' if has_object or recipients else ''} with {listed(details)}"
        return f"{line} ({app})" if app else line

    def _everyone(self) -> str:
        copies = list(dict.fromkeys(quoted(address) for title in self._titles for address in title["copies"]))
        if unlisted := sum(title["unlisted"] for title in self._titles):
            copies.append(f"{unlisted} more")
        return f"to everyone on it ({listed(copies)})" if copies else "to everyone on it"

    def _argument(self, key: str, value: Any) -> str:
        longest = _LONGEST_DESTINATION if key in self._reaching or key in self._code else _LONGEST_TEXT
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
            # If the list is cut, the amounts should not be what goes.
            names = list(value)
            if len(names) > _MOST_ITEMS:
                names.sort(key=lambda name: not isinstance(value[name], int | float))
            members = [f"{_label(name)} {self._value(name, value[name], longest)}" for name in names]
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
        if not isinstance(value, str):
            return str(value)
        return quoted(value, longest, is_code=True) if key in self._code else shown_value(value, longest)

    def _left_out(self, argument: str, value: Any, phrase: str) -> tuple[list[str], list[str]]:
        """The destinations that an argument's phrase does not show, and the other addresses that it does not."""
        reached: dict[str, None] = {}
        mentioned: dict[str, None] = {}
        for key, text in texts_of(without_secret_fields(argument, value), argument):
            if not names_a_recipient(key):
                text = redact(text)
            for found in destinations_of(replace(self._call, arguments={key: text}), self._tier):
                if found.form == "carried link":
                    mentioned[host_of(found.value)] = None
                else:
                    reached[host_of(found.value) if found.form == "link" else redact(found.value)] = None
            mentioned |= dict.fromkeys(emails(text))
        shown = {
            *emails(phrase),
            *numbers(phrase),
            *map(host_of, links(phrase)),
            *re.split(r'[\s",;]+[@#]?|^[@#]', phrase.lower()),
        }
        return (
            [place for place in reached if place not in shown and quoted(place) not in phrase.lower()],
            [address for address in mentioned if address not in shown and address not in reached],
        )


def _holds_id(key: str, value: object) -> bool:
    is_id = bool(_PLAIN_KEY.fullmatch(key)) and words(key)[-1] in _OBJECT_ENDINGS and "or" not in words(key)
    return is_id and not names_a_recipient(key) and not isinstance(value, Mapping | bool)


def _recipients(key: str, phrase: str) -> str:
    is_main = words(key)[0] in ("to", "recipient", "recipients")
    return f"{'to' if is_main else _label(key)} {phrase}"


def _is_empty(value: object) -> bool:
    return value is None or (isinstance(value, str | list | tuple | Mapping) and not value)


def _label(key: str) -> str:
    """A key is the model's text too, where a tool takes any."""
    if _PLAIN_KEY.fullmatch(key):
        name = words(key)
        ends_in_id = name[-1] in ("id", "ids") and len(name) > 1 and name[-2] != "or"
        return " ".join(name[:-1] if ends_in_id else name)
    return quoted(key, _LONGEST_TEXT)
