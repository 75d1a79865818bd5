"""Composio's error envelope."""

from ..exchange import Refusal, Reply
from ..stamps import new_id


def refusal(status: int, code: int, slug: str, message: str, fix: str = "") -> Refusal:
    request_id = new_id("req")
    error = {
        "message": message,
        "code": code,
        "slug": slug,
        "status": status,
        "request_id": request_id,
        "suggested_fix": fix,
    }
    reply = Reply.json({"error": error}, status)
    return Refusal(Reply(status, reply.content, {**reply.headers, "x-request-id": request_id}))


def not_found(kind: str, name: str) -> Refusal:
    """For the cases whose real code is not published."""
    return refusal(404, 404, f"{kind}_NotFound", f"{kind} {name} not found")
