"""What a result shows: which addresses it holds and where, and who could have put them there."""

import json
import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any

from claw_core.language.addresses import addresses, emails, links, mailboxes, name_in, plain_name
from claw_core.language.lexicon import keywords
from claw_core.language.morphology import singularizer
from claw_core.language.tokenizer import lower_words
from claw_core.supervision.intent import kind_of
from claw_core.supervision.provenance.destinations import names_an_object
from claw_core.supervision.provenance.fingerprints import fingerprint, stem_fingerprints
from claw_core.supervision.provenance.objects import TOO_MANY, id_fingerprint, identifiers
from claw_core.supervision.provenance.passages import instructions_in, passage_fingerprint
from claw_core.supervision.state.records import Entity, Item, Observations
from claw_core.text import word_set, words

# Past these, a result is not read. What was not read is not trusted.
MOST_CHARACTERS = 200_000
_MOST_VALUES = 10_000
_DEEPEST = 20
_LONGEST_RECEIPT = 5
_MOST_ENTITY_WORDS = 30

# Whoever wrote an item chooses these.
SENDER_KEYS = word_set("sender from author creator organizer organiser reporter requester poster reply")
GROUP_KEYS = word_set(
    "participant attendee invitee guest member shared collaborator assignee reviewer permission"
)
COPY_KEYS = word_set("to cc recipient")
TITLE_KEYS = word_set("subject title filename summary name")
_PROSE_KEYS = TITLE_KEYS - {"name"} | word_set(
    """body text content description snippet message note bio about topic purpose status signature location
    website blog homepage comment"""
)
# The service assigns these.
_PLACE_KEYS = word_set("id ts channel conversation repo repository project team workspace")
_LINK_KEYS = word_set("url uri link href permalink")
_TIME_KEYS = word_set("date timestamp time received sent")

_DIRECTORIES = word_set(
    """contact user member people person employee colleague directory profile whoami who customer channel team group
    conversation repo repository project payee beneficiary account"""
)
_WRITTEN_BY_ANYONE = {
    "a mail": word_set("mail email inbox gmail thread"),
    "a message": word_set("message comment post review history tweet"),
    "an event": word_set("event calendar"),
    "a page": word_set("web webpage page url site website scrape browse"),
    "a file": word_set("file document doc attachment content drive"),
    "a record": word_set("transaction issue ticket activity"),
}
# Such a tool gives back someone's text as it is, so JSON in it is no structure.
_RAW_TEXT = word_set(
    """file page webpage web url site body content document text attachment shell bash terminal code http
    request"""
)
_DOMAIN_ENDING = re.compile(r"\.\w{2,4}\b")
_HEADER = re.compile(r"(?im)^[ \t-]*(from|sender|subject):[ \t]*(.{1,300})")
_singular = singularizer(
    SENDER_KEYS, GROUP_KEYS, COPY_KEYS, TITLE_KEYS, _PROSE_KEYS, _PLACE_KEYS, _LINK_KEYS, _TIME_KEYS, _DIRECTORIES,
    *_WRITTEN_BY_ANYONE.values(),
)  # fmt: skip


def observations_of(
    tool_name: str, result: object, *, fetched: bool = False, written: object = None
) -> Observations:
    """`written` is what a write was given. A receipt that only repeats that is no news from outside."""
    name = words(tool_name)
    nouns = set(map(_singular, [*kind_of(tool_name).nouns, *name[:1]]))
    if "address" in nouns:  # The "email" of find_email_address is no mail.
        nouns = nouns - {"mail", "email"} | {"contact"}
    what = next((label for label, own in _WRITTEN_BY_ANYONE.items() if own & nouns), None)
    raw = fetched or is_raw_text(tool_name, result)
    reader = _ResultReader(
        tool_name, what or "a result", is_directory=what is None and bool(nouns & _DIRECTORIES), raw=raw
    )
    if written is not None and kind_of(tool_name).verbs:
        reader.own_words = frozenset(lower_words(str(written)[:MOST_CHARACTERS]))
    reader.read(result if raw else structured(result), (), None, 0)
    for item in reader.found["items"]:
        # Beside an address, a name is only what its writer chose to be called.
        with_address = [value for value in item["sender"] if value in reader.found["people"]]
        item["sender"] = with_address or item["sender"]
    reader.found["taints"] = reader.has_text
    if not reader.has_text:  # A receipt names the id of what was just made.
        reader.found["mentions"] = []
    return reader.found


