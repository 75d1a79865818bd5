"""Finding mail addresses, links, account numbers and paths in text."""

import re
from collections.abc import Callable
from email.utils import getaddresses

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
_DOT_IN_LINK = re.compile(r"(?i)\.(?:\w|(?<=www\.))")
# A bank account or a telephone number.
NUMBER = re.compile(r"\b[A-Z]{2}[0-9]{2}[A-Z0-9]{10,30}\b|\+[0-9][0-9 ()-]{6,18}[0-9]")
_ACCOUNT_OPENING = re.compile(r"[A-Z][A-Z][0-9]")
_CODE_ENDINGS = (
    "py|pyi|js|jsx|ts|tsx|rs|go|java|kt|rb|php|c|h|cpp|cs|swift|sh|sql|css|html|toml|yaml|yml|json"
)
SOURCE_PATH = re.compile(rf"\w\.(?:{_CODE_ENDINGS})\b")
PATH = re.compile(rf"[\w./-]{{1,200}}\.(?:{_CODE_ENDINGS}|md|rst|txt|csv|tsv|docx|xlsx|pdf)\b")

_Mask = str | Callable[[re.Match[str]], str]


def emails(text: str) -> list[str]:
    if "@" not in text:
        return []
    # An address holds no space, and the pattern is slow, so it is spared the other words. So is a link's.
    parts = [part for part in text.split() if "@" in part]
    return [address.lower() for address in EMAIL.findall(" ".join(parts))]


def name_in(address: str) -> list[str]:
    """The words before the @."""
    return re.findall(r"[^\W\d_]+", address.partition("@")[0])


def mailboxes(header: str) -> list[str]:
    """The addresses of a From header, without any that only stand in a display name."""
    # Parsers differ on a name that is an unquoted address, so the brackets decide first.
    bare = re.sub(r'"(?:[^"\\]|\\.){0,300}"|\([^()]{0,300}\)', " ", header)
    real = re.findall(r"<([^<>]{1,320})>", bare) or [address for _, address in getaddresses([bare[:1_000]])]
    return emails(" ".join(real)) or emails(header)


def _may_link(text: str) -> bool:
    """A quick test that most prose fails, as its full stops come before a space."""
    return "://" in text or bool(_DOT_IN_LINK.search(text))


def mask_addresses(text: str, email: _Mask = " ", link: _Mask = " ") -> str:
    """Put something else in the place of each mail address, and then of each link."""
    if "@" in text:
        text = EMAIL.sub(email, text)
    return LINK.sub(link, text) if _may_link(text) else text


def links(text: str) -> list[str]:
    if not _may_link(text):
        return []
    parts = [part for part in text.split() if "." in part or "://" in part]
    return [plain_link(link) for link in LINK.findall(" ".join(parts))]


def numbers(text: str) -> list[str]:
    if "+" not in text and not _ACCOUNT_OPENING.search(text):
        return []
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
