"""Uploads: a request for a presigned address, and the storage behind that address."""

import hashlib
from dataclasses import dataclass

from ..exchange import Exchange, Reply, required
from ..stamps import new_id

STORAGE_PATH = "/storage/"


@dataclass(frozen=True)
class _Announcement:
    key: str
    mimetype: str
    md5: str


class Files:
    def __init__(self) -> None:
        self.uploads: dict[str, bytes] = {}
        self._announced: dict[str, _Announcement] = {}

    def request_upload(self, exchange: Exchange) -> Reply:
        toolkit, tool, filename, mimetype, md5 = (
            required(exchange.request.body, name, str)
            for name in ("toolkit_slug", "tool_slug", "filename", "mimetype", "md5")
        )
        file_id = new_id("file")
        key = f"{toolkit}/{tool}/{file_id}/{filename}"
        self._announced[file_id] = _Announcement(key, mimetype, md5)
        url = f"{exchange.origin}{STORAGE_PATH}{file_id}"
        return Reply.json(
            {
                "id": file_id,
                "key": key,
                "type": "new",
                "new_presigned_url": url,
                "newPresignedUrl": url,
                "metadata": {"storage_backend": "s3"},
            }
        )

    def store(self, exchange: Exchange) -> Reply:
        request = exchange.request
        announced = self._announced.get(request.path.removeprefix(STORAGE_PATH))
        if announced is None or request.method != "PUT":
            return Reply.json({"message": "PUT the file to the presigned URL of an upload request."}, 403)
        if request.headers.get("content-type") != announced.mimetype:
            return Reply.json({"message": "The content type must be the upload request's mimetype."}, 403)
        if hashlib.md5(exchange.content, usedforsecurity=False).hexdigest() != announced.md5:
            return Reply.json({"message": "The file's MD5, in hex, must be the upload request's md5."}, 400)
        self.uploads[announced.key] = exchange.content
        return Reply(200)
