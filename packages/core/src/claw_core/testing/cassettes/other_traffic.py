"""HTTP that is not claw's own, such as a model's, which vcrpy intercepts."""

from contextlib import AbstractContextManager, suppress
from http import HTTPStatus
from typing import TYPE_CHECKING, Any, cast

import httpx
import vcr.cassette

from claw_core.providers.http import is_loopback
from claw_core.testing.cassettes.bodies import Json, decoded, encoded

if TYPE_CHECKING:
    from claw_core.testing.cassettes.deck import Deck


def intercepted(deck: "Deck") -> AbstractContextManager[Any]:
    class Intercepted(vcr.cassette.Cassette):  # type: ignore[misc]
        write_protected = False  # A miss is the deck's to report.

        def _load(self) -> None: ...

        def _save(self, force: bool = False) -> None: ...

        def can_play_response_for(self, request: Any) -> bool:
            return deck.is_replaying

        def play_response(self, request: Any) -> Json:
            return _for_vcr(deck.play(_request_of(request, deck)))

        def append(self, request: Any, response: Json) -> None:
            deck.keep(_request_of(request, deck), _response_of(response, deck))

    return cast(AbstractContextManager[Any], Intercepted.use(path=""))


def _request_of(request: Any, deck: "Deck") -> Json:
    url, body = httpx.URL(request.uri), request.body_bytes or b""
    deck.scrubber.learn_headers(httpx.Headers({name: str(value) for name, value in request.headers.items()}))
    return {
        "to": "loopback" if is_loopback(url) else url.host,
        "route": f"{request.method} {url.raw_path.decode()}",
        **decoded(body if isinstance(body, bytes) else str(body).encode()),
    }


def _response_of(response: Json, deck: "Deck") -> Json:
    headers = httpx.Headers(
        [(name, value) for name, values in response["headers"].items() for value in values]
    )
    deck.scrubber.learn_headers(headers)
    content = response["body"]["string"] or b""
    with suppress(httpx.DecodingError):  # Some clients hand over a body that they have unpacked already.
        content = httpx.Response(200, headers=headers, content=content).content
    kept = {name: headers[name] for name in ("content-type", "location") if name in headers}
    body = decoded(content)
    deck.scrubber.learn_fields(body.get("json"))
    return {"status": response["status"]["code"], "headers": kept, **body}


def _for_vcr(response: Json) -> Json:
    code, headers = response["status"], response.get("headers", {})
    if code >= 400:
        headers = {**headers, "retry-after-ms": "1"}  # Models' clients heed it, and so do not sleep.
    return {
        "status": {"code": code, "message": next((s.phrase for s in HTTPStatus if s == code), "")},
        "headers": {name: [value] for name, value in headers.items()},
        "body": {"string": encoded(response)},
    }
