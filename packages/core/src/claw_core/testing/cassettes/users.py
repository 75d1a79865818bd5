"""User ids as aliases: out of the file, yet told apart, and put back on replay."""

import hashlib
import re
from collections.abc import Iterable
from itertools import accumulate
from urllib.parse import quote

_ALIAS = re.compile(r"<user-([0-9a-f]{10})(:url)?>")
_WORD = re.compile(r"[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)*|[\w-]+")
_PIECE = re.compile(r"\w+|\W")
_MOST_PIECES = 16


def _fingerprint(user_id: str) -> str:
    return hashlib.sha256(f"claw cassette:{user_id}".encode(errors="replace")).hexdigest()[:10]


def is_distinctive(user_id: str) -> bool:
    """Unlike "default" or "u1", which text may hold by chance."""
    return "@" in user_id or (len(user_id) >= 8 and not user_id.isalpha())


class Users:
    def __init__(self, recorded_text: str = "") -> None:
        self.ids: dict[str, str] = {}
        self._unmet = {match[1] for match in _ALIAS.finditer(recorded_text)}
        self._patterns: list[tuple[re.Pattern[str], str, str]] = []

    def learn(self, user_id: str) -> None:
        fingerprint = _fingerprint(user_id)
        if not user_id or fingerprint in self.ids:
            return
        self.ids[fingerprint] = user_id
        self._unmet.discard(fingerprint)
        for form, ending in {quote(user_id, safe=""): ":url", user_id: ""}.items():
            text = re.escape(form) if is_distinctive(user_id) else rf"(?<![\w<-]){re.escape(form)}(?![\w>-])"
            for flags in (0, re.IGNORECASE) if "@" in user_id else (0,):
                self._patterns.append((re.compile(text, flags), f"<user-{fingerprint}{ending}>", user_id))
        # The longest first, or kim@example.com would be hidden as kim's.
        # Then the exact spelling, as two users may differ only in letter case.
        self._patterns.sort(key=lambda entry: (-len(entry[2]), entry[0].flags & re.IGNORECASE))

    def recognize(self, text: str) -> None:
        """On replay, a user may be written to before they make a call of their own."""
        self._learn_any(_WORD.findall(text) if self._unmet else ())

    def search(self, text: str) -> str:
        """As `recognize`, for ids of any form, such as "auth0|5f7c". It is slower, so it is kept for a miss."""
        pieces = _PIECE.findall(text) if self._unmet else []
        for start in range(len(pieces)):
            self._learn_any(accumulate(pieces[start : start + _MOST_PIECES]))
        return text

    def _learn_any(self, words: Iterable[str]) -> None:
        for word in words:
            for spelling in (word, word.lower()):
                if _fingerprint(spelling) in self._unmet:
                    self.learn(spelling)

    def hide(self, text: str, *, only_distinctive: bool = False) -> str:
        for pattern, alias, user_id in self._patterns:
            if not only_distinctive or is_distinctive(user_id):
                text = pattern.sub(alias, text)
        return text

    def restore(self, text: str) -> str:
        def original(match: re.Match[str]) -> str:
            user_id = self.ids.get(match[1])
            return match[0] if user_id is None else quote(user_id, safe="") if match[2] else user_id

        return _ALIAS.sub(original, text)
