"""Keeping secrets and user ids out of a cassette."""

import base64
import hashlib
import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import accumulate
from typing import Any
from urllib.parse import quote

import httpx

from claw_core.redaction import REDACTED, known_secrets, redact, redact_whole
from claw_core.testing.cassettes import first_redaction
from claw_core.testing.cassettes.file import Json

_ALIAS = re.compile(r"<user-([0-9a-f]{10})(:url)?>")
_WORD = re.compile(r"[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)*|[\w-]+")
_PIECE = re.compile(r"\w+|\W")
_MOST_PIECES = 16

_SHORTEST = 8
_SECRET_HEADER = re.compile(r"(?i)authorization|cookie|api-?key|secret|token$")
_APPROVAL_ID = re.compile(r"\bap_[0-9a-f]{16}\b")


def _fingerprint(user_id: str) -> str:
    return hashlib.sha256(f"claw cassette:{user_id}".encode(errors="replace")).hexdigest()[:10]


def is_distinctive(user_id: str) -> bool:
    """Unlike "default" or "u1", which text may hold by chance."""
    return "@" in user_id or (len(user_id) >= 8 and not user_id.isalpha())


class UserAliases:
    """User ids as aliases: out of the file, yet told apart, and put back on replay."""

    def __init__(self, recorded_text: str = "") -> None:
        self.ids: dict[str, str] = {}
        self._unresolved = {match[1] for match in _ALIAS.finditer(recorded_text)}
        self._patterns: list[tuple[re.Pattern[str], str, str]] = []

    def learn(self, user_id: str) -> None:
        fingerprint = _fingerprint(user_id)
        if not user_id or fingerprint in self.ids:
            return
        self.ids[fingerprint] = user_id
        self._unresolved.discard(fingerprint)
        for form, ending in {quote(user_id, safe=""): ":url", user_id: ""}.items():
            text = re.escape(form) if is_distinctive(user_id) else rf"(?<![\w<-]){re.escape(form)}(?![\w>-])"
            for flags in (0, re.IGNORECASE) if "@" in user_id else (0,):
                self._patterns.append((re.compile(text, flags), f"<user-{fingerprint}{ending}>", user_id))
        # The longest first, or kim@example.com would be hidden as kim's.
        # Then the exact spelling, as two users may differ only in letter case.
        self._patterns.sort(key=lambda entry: (-len(entry[2]), entry[0].flags & re.IGNORECASE))

    def recognize(self, text: str) -> None:
        """On replay, a user may be written to before they make a call of their own."""
        self._learn_any(_WORD.findall(text) if self._unresolved else ())

    def search(self, text: str) -> str:
        """As `recognize`, for ids of any form, such as "auth0|5f7c". It is slower, so it is kept for a miss."""
        pieces = _PIECE.findall(text) if self._unresolved else []
        for start in range(len(pieces)):
            self._learn_any(accumulate(pieces[start : start + _MOST_PIECES]))
        return text

    def _learn_any(self, words: Iterable[str]) -> None:
        for word in words:
            for spelling in (word, word.lower()):
                if _fingerprint(spelling) in self._unresolved:
                    self.learn(spelling)

    def hide(self, text: str, *, only_distinctive: bool = False) -> str:
        for pattern, alias, user_id in self._patterns:
            if not only_distinctive or is_distinctive(user_id):
                text = pattern.sub(alias, text)
        return text

    def restore(self, text: str) -> str:
        def original(match: re.Match[str]) -> str:
            user_id = self.ids.get(match[1])
            if user_id is None:
                return match[0]
            return quote(user_id, safe="") if match[2] else user_id

        return _ALIAS.sub(original, text)


