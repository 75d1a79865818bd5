"""The style sheet, the script and the icon. They hold nobody's data, so anyone may fetch them."""

import hashlib
from importlib.resources import files

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

_MEDIA_TYPES = {
    "console.css": "text/css",
    "console.js": "text/javascript",
    "inbox.js": "text/javascript",
    "icon.svg": "image/svg+xml",
}
_CONTENTS = {name: files("claw_core.web").joinpath("static", name).read_bytes() for name in _MEDIA_TYPES}
#: It is part of each file's address, so that a browser may keep a file for good and still see an upgrade.
VERSION = hashlib.sha256(b"".join(_CONTENTS.values())).hexdigest()[:12]


async def asset(request: Request) -> Response:
    name = request.path_params["name"]
    if name not in _CONTENTS:
        raise HTTPException(404)
    is_current = request.query_params.get("v") == VERSION
    caching = "public, max-age=31536000, immutable" if is_current else "no-store"
    return Response(_CONTENTS[name], headers={"cache-control": caching}, media_type=_MEDIA_TYPES[name])


ROUTES = [Route("/static/{name}", asset, name="claw.asset")]