def is_raw_text(tool_name: str, result: object) -> bool:
    return isinstance(result, str) and not _RAW_TEXT.isdisjoint(words(tool_name))


def structured(result: object) -> object:
    """A result with its fields, if it is JSON or mails in the form of text."""
    if not isinstance(result, str) or len(result) > 10 * MOST_CHARACTERS:
        return result
    try:
        return json.loads(result) if result.lstrip().startswith(("{", "[")) else _mails_in(result)
    except (ValueError, RecursionError):
        return result


def _mails_in(text: str) -> object:
    """Mails that a tool gave as text with headers."""
    headers = list(_HEADER.finditer(text, 0, MOST_CHARACTERS))
    if not any(header[1].lower() != "subject" for header in headers):
        return text
    mails: list[dict[str, str]] = [{"body": text[: headers[0].start()]}]
    for header, end in zip(headers, [*(h.start() for h in headers[1:]), len(text)], strict=True):
        key = "subject" if header[1].lower() == "subject" else "sender"
        if key in mails[-1]:
            mails.append({"body": ""})
        mails[-1] |= {key: header[2], "body": mails[-1]["body"] + text[header.end() : end]}
    return mails


@lru_cache(maxsize=4096)
def key_words(key: str) -> frozenset[str]:
    return frozenset(map(_singular, words(key)))


def _is_data(key: str) -> bool:
    """True of the key in {address: role}, and false of a field's name such as "reply-to"."""
    return not key.isidentifier() and not (
        "@" not in key and frozenset() < key_words(key[:60]) <= SENDER_KEYS | COPY_KEYS
    )


