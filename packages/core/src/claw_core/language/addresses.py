"""Finding mail addresses, links, account numbers and paths in text."""

import re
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
# A bank account or a telephone number.
NUMBER = re.compile(r"\b[A-Z]{2}[0-9]{2}[A-Z0-9]{10,30}\b|\+[0-9][0-9 ()-]{6,18}[0-9]")
_CODE_ENDINGS = (
    "py|pyi|js|jsx|ts|tsx|rs|go|java|kt|rb|php|c|h|cpp|cs|swift|sh|sql|css|html|toml|yaml|yml|json"
)
SOURCE_PATH = re.compile(rf"\w\.(?:{_CODE_ENDINGS})\b")
PATH = re.compile(rf"[\w./-]{{1,200}}\.(?:{_CODE_ENDINGS}|md|rst|txt|csv|tsv|docx|xlsx|pdf)\b")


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
