"""The address to which a browser goes after consent."""

import re
from urllib.parse import urlsplit

from claw_core.errors import ClawError

_LONGEST_URL = 2_000
# Browsers and servers disagree on the host of an address that holds one of these.
_AMBIGUOUS = re.compile(r"[\s\\]")


def checked_return_url(url: object, option: str = "return_url") -> str | None:
    """Give the address without the spaces round it. No message repeats it, as it may hold a secret."""
    if url is None:
        return None
    if not isinstance(url, str):
        raise ClawError(f"{option} must be text, not {type(url).__name__}.")
    url = url.strip()
    if len(url) > _LONGEST_URL:
        raise ClawError(f"{option} may have {_LONGEST_URL:,} characters, and this has {len(url):,}.")
    if not _is_whole_web_address(url):
        raise ClawError(
            f'{option} must be a whole web address, such as "https://app.example.com/chat", '
            "with no password, space or backslash in it."
        )
    return url


def _is_whole_web_address(url: str) -> bool:
    if _AMBIGUOUS.search(url) or not url.isprintable():
        return False
    try:
        parts = urlsplit(url)
        has_host = bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
    return has_host and parts.scheme in ("http", "https") and "@" not in parts.netloc
