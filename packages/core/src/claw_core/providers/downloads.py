"""Saving the files of a result in the application's folder."""

import ipaddress
import os
import re
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path
from typing import Any

import httpx

from claw_core.errors import ClawError
from claw_core.providers.api import Api
from claw_core.providers.http import (
    SIZE_LIMIT,
    Connections,
    HttpReply,
    NoReply,
    is_loopback,
    is_private_channel,
)
from claw_core.sans_io import Operation
from claw_core.serialization import digest

#: The request extension that marks a download, and holds its link as the result spelled it.
DOWNLOAD_LINK = "claw_download_link"

_MOST_FILES = 100
_LONGEST_STEM_BYTES = 150
_LONGEST_SUFFIX = 16
_USER_FOLDER = re.compile(r"(?i)claw-user-[0-9a-f]{32}")
_WINDOWS_DEVICE = re.compile(r"(?i)(?:con|prn|aux|nul|com\d|lpt\d) *(?:\.|$)")


class _NotSaved(Exception):
    """The message finishes the sentence "The file was not saved, because"."""


class Downloads:
    """Raises `ClawError` if the folder does not exist, or the limit is not valid."""

    def __init__(self, api: Api, folder: str | os.PathLike[str], max_bytes: int) -> None:
        self._api = api
        self._max_bytes = max_bytes
        self._folder = Path(folder).expanduser().resolve()
        if not os.fspath(folder).strip() or not self._folder.is_dir():
            raise ClawError(f"download_folder names {os.fspath(folder)!r}, which is not a folder.")
        if type(max_bytes) is not int or max_bytes < 1:
            raise ClawError(f"max_download_bytes must be a whole number above 0, not {max_bytes!r}.")

    def folder_of(self, user_id: str) -> Path:
        return self._folder / _folder_name(user_id)

    def save(self, files: Sequence[dict[str, Any]], user_id: str) -> Operation[None]:
        """Give each file its `path` in place of its link, or else a `download_error`."""
        room = self._max_bytes
        for position, file in enumerate(files):
            try:
                if position >= _MOST_FILES:
                    raise _NotSaved(f"only the first {_MOST_FILES} files of a result are")
                content = yield from self._fetch(str(file["s3url"]), room)
                room -= len(content)
                file["path"] = str(self._write(user_id, str(file.get("name") or ""), content))
                del file["s3url"]
            except _NotSaved as cause:
                file.pop("path", None)  # Only claw says where a file is.
                file["download_error"] = f"The file was not saved, because {cause}."

    def _fetch(self, link: str, room: int) -> Operation[bytes]:
        try:
            url = httpx.URL(link)
            is_allowed = may_fetch(url, httpx.URL(self._api.origin))
        except (httpx.InvalidURL, ValueError):
            is_allowed = False
        if not is_allowed:
            raise _NotSaved("its link is not a public https address")
        # Storage is another host, so the API key stays behind. A compressed body could unpack past the limit.
        request = httpx.Request(
            "GET",
            url,
            headers={"accept-encoding": "identity"},
            extensions={SIZE_LIMIT: room, DOWNLOAD_LINK: link},
        )
        reply: HttpReply | NoReply = yield self._api.exchange(Connections(url), request, self._api.timeout)
        if isinstance(reply, NoReply):
            raise _NotSaved(f"the storage gave no whole file: {reply.cause}")
        if reply.status != 200:
            raise _NotSaved(f"the storage answered HTTP {reply.status}")
        if len(reply.content) > room:  # A cassette may have been recorded under a higher limit.
            raise _NotSaved(f"it is over the limit of {room:,} bytes")
        return reply.content

    def _write(self, user_id: str, name: str, content: bytes) -> Path:
        folder = self.folder_of(user_id)
        try:
            folder.mkdir(mode=0o700, exist_ok=True)
            if folder.resolve() != folder:
                raise _NotSaved("the user's folder is a link to somewhere else")
            return next(path for path in _paths_for(folder, name) if _create(path, content))
        except OSError as error:
            raise _NotSaved(f"it could not be written ({error.strerror})") from None


def may_fetch(url: httpx.URL, vendor: httpx.URL) -> bool:
    """A vendor elsewhere has no reason to send claw to this machine or its network."""
    if not is_private_channel(url):
        return False
    if is_loopback(url):
        return is_loopback(vendor)
    try:
        return url.host == vendor.host or ipaddress.ip_address(url.host).is_global
    except ValueError:
        return True  # It is a name, for which the host must have a certificate.


def _folder_name(user_id: str) -> str:
    """A digest, since an id may be no valid name, or differ from another only in letter case."""
    return f"claw-user-{digest(user_id)}"


def is_another_users(path: Path, user_id: str) -> bool:
    """Whether a resolved path is among the downloads of some other user."""
    folders = {part.lower() for part in path.parts if _USER_FOLDER.fullmatch(part)}
    return bool(folders - {_folder_name(user_id)})


def _paths_for(folder: Path, name: str) -> Iterator[Path]:
    """Whoever sent the file chose its name. What is left of it is visible, and valid on every system."""
    last_part = re.split(r"[/\\]", unicodedata.normalize("NFKC", name))[-1]
    plain = re.sub(r"[^\w .,()+=@-]", "_", last_part).lstrip(". -").rstrip(". ") or "file"
    if _WINDOWS_DEVICE.match(plain):
        plain = f"_{plain}"
    stem, suffix = Path(plain).stem, Path(plain).suffix
    if len(suffix) > _LONGEST_SUFFIX:
        stem, suffix = plain, ""
    stem = stem.encode()[:_LONGEST_STEM_BYTES].decode(errors="ignore").rstrip(". ")
    yield folder / f"{stem}{suffix}"
    for number in count(2):
        yield folder / f"{stem}-{number}{suffix}"


def _create(path: Path, content: bytes) -> bool:
    """False if anything has that name already, be it only a broken link."""
    try:
        file = open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600))  # noqa: SIM115
    except FileExistsError:
        return False
    try:
        with file:
            file.write(content)
    except OSError:
        path.unlink()  # Half a file would pass for a whole one.
        raise
    return True
