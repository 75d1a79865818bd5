"""What an argument may become after claw has judged it.

Frameworks validate a tool's arguments with pydantic, which turns "07" into 7 and "yes" into True. claw does not see
the parameter's type, so it tries each type that a value could be read as. pydantic itself reads booleans,
timestamps and durations. The other readers are wider than pydantic, because a tool may also pass a text to
pydantic 1, `Decimal`, the file system or an HTTP client.
"""

import functools
import json
import posixpath
import re
import stringprep
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import UTC, datetime, time, timedelta
from ipaddress import ip_address
from typing import Any
from urllib.parse import unquote, urlsplit
from uuid import UUID

_DEFAULT_PORTS = {"http": 80, "https": 443, "ws": 80, "wss": 443, "ftp": 21}
_LONGEST_HOST = 254
_DATE_START = re.compile(r"\d{4}-")

#: Gives the value of one type that a text stands for, or raises one of `_UNREADABLE`.
Reader = Callable[[str], object]
_UNREADABLE = (ValueError, OverflowError, OSError)


@functools.cache
def _validator(kind: type) -> Callable[[object], Any]:
    from pydantic import TypeAdapter  # It is slow to import, and only a rule on an argument needs it.

    return TypeAdapter[Any](kind).validate_python


def _number(text: str) -> int | float:
    if text.lower() in ("true", "false"):
        return int(text.lower() == "true")
    # pydantic skips leading zeros before it looks for a sign.
    digits = re.sub(r"^\+?0+(?=-)", "", text.replace("_", ""))
    with suppress(ValueError):
        return int(re.sub(r"\.0*$", "", digits))  # A float would round a long id.
    number = float(digits)
    return int(number) if number.is_integer() else number


def _number_or_text(text: str) -> int | float | str:
    try:
        return _number(text)
    except ValueError:
        return text


def _boolean(text: str) -> object:
    return _validator(bool)(_number_or_text(text))


def _duration(text: str) -> object:
    return _validator(timedelta)(_number_or_text(text))


def _moment(text: str) -> datetime:
    """A date counts as its midnight, and a time with no zone as UTC."""
    if _DATE_START.match(text):
        moment = datetime.fromisoformat(text.upper())
    else:
        moment = _validator(datetime)(_number(text))
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


def _day(text: str) -> str:
    """pydantic takes a midnight in any zone for a date."""
    moment = datetime.fromisoformat(text.upper()) if _DATE_START.match(text) else _moment(text)
    if moment.time() != time():
        raise ValueError("not a whole day")
    return moment.date().isoformat()


def _path(text: str) -> str:
    if not text:
        raise ValueError("not a path")
    return posixpath.normpath(re.sub(r"[/\\]+", "/", text)).lower()


def _url(text: str) -> str:
    """As a browser reads it, less the login and the default port."""
    scheme, _, rest = re.sub(r"[\t\r\n]", "", text).replace("\\", "/").lower().partition(":")
    if scheme not in _DEFAULT_PORTS:
        raise ValueError("not a web address")
    parts = urlsplit(f"{scheme}://{rest.lstrip('/')}")
    # Invisible characters are dropped from a host's name. Encoding a long name would take quadratic time.
    host = "".join(letter for letter in unquote(parts.hostname or "") if not stringprep.in_table_b1(letter))
    host = host[:_LONGEST_HOST].encode("idna").decode().rstrip(".")
    port = "" if parts.port in (None, _DEFAULT_PORTS[scheme]) else f":{parts.port}"
    query = f"?{parts.query}" if parts.query else ""
    return f"{scheme}://{host}{port}{_path('/' + unquote(parts.path))}{query}"


def _ip_address(text: str) -> object:
    return ip_address(int(text) if text.isdigit() else text)


def _uuid(text: str) -> UUID:
    return UUID(text.lower())


def _unicode(text: str) -> str:
    """Mail addresses and host names are normalised like this before they are used."""
    return unicodedata.normalize("NFKC", text).lower()


_TEXT_READERS: tuple[Reader, ...] = (_number, _uuid, _path, _url, _unicode)
_READERS: tuple[Reader, ...] = (*_TEXT_READERS, _boolean, _moment, _day, _duration, _ip_address)


def _read(reader: Reader, text: str) -> object:
    try:
        return reader(text.strip())
    except _UNREADABLE:
        return None


@functools.lru_cache(maxsize=4096)
def _readings(wanted: str) -> list[tuple[Reader, object]]:
    readings = [(reader, _read(reader, wanted)) for reader in _READERS]
    return [(reader, value) for reader, value in readings if value is not None]


def may_equal(wanted: str, text: str) -> bool:
    """Whether there is a type as which both give the same value."""
    return any(_read(reader, text) == value for reader, value in _readings(wanted))


def spellings(text: str, pattern: str) -> Iterator[str]:
    """How the text would be written after each conversion, for a wildcard pattern to be tried on."""
    # Any number is also a timestamp, so only a pattern for a date is tried on dates.
    readers = (*_TEXT_READERS, _moment) if _DATE_START.match(pattern) else _TEXT_READERS
    for reader in readers:
        value = _read(reader, text)
        if value is not None:
            yield value.isoformat() if isinstance(value, datetime) else str(value)


def as_flag(value: object) -> bool:
    """A value as pydantic reads a boolean, or else as `if value:` does in a tool that nothing validates."""
    read = _read(_boolean, str(value))
    return bool(value if read is None else read)


def decoded(value: object) -> object:
    """What a text holds as JSON. None if it is no text, or no JSON."""
    if not isinstance(value, str) or not value.lstrip().startswith(("[", "{", '"')):
        return None
    try:
        return json.loads(value)
    except (ValueError, RecursionError):
        return None
