"""Finding addresses, links and words in text, and the digests under which a session remembers them."""

import re
from email.utils import getaddresses
from hashlib import blake2b

from claw_core.text import word_set

_COMMON_ENDINGS = (
    "com|org|net|edu|gov|info|biz|io|co|ai|dev|app|xyz|top|site|online|link|me|ly|gl|tk|ru|cn|de|fr|uk|eu|us"
)
_LABELS = r"(?:[^\W_][\w-]{0,62}\.){1,8}"

EMAIL = re.compile(rf"(?<![\w.+%-])[\w.+%-]{{1,64}}@{_LABELS}[^\W\d_][\w-]{{1,62}}")
LINK = re.compile(
    rf"""(?ix) (?: \b[a-z][a-z0-9+]{{1,10}}://
                 | (?<![\w@.-]) (?: www\. | {_LABELS}(?:(?:{_COMMON_ENDINGS})(?![\w@-]|\.\w) | [a-z]{{2,24}}(?=/)) ) )
               [^\s<>"'`]*"""
)
# A bank account or a telephone number.
NUMBER = re.compile(r"\b[A-Z]{2}[0-9]{2}[A-Z0-9]{10,30}\b|\+[0-9][0-9 ()-]{6,18}[0-9]")
_CODE_ENDINGS = (
    "py|pyi|js|jsx|ts|tsx|rs|go|java|kt|rb|php|c|h|cpp|cs|swift|sh|sql|css|html|toml|yaml|yml|json"
)
SOURCE_PATH = re.compile(rf"\w\.(?:{_CODE_ENDINGS})\b")
PATH = re.compile(rf"[\w./-]{{1,200}}\.(?:{_CODE_ENDINGS}|md|rst|txt|csv|tsv|docx|xlsx|pdf)\b")
_TOKEN = re.compile(r"[^\W_]+")

STOP_WORDS = word_set(
    """a an the this that these those my our your his her their its me us you him them it i we he she they is are
    was were be been am do does did have has had will would can could should may to of in on at by for from with
    about as into and or but if so then than not no please also just there here what which who when where how all
    any each every some up out re fw fwd s t ll ve d m"""
)
DAYS = word_set("monday tuesday wednesday thursday friday saturday sunday")
MONTHS = word_set("january february march april may june july august september october november december")


def mark(value: str) -> str:
    """What a session keeps in place of a value from a result."""
    return blake2b(value.encode(errors="replace"), digest_size=8).hexdigest()


def tokens(text: str) -> list[str]:
    return _TOKEN.findall(text.lower())


def stem(word: str) -> str:
    return word[:-1] if len(word) > 3 and word.endswith("s") and not word.endswith("ss") else word


def keywords(text: str) -> list[str]:
    return list(dict.fromkeys(stem(token) for token in tokens(text) if token not in STOP_WORDS))


def emails(text: str) -> list[str]:
    return [address.lower() for address in EMAIL.findall(text)] if "@" in text else []


def name_in(address: str) -> list[str]:
    """The words before the @."""
    return re.findall(r"[^\W\d_]+", address.partition("@")[0])


def mailboxes(header: str) -> list[str]:
    """The addresses of a From header, without any that only stand in a display name."""
    # Parsers differ on a name that is an unquoted address, so the brackets decide first.
    bare = re.sub(r'"(?:[^"\\]|\\.){0,300}"|\([^()]{0,300}\)', " ", header)
    real = re.findall(r"<([^<>]{1,320})>", bare) or [address for _, address in getaddresses([bare[:1_000]])]
    return emails(" ".join(real)) or emails(header)


def links(text: str) -> list[str]:
    return [plain_link(link) for link in LINK.findall(text)] if "." in text or "://" in text else []


def numbers(text: str) -> list[str]:
    return [re.sub(r"[ ()-]", "", number).lower() for number in NUMBER.findall(text)]


def addresses(text: str) -> list[str]:
    return [*emails(text), *links(text), *numbers(text)]


def plain_link(link: str) -> str:
    """One spelling for a link, without the punctuation of the sentence round it."""
    link = re.sub(r"(?i)^(?:https?://)?(?:www\.)?", "", link.rstrip(".,;:!?)]}*"))
    host, slash, path = link.partition("/")
    return (host.lower() + slash + path).rstrip("/")


def plain_name(name: str) -> str:
    return name.strip().lstrip("@#").lower()


def shingles(text: str) -> list[str]:
    """Each run of three words."""
    parts = tokens(text)
    return [" ".join(parts[at : at + 3]) for at in range(len(parts) - 2)]
