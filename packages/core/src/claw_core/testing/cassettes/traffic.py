"""What a cassette keeps of a request and its response: to a vendor, to an MCP server, or to anything else."""

import base64
import json
from collections.abc import Callable
from contextlib import suppress
from copy import deepcopy
from dataclasses import replace
from http import HTTPStatus
from typing import Any, cast

import httpx
from pydantic import TypeAdapter
from pydantic_core import to_jsonable_python

from claw_core.binary import as_text
from claw_core.providers.api import Api
from claw_core.providers.base import AccessGrant, Confirmation, Consent
from claw_core.providers.downloads import DOWNLOAD_LINK
from claw_core.providers.http import HttpReply, NoReply, is_loopback
from claw_core.providers.mcp.content import link_requests
from claw_core.providers.problem import Fate, Problem
from claw_core.redaction import REDACTED
from claw_core.testing.cassettes.file import Json
from claw_core.testing.cassettes.scrubbing import Scrubber

_HEADERS = ("retry-after", "retry-after-ms")
# Answers about accounts carry tokens and profiles under many names, so only what claw reads is kept.
_ACCOUNT_FIELDS = frozenset(
    [
        "id",
        "status",
        "url",
        "redirect_url",
        "connected_account_id",
        "items",
        "next_cursor",
        "total_count",
        "user_id",
        "toolkit",
        "slug",
        "alias",
        "is_disabled",
        "is_composio_managed",
        "created_at",
        "auth_config",
        "provider_id",
        "connection_status",
        "scopes",
        "requirements",
        "authorization",
        "token_status",
        "secrets",
        "key",
        "met",
        "healthy",
        "new_presigned_url",
        "auth_id",
        "next_uri",
        "toolkit_slug",
        "revoked_tokens",
        "auth_config_details",
        "mode",
        "fields",
        "auth_config_creation",
        "required",
    ]
)
_DIFFER_EACH_TIME = frozenset(
    [
        "id",
        "execution_id",
        "execution_type",
        "duration",
        "finished_at",
        "run_at",
        "log_id",
        "request_id",
        "session_info",
        "logs",
        "developer_message",
        "stacktrace",
    ]
)
_LINKS = ("url", "redirect_url", "new_presigned_url")
_LINK = "https://recorded.invalid/link-{}"
_FRESH_IDS = ("id", "connected_account_id", "auth_id", "key")
#: The methods of `OAuthAccounts` whose results a cassette keeps, with their types.
OAUTH_STEPS: dict[str, Any] = {
    "has_access": bool,
    "start_consent": Consent,
    "consent_state": str,
    "finish_login": Confirmation,
    "list_grants": list[AccessGrant],
    "revoke": bool,
}
_VERIFIER_SECRETS = ("flow_id", "session_uri")
_UPLOAD = "PUT to storage"
_DOWNLOAD = "GET from storage"


def arguments_key(request: Json) -> str:
    return "input" if request["to"] == "Arcade" else "arguments"


def is_execution(request: Json) -> bool:
    return str(request["route"]).startswith("POST /tools/execute")


def is_with_storage(request: Json) -> bool:
    return request["route"] in (_UPLOAD, _DOWNLOAD)


def is_about_accounts(request: Json, response: Json) -> bool:
    is_vendors = request["to"] in ("Arcade", "Composio")
    is_other = is_execution(request) or request["route"] == _DOWNLOAD
    return is_vendors and not is_other and 200 <= response.get("status", 0) < 300


def vendor_request(api: Api, sent: httpx.Request, scrubber: Scrubber) -> Json:
    """Without the host, so that what was recorded from the sandbox replays anywhere."""
    scrubber.learn_headers(sent.headers)
    if sent.method == "PUT":  # An upload. The request before it holds the file's digest.
        return {"to": api.vendor, "route": _UPLOAD}
    if link := sent.extensions.get(DOWNLOAD_LINK):  # Whoever has it can fetch the file.
        download = {"to": api.vendor, "route": _DOWNLOAD, "link": link}
        scrubber.stand_in(link, _LINK, download)
        return download
    path = str(sent.url).partition("?")[0].removeprefix(api.root)
    request: Json = {"to": api.vendor, "route": f"{sent.method} {path}"}
    # Arcade's second spelling of user_id adds nothing, and older cassettes lack it.
    if query := dict(sent.url.params.remove("user[id]")):
        request["query"] = query
    request |= decoded(sent.content)
    for fields in (query, request.get("json", {})):
        for key in ("user_id", "user_ids"):
            if key in fields:
                scrubber.users.learn(fields[key])
        for key in _VERIFIER_SECRETS:
            if key in fields:
                scrubber.learn_fields({"secret": fields[key]})
                fields[key] = REDACTED
    return request


