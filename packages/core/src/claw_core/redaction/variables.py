"""Which of the variables and headers that a server is handed hold secrets."""

import re
from collections.abc import Mapping

from claw_core.redaction.certainty import NameKind, kind_of, looks_generated
from claw_core.text import squash, words

#: A name with one of these anywhere in it may be a secret's.
SECRET_NAME = re.compile(r"(?i)key|token|secret|passw|credential")
# Key and token count at the end of a word, so that APIKEY does, and TOKENIZER and KEYSPACE do not.
_SECRET_WORD = re.compile(
    r"(?:key|token|authorization|cookie)(?:s|value|pass)?\d*$|apikey|secret|credential|passw|passphrase"
)
_PLACE_NAME = re.compile(r"(?:(?<!pro)file|path|dir|tokenurl)\d*$")
_START_OF_PATH = re.compile(r"[/\\~.]|[A-Za-z]:[/\\]")
_PLAIN_PLACE = re.compile(r"[\w/\\.: -]+")


def secrets_in(table: Mapping[str, str]) -> list[str]:
    """The values that are secrets, without a scheme such as Bearer."""
    bare = {name: re.sub(r"(?i)^(bearer|basic|token) +", "", value) for name, value in table.items()}
    return [value for name, value in bare.items() if _is_secret(name, value)]


def _is_secret(name: str, value: str) -> bool:
    if _PLACE_NAME.search(squash(name)) and _is_place(value):
        return False
    if any(map(_SECRET_WORD.search, words(name))):
        return True
    # A name such as KEYSPACE needs a second sign, in the value or in the rest of the name.
    has_sign = looks_generated(value) or kind_of(name) is not NameKind.ORDINARY
    return has_sign and bool(SECRET_NAME.search(name))


def _is_place(value: str) -> bool:
    """Some programs take the secret itself where they ask for its file."""
    return bool(_START_OF_PATH.match(value) or (_PLAIN_PLACE.fullmatch(value) and not looks_generated(value)))
