"""How an error reaches the visitor: as a page, or as JSON for the API and for the console's own script."""

import logging

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from claw_core import AlreadyAnswered
from claw_core.errors import ClawError, NotFound, StoreError
from claw_core.providers.problem import VendorError
from claw_core.web.guards import SECURITY_HEADERS
from claw_core.web.responses import json_response, render, wants_json
from claw_core.web.serializers import approval_data

logger = logging.getLogger("claw")

#: For each status, the API's code and the page's heading.
_KINDS = {
    400: ("bad_request", "That did not work"),
    401: ("not_signed_in", "You are not signed in"),
    403: ("forbidden", "That is not allowed"),
    404: ("not_found", "There is nothing here"),
    409: ("already_answered", "This no longer waits for an answer"),
    413: ("too_large", "That is too large"),
    500: ("server_error", "Something went wrong"),
    502: ("vendor_unavailable", "The vendor did not answer"),
    503: ("store_unavailable", "The console is unavailable"),
}
_NOT_FOUND = "The link may be wrong or meant for someone else, or what it led to has been removed."


def failure_response(request: Request, error: Exception) -> Response:
    status, message = _explained(error)
    code, heading = _KINDS.get(status, _KINDS[400])
    if wants_json(request):
        details = {}
        if isinstance(error, AlreadyAnswered):
            details["approval"] = approval_data(error.approval, request.scope["claw.viewer"])
        response = json_response({"error": {"code": code, "message": message, **details}}, status)
    else:
        html = render(request, "failure.html", status=status, heading=heading, message=message)
        response = Response(html, status, media_type="text/html")
    # Starlette answers an unexpected error from outside all middleware.
    response.headers.update(SECURITY_HEADERS)
    response.headers["referrer-policy"] = "no-referrer"  # The address that failed may hold a secret.
    if isinstance(error, HTTPException):
        response.headers.update(error.headers or {})
    return response


def _explained(error: Exception) -> tuple[int, str]:
    """Give the status, and a message that tells nothing of the server or of other users."""
    match error:
        case NotFound() | HTTPException(status_code=404):
            return 404, _NOT_FOUND
        case HTTPException():
            return error.status_code, str(error.detail)
        case AlreadyAnswered():
            return 409, str(error)
        case StoreError():
            logger.error("The console cannot use its store. %s", error)
            return 503, "Its store cannot be reached. Try again in a moment."
        case VendorError():
            logger.error("A vendor failed the console. %s", error)
            return 502, "Try again in a moment. If it goes on, the server's log has the cause."
        case ClawError():
            return 400, str(error)
        case _:
            return 500, "The server's log has the cause."