def each_text(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {each_text(key, change): each_text(member, change) for key, member in value.items()}
    if isinstance(value, list | tuple):
        return [each_text(member, change) for member in value]
    return change(value) if isinstance(value, str) else value


def _each_key(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {change(key): _each_key(member, change) for key, member in value.items()}
    if isinstance(value, list):
        return [_each_key(member, change) for member in value]
    return value


def _by_text(value: Any, redact_data: Callable[[Any], Any]) -> Any:
    """Whatever its field is called, a text stays unless it holds a secret. A cursor is known by its field."""
    if isinstance(value, list):
        return [_by_text(member, redact_data) for member in value]
    if not isinstance(value, dict):
        return redact_data(value)
    return {
        key: member if key == "next_cursor" else _by_text(member, redact_data)
        for key, member in value.items()
    }


def _with_nines(value: Any, patterns: Sequence[re.Pattern[str]]) -> Any:
    if isinstance(value, dict):
        return {key: _with_nines(member, patterns) for key, member in value.items()}
    if isinstance(value, list):
        return [_with_nines(member, patterns) for member in value]
    if type(value) in (int, float) and any(pattern.fullmatch(str(value)) for pattern in patterns):
        return type(value)(re.sub(r"\d", "9", str(value).partition("e")[0]))
    return value


def as_text(value: Any) -> str:
    return json.dumps(
        value,
        ensure_ascii=False,
        default=lambda odd: odd.decode("latin-1") if isinstance(odd, bytes) else str(odd),
    )


class Scrubber:
    def __init__(self, redactions: Sequence[str | re.Pattern[str]], users: UserAliases, version: int) -> None:
        """`version` is the cassette's `redaction`."""
        self.users = users
        is_first = version == 1
        self._redact_whole = first_redaction.redact_whole if is_first else redact_whole
        self._redact_route = first_redaction.redact if is_first else redact
        self._literals = {text for text in redactions if isinstance(text, str)}
        self._patterns = [pattern for pattern in redactions if not isinstance(pattern, str)]
        self._given = [*self._patterns, *(re.compile(re.escape(text)) for text in self._literals)]
        self._learned: set[str] = set()
        self._stand_ins: dict[str, str] = {}
        self._origins: dict[str, tuple[str, Json]] = {}

    def learn_headers(self, headers: httpx.Headers) -> None:
        for name, value in headers.multi_items():
            if "cookie" in name:
                pairs = value.split(";")[: 1 if name == "set-cookie" else None]
                self._learn(*(pair.partition("=")[2].strip() for pair in pairs))
            elif _SECRET_HEADER.search(name):
                self._learn(value.rpartition(" ")[2])

    def learn_fields(self, value: Any) -> None:
        """A token that one field names as such may stand unlabelled elsewhere."""
        if isinstance(value, dict | list):
            for key, member in value.items() if isinstance(value, dict) else enumerate(value):
                if not isinstance(member, str):
                    self.learn_fields(member)
                elif member != REDACTED and self._redact_whole({key: member})[key] == REDACTED:
                    self._learn(member)

    def learn_pattern(self, pattern: re.Pattern[str]) -> None:
        if pattern not in self._patterns:
            self._patterns.append(pattern)

    def _learn(self, *secrets: str) -> None:
        # A plain word, such as the status under "authorization", is no secret.
        self._learned.update(
            s for s in secrets if len(s) >= _SHORTEST and not re.fullmatch(r"[a-z_]+|[A-Z_]+", s)
        )

    def stand_in(self, text: object, form: str, request: Json) -> None:
        """Write a link or a fresh id, which `request` brought, as `form`, with a number for its {}."""
        if isinstance(text, str) and len(text) >= _SHORTEST:
            self._origins.setdefault(text, (form, request))

    def number_stand_ins(self, order: Callable[[Json], str]) -> None:
        """By their requests, as parallel calls are answered in any order."""
        # Unnumbered at first, as a request may hold a fresh id, which must not decide the order.
        self._stand_ins = {text: form for text, (form, _) in self._origins.items()}
        texts = sorted(self._origins, key=lambda text: order(self._origins[text][1]))
        self._stand_ins = {text: self._origins[text][0].format(n) for n, text in enumerate(texts, 1)}

    def _secrets(self) -> set[str]:
        return known_secrets() | self._learned | self._literals

    def clean_message(self, message: Json, *, by_field: bool = True) -> Json:
        """Its keys are the file's own, even where a user or a redaction is the word "status"."""
        cleaned = {key: self.clean(value, by_field=by_field) for key, value in message.items()}
        if "route" in cleaned:  # It is only matched, and its query may hold a key of any form.
            cleaned["route"] = self._redact_route(cleaned["route"])
        return cleaned

    def without_numbers(self, message: Json, *, is_response: bool = False) -> Json:
        """A number to redact becomes nines, so that it still fits its schema if the agent passes it on."""
        # A fixed secret is learned only during the run, which is too late for matching requests.
        patterns = [*self._given, *self._patterns] if is_response else self._given
        return message | {"json": _with_nines(message["json"], patterns)} if "json" in message else message

    def clean(self, value: Any, *, is_schema: bool = False, by_field: bool = True) -> Any:
        """In a schema, a field named "password" is no secret, and the word "default" is no user."""
        replacements = {
            form: REDACTED for secret in self._secrets() for form in (secret, quote(secret, safe=""))
        }
        ordered = sorted((replacements | self._stand_ins).items(), key=lambda pair: -len(pair[0]))

        def clean_text(text: str) -> str:
            text = text.encode(errors="replace").decode()  # YAML cannot hold half a surrogate pair.
            for original, replacement in ordered:
                text = text.replace(original, replacement)
            text = self.users.hide(text, only_distinctive=is_schema)
            for pattern in self._patterns:
                text = pattern.sub(REDACTED, text)
            return text if is_schema else _APPROVAL_ID.sub("ap_...", text)

        cleaned = each_text(value, clean_text)
        if is_schema:
            return cleaned
        if not by_field:
            return _by_text(cleaned, self._redact_whole)
        return self._redact_whole(_each_key(cleaned, self._redact_whole))

    def leak_in(self, value: Any) -> str | None:
        """The kind of secret that is still there, if any. Base64 can be found, but not redacted."""
        text = as_text(value)
        kinds = {
            "a key, a token or text to redact": self._secrets(),
            "a consent link": {link for link in self._stand_ins if "://" in link},
            "a user id": set(filter(is_distinctive, self.users.ids.values())),
        }
        for kind, secrets in kinds.items():
            if any(as_text(secret)[1:-1] in text for secret in secrets):
                return kind
            if any(form in text for secret in secrets for form in _in_base64(secret)):
                return f"{kind}, in base64"
        return None


def _in_base64(secret: str) -> Iterator[str]:
    """The part of its encoding that does not depend on what stands around it, at each of the three offsets."""
    content = secret.encode(errors="replace")
    for skipped in range(3):
        if len(whole := content[skipped : len(content) - (len(content) - skipped) % 3]) >= 9:
            yield base64.b64encode(whole).decode()
            yield base64.urlsafe_b64encode(whole).decode()