def vendor_response(request: Json, reply: HttpReply | NoReply, scrubber: Scrubber) -> Json:
    if isinstance(reply, NoReply):
        return {"no_reply": reply.cause, "sent": reply.sent, "transient": reply.transient}
    scrubber.learn_headers(reply.headers)
    response: Json = {"status": reply.status}
    if headers := {name: reply.headers[name] for name in _HEADERS if name in reply.headers}:
        response["headers"] = headers
    response |= decoded(reply.content)
    if request["route"] == _DOWNLOAD and "json" in response:  # A file keeps its own layout.
        del response["json"]
        response["text"] = reply.content.decode()
    if isinstance(body := response.get("json"), dict):
        scrubber.learn_fields(body)
        is_account = is_about_accounts(request, response)
        response["json"] = (
            _account(request, body, scrubber) if is_account else _execution(request, body, scrubber)
        )
    return response


def vendor_reply(response: Json) -> HttpReply | NoReply:
    if "no_reply" in response:
        return NoReply(response["no_reply"], response.get("sent", True), response.get("transient", True))
    return HttpReply(response["status"], httpx.Headers(response.get("headers")), encoded(response))


def _execution(request: Json, body: Json, scrubber: Scrubber) -> Json:
    kept = {key: value for key, value in body.items() if key not in _DIFFER_EACH_TIME}
    for key in ("output", "error"):
        if isinstance(kept.get(key), dict):
            kept[key] = _execution(request, kept[key], scrubber)
    asked = kept.pop("authorization", None)  # It holds a link, or a token.
    if isinstance(asked, dict) and asked and asked.get("status") != "completed":
        kept["authorization"] = {"pending": True}
        scrubber.stand_in(asked.get("url"), _LINK, request)  # The error's message may repeat it.
    return kept


def _account(request: Json, body: Json, scrubber: Scrubber) -> Json:
    if str(request["route"]).startswith("POST"):
        for key in _FRESH_IDS:
            scrubber.stand_in(body.get(key), "id-{}", request)
        scrubber.stand_in((body.get("auth_config") or {}).get("id"), "id-{}", request)
    kept: Json = _known_fields(request, body, scrubber)
    query = request.get("query", {})
    if isinstance(kept.get("items"), list) and (user_id := query.get("user_id") or query.get("user_ids")):
        # A filter that the vendor ignores lists other people.
        for position, item in enumerate(kept["items"]):
            if isinstance(item, dict) and item.get("user_id", user_id) != user_id:
                kept["items"][position] = {"user_id": "another user", "id": str(position)}
    if "azure" in str(body.get("metadata")):
        kept["metadata"] = "azure"
    return kept


def _known_fields(request: Json, value: Any, scrubber: Scrubber) -> Any:
    if isinstance(value, list):
        return [_known_fields(request, member, scrubber) for member in value]
    if not isinstance(value, dict):
        return value
    for key in _LINKS:
        scrubber.stand_in(value.get(key), _LINK, request)
    return {
        key: _known_fields(request, member, scrubber)
        for key, member in value.items()
        if key in _ACCOUNT_FIELDS
    }


def mcp_request(server: str, tool: str | None, arguments: Json) -> Json:
    route = "LIST tools" if tool is None else f"CALL {tool}"
    return {"to": server, "route": route, "json": deepcopy(arguments)}


def _with_media(value: Any, change: Callable[[Any], Any]) -> Any:
    """A copy of an MCP result, with the data of each image, sound and file changed."""
    if isinstance(value, list):
        return [_with_media(member, change) for member in value]
    if not isinstance(value, dict):
        return value
    media_key = "blob" if "uri" in value else None
    if value.get("type") in ("image", "audio"):
        media_key = "data"
    return {
        key: change(member) if key == media_key else _with_media(member, change)
        for key, member in value.items()
    }


