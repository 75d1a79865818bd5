"""What a cassette keeps of a request to a vendor, and of its answer."""

from typing import Any

import httpx

from claw_core.providers.http import NoReply, Reply
from claw_core.testing.cassettes.bodies import Json, decoded, encoded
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
_FRESH_IDS = ("id", "connected_account_id", "key")


def arguments_key(request: Json) -> str:
    return "input" if request["to"] == "Arcade" else "arguments"


def is_execution(request: Json) -> bool:
    return str(request["route"]).startswith("POST /tools/execute")


def is_about_accounts(request: Json, response: Json) -> bool:
    is_vendors = request["to"] in ("Arcade", "Composio")
    return is_vendors and not is_execution(request) and 200 <= response.get("status", 0) < 300


def request_of(vendor: str, path: str, sent: httpx.Request, scrubber: Scrubber) -> Json:
    """Without the host, so that what was recorded from the sandbox replays anywhere."""
    request: Json = {"to": vendor, "route": f"{sent.method} {path}"}
    scrubber.learn_headers(sent.headers)
    if sent.method == "PUT":  # An upload. The request before it holds the file's digest.
        return request
    if query := dict(sent.url.params):
        request["query"] = query
    request |= decoded(sent.content)
    for fields in (query, request.get("json", {})):
        for key in ("user_id", "user_ids"):
            if key in fields:
                scrubber.users.learn(fields[key])
    return request


def response_of(request: Json, reply: Reply | NoReply, scrubber: Scrubber) -> Json:
    if isinstance(reply, NoReply):
        return {"no_reply": reply.cause, "sent": reply.sent, "transient": reply.transient}
    scrubber.learn_headers(reply.headers)
    response: Json = {"status": reply.status}
    if headers := {name: reply.headers[name] for name in _HEADERS if name in reply.headers}:
        response["headers"] = headers
    response |= decoded(reply.content)
    if isinstance(body := response.get("json"), dict):
        scrubber.learn_fields(body)
        is_account = is_about_accounts(request, response)
        response["json"] = (
            _account(request, body, scrubber) if is_account else _execution(request, body, scrubber)
        )
    return response


def reply_of(response: Json) -> Reply | NoReply:
    if "no_reply" in response:
        return NoReply(response["no_reply"], response.get("sent", True), response.get("transient", True))
    return Reply(response["status"], httpx.Headers(response.get("headers")), encoded(response))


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
        others = {"user_id": "another user"}
        kept["items"] = [
            others | {"id": str(n)}
            if isinstance(item, dict) and item.get("user_id", user_id) != user_id
            else item
            for n, item in enumerate(kept["items"])
        ]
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