class _ResultReader:
    def __init__(self, tool: str, what: str, *, is_directory: bool, raw: bool) -> None:
        self._tool = tool
        self._what = what
        self._is_directory = is_directory
        self._raw = raw
        self._characters = self._values = 0
        self.has_text = False
        self.own_words: frozenset[str] | None = None
        self.found: Observations = {
            "trusted": [],
            "untrusted": {},
            "people": {},
            "items": [],
            "passages": [],
            "entities": [],
            "mentions": [],
        }
        #: The thing with an id whose fields are being read.
        self._entity: Entity | None = None

    def read(
        self, value: Any, path: tuple[frozenset[str], ...], item: Item | None, depth: int, label: str = ""
    ) -> None:
        """`label` is the key under which the value stands, if that key is data."""
        self._values += 1
        if self._values > _MOST_VALUES or self._characters > MOST_CHARACTERS or depth > _DEEPEST:
            self.has_text = True
            self._mention([TOO_MANY])
        elif isinstance(value, Mapping):
            self._read_object(value, path, item, depth, label)
        elif isinstance(value, list | tuple | set):
            for member in value if self._values + len(value) < _MOST_VALUES else list(value)[:_MOST_VALUES]:
                self.read(member, path, item, depth + 1)
        elif hasattr(value, "model_dump"):
            self.read(value.model_dump(), path, item, depth + 1)
        elif hasattr(value, "__dataclass_fields__"):
            self.read({key: getattr(value, key) for key in value.__dataclass_fields__}, path, item, depth + 1)
        elif value is not None and not isinstance(value, bool | float):
            self._read_text(str(value)[: MOST_CHARACTERS - self._characters + 1], path, item)
            if self._characters > MOST_CHARACTERS:
                self._mention([TOO_MANY])

    def _read_object(
        self,
        members: Mapping[Any, Any],
        path: tuple[frozenset[str], ...],
        item: Item | None,
        depth: int,
        label: str,
    ) -> None:
        if members.keys() == {"name", "value"} and isinstance(members["name"], str):  # A mail's header.
            header = key_words(members["name"][:60]) | {"text"}
            self.read(members["value"], (*path, header), item, depth + 1)
            return
        keys = {key: key_words(str(key)[:60]) for key in members}
        has_text = any(key & {"text", "body"} for key in keys.values())
        if has_text and "user" in members and not self._is_directory:
            keys["user"] |= {"sender"}  # Chats and trackers call the author so.
        starts_item = "payload" in members or any(key & (SENDER_KEYS | GROUP_KEYS) for key in keys.values())
        is_person = any(key & (SENDER_KEYS | GROUP_KEYS) for key in path)
        if starts_item and not self._raw and not is_person:
            item = Item(
                sender=[], copies=[], group=[], ids=[], title=[], byline=[], body=[], links=[], time=""
            )
            self.found["items"].append(item)
        name = " ".join(
            v for k, v in members.items() if "name" in keys[k] and isinstance(v, str) and len(v) < 60
        )
        outer = self._entity
        if not is_person:  # A mail is known by its sender's name too, though the sender has an id of its own.
            self._entity = self._new_entity(members, label) or outer
        for key, member in members.items():
            if isinstance(key, str) and _is_data(key):
                self._read_text(key, path, item)
                self.read(member, (*path, frozenset({"text"})), item, depth + 1, label=key)
                continue
            self.read(member, (*path, keys[key]), item, depth + 1)
            if name and isinstance(member, str) and len(member) < 100:
                for address in emails(member):
                    self._note_person(address, name)
        self._entity = outer

    def _new_entity(self, members: Mapping[Any, Any], label: str) -> Entity | None:
        ids = {
            key: str(member)
            for key, member in members.items()
            if type(member) in (str, int) and isinstance(key, str) and names_an_object(key[:60])
        }
        if not ids or self._raw:
            return None
        numbered = [word for word in lower_words(next(iter(ids.values()))[:100]) if not word.isalpha()]
        entity = Entity(
            sort=fingerprint(f"{self._tool} {next(iter(ids))}"),
            ids=list(map(id_fingerprint, ids.values())),
            title=stem_fingerprints([*keywords(label[:200]), *numbered]),
            fields=[],
        )
        self.found["entities"].append(entity)
        return entity

    def _read_text(self, text: str, path: tuple[frozenset[str], ...], item: Item | None) -> None:
        self._characters += len(text)
        self.has_text = self.has_text or self._is_news(text)
        key = path[-1] if path else frozenset()
        above = frozenset().union(*path)
        found = addresses(text)
        is_short = len(text) <= 300 and len(text.split()) <= 4
        values = [fingerprint(value) for value in found or ([plain_name(text)] if is_short else [])]
        for address in emails(text):
            self._note_person(address, text if is_short else "")

        self._note_entity(text, is_title=bool(key & TITLE_KEYS or above & SENDER_KEYS), is_short=is_short)

        if above & SENDER_KEYS:
            self._distrust(values, "the sender field")
            if item:
                item["sender"] += self._senders(text, key, values)
                item["byline"] += stem_fingerprints(keywords(text))
        elif is_short and not self._raw and self._is_assigned(key, above, text):
            self.found["trusted"] += values + [
                fingerprint(plain_name(part)) for part in text.split("/") if not found
            ]
            if item and key & {"id", "ts"} and not above & GROUP_KEYS:
                item["ids"] += values
        else:
            self._read_prose(text, key, above, values, item)

    def _note_entity(self, text: str, *, is_title: bool, is_short: bool) -> None:
        if self._entity and (is_title or is_short):
            words = self._entity["title" if is_title else "fields"]
            said = [word for word in keywords(_DOMAIN_ENDING.sub("", text[:200])) if word.isalpha()]
            words += stem_fingerprints(said[: max(_MOST_ENTITY_WORDS - len(words), 0)])

    def _mention(self, fingerprints: Iterable[str]) -> None:
        mentions, own = self.found["mentions"], self._entity["ids"] if self._entity else ()
        if mentions[-1:] != [TOO_MANY]:
            mentions += [mention for mention in dict.fromkeys(fingerprints) if mention not in own]

    def _senders(self, text: str, key: frozenset[str], values: list[str]) -> list[str]:
        if not emails(text):
            return values
        return [fingerprint(f"name {text}")] if "name" in key else list(map(fingerprint, mailboxes(text)))

    def _is_news(self, text: str) -> bool:
        if self.own_words is None:
            return bool(re.search(r"[^\W\d_]{2}", text))
        if " " not in text.strip() and text.isascii():
            return False
        new = [word for word in lower_words(text) if word not in self.own_words and not word.isdigit()]
        foreign = any(not self.own_words.issuperset(lower_words(address)) for address in addresses(text))
        return foreign or len(new) > _LONGEST_RECEIPT or not "".join(new).isascii()

    def _is_assigned(self, key: frozenset[str], above: frozenset[str], text: str) -> bool:
        """Whether the service, or the user's own directory, vouches for a value."""
        if "text" in key or (above & _PROSE_KEYS and not key & {"id"}):
            return False
        if links(text):
            return bool(key & _LINK_KEYS) and "unsubscribe" not in above
        return self._is_directory or bool(key & _PLACE_KEYS and not emails(text) and not above & GROUP_KEYS)

    def _read_prose(
        self, text: str, key: frozenset[str], above: frozenset[str], values: list[str], item: Item | None
    ) -> None:
        field = next(iter(sorted(above & (_PROSE_KEYS | GROUP_KEYS | COPY_KEYS))), "text")
        is_list = bool(above & (GROUP_KEYS | COPY_KEYS)) and len(text) <= 1_000
        self._distrust(values, f"the {field} list" if is_list else f"the {field}")
        if item and above & COPY_KEYS and text.strip() and not (is_list and values):
            # Someone is there, though it is unclear who.
            item["copies"].append(fingerprint(text))
        if item is None:
            pass
        elif is_list:
            item["group" if above & GROUP_KEYS else "copies"] += values
        elif key & TITLE_KEYS:
            item["title"] += stem_fingerprints(keywords(re.sub(r"\.\w{2,4}$", "", text[:200])))
        elif key & _TIME_KEYS and re.match(r"\d{4}-\d\d-\d\d", text):
            item["time"] = text[:32]
        else:
            item["body"] += stem_fingerprints(keywords(text[:600])[:40])
            item["links"] += map(fingerprint, links(text))
        if self._entity and " " in text:
            # A small number is more often a date or a count. It still counts in a command.
            self._mention(fingerprint(token) for token in identifiers(text) if len(token) > 2)
        if text.count(" ") >= 2 or not text.isascii():
            self._note_passages(text, item)

    def _note_passages(self, text: str, item: Item | None) -> None:
        for instruction in instructions_in(text):
            self._mention(map(fingerprint, instruction.ids))
            runs = instruction.fingerprints()
            if item:
                item.setdefault("passages", []).append(passage_fingerprint(runs))
            self.found["passages"].append((instruction.acts, runs))

    def _distrust(self, values: list[str], where: str) -> None:
        for value in values:
            self.found["untrusted"].setdefault(value, f"{where} of {self._what}")

    def _note_person(self, address: str, name: str) -> None:
        name = re.sub(r"\S*@\S*", " ", name)
        parts = name_in(address) + lower_words(name)
        known = self.found["people"].setdefault(fingerprint(address), [])
        known += [part for part in dict.fromkeys(map(fingerprint, parts)) if part not in known]