def _media_as_bytes(encoded: Any) -> Any:
    """Bytes are not scrubbed, which would spoil base64 that holds a name or the look of a key by chance."""
    with suppress(ValueError, TypeError):
        data = base64.b64decode(encoded, validate=True)
        if as_text(data) is None:
            return data
    return encoded


def _media_as_base64(data: Any) -> Any:
    return base64.b64encode(data).decode() if isinstance(data, bytes) else data


def mcp_response(request: Json, answer: Json | Problem, scrubber: Scrubber) -> Json:
    if not isinstance(answer, Problem):
        for link in link_requests(answer).values():
            scrubber.stand_in(link.get("url"), _LINK, request)
        scrubber.stand_in(answer.get("requestState"), "state-{}", request)
        return {"status": 200, "json": _with_media(answer, _media_as_bytes)}
    return {
        "no_reply": answer.message,
        "sent": answer.fate is not Fate.NOT_RUN,
        "fate": answer.fate.name,
        "transient": answer.transient,
    } | ({"lacks_consent": True, "status": answer.status} if answer.lacks_consent else {})


def mcp_answer(response: Json) -> Json | Problem:
    if "no_reply" in response:
        problem = Problem(response["no_reply"], Fate[response["fate"]], response["transient"])
        return replace(problem, lacks_consent="lacks_consent" in response, status=response.get("status"))
    return cast(Json, _with_media(response["json"], _media_as_base64))


def oauth_request(server: str, step: str, arguments: tuple[Any, ...]) -> Json:
    """Only the first argument is kept: a user, or an id. The query of a callback holds a code."""
    return {"to": server, "route": f"OAUTH {step}", "json": {"for": arguments[0]}}


def oauth_response(request: Json, result: Any, scrubber: Scrubber) -> Json:
    if isinstance(result, Problem):
        return mcp_response(request, result, scrubber)
    if isinstance(result, Consent):
        scrubber.stand_in(result.id, "id-{}", request)
        scrubber.stand_in(result.url, _LINK, request)
    return {"status": 200, "json": {"result": to_jsonable_python(result)}}


def oauth_result(step: str, response: Json) -> Any:
    answer = mcp_answer(response)
    return (
        answer
        if isinstance(answer, Problem)
        else TypeAdapter(OAUTH_STEPS[step]).validate_python(answer["result"])
    )


def other_request(request: Any, scrubber: Scrubber) -> Json:
    """A request that is not claw's own, such as a model's, as vcrpy hands it over."""
    url, body = httpx.URL(request.uri), request.body_bytes or b""
    scrubber.learn_headers(httpx.Headers({name: str(value) for name, value in request.headers.items()}))
    return {
        "to": "loopback" if is_loopback(url) else url.host,
        "route": f"{request.method} {url.raw_path.decode()}",
        **decoded(body if isinstance(body, bytes) else str(body).encode()),
    }


def other_response(response: Json, scrubber: Scrubber) -> Json:
    headers = httpx.Headers(
        [(name, value) for name, values in response["headers"].items() for value in values]
    )
    scrubber.learn_headers(headers)
    content = response["body"]["string"] or b""
    with suppress(httpx.DecodingError):  # Some clients hand over a body that they have unpacked already.
        content = httpx.Response(200, headers=headers, content=content).content
    kept = {name: headers[name] for name in ("content-type", "location") if name in headers}
    body = decoded(content)
    scrubber.learn_fields(body.get("json"))
    return {"status": response["status"]["code"], "headers": kept, **body}


def other_reply(response: Json) -> Json:
    code, headers = response["status"], response.get("headers", {})
    if code >= 400:
        headers = {**headers, "retry-after-ms": "1"}  # Models' clients heed it, and so do not sleep.
    return {
        "status": {"code": code, "message": next((s.phrase for s in HTTPStatus if s == code), "")},
        "headers": {name: [value] for name, value in headers.items()},
        "body": {"string": encoded(response)},
    }


def decoded(content: bytes) -> Json:
    """A body in the most readable form that it has."""
    if not content:
        return {}
    try:
        text = content.decode()
    except UnicodeDecodeError:
        return {"bytes": content}
    try:
        return {"json": json.loads(text)}
    except (ValueError, RecursionError):
        return {"text": text}


def encoded(message: Json) -> bytes:
    if "json" in message:
        return json.dumps(message["json"], default=str).encode()
    return bytes(message.get("bytes") or str(message.get("text", "")).encode())
