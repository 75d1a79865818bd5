"""From a request to a `Visit`: who is looking, and whether they meant to send it.

A route that is not a viewer's, such as a vendor's webhook, is a plain Starlette route and uses none of this.
"""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from urllib.parse import parse_qsl

from starlette.datastructures import ImmutableMultiDict
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from claw_core import Supervisor, Toolbox
from claw_core.errors import ClawError
from claw_core.sans_io import Invoke
from claw_core.threads import in_thread
from claw_core.web import guards
from claw_core.web.access import ViewerAccess
from claw_core.web.accounts import ViewerAccounts
from claw_core.web.viewer import FindViewer, Viewer

_MOST_FORM_FIELDS = 2_000


@dataclass(frozen=True, slots=True)
class ConsoleSetup:
    """What `create_app` was given."""

    supervisor: Supervisor
    toolbox: Toolbox | None
    find_viewer: FindViewer
    origins: Sequence[str]
    sign_in_url: str | None
    home_url: str | None


def setup_of(request: Request) -> ConsoleSetup:
    setup: ConsoleSetup = request.app.state.setup
    return setup


class Visit:
    """One request of a signed-in viewer. Its handler runs on a thread, and may block."""

    def __init__(self, request: Request, viewer: Viewer, body: bytes) -> None:
        self.request = request
        self.viewer = viewer
        self.setup = setup_of(request)
        self.chosen_user = self.query("user")
        self.access = ViewerAccess(self.setup.supervisor, viewer, self.chosen_user)
        self._body = body

    @cached_property
    def accounts(self) -> ViewerAccounts:
        return ViewerAccounts(self.setup.toolbox, self.viewer, self.chosen_user)

    @cached_property
    def form_token(self) -> str:
        return guards.form_token(self.setup.supervisor.store, self.viewer.user_id)

    @cached_property
    def form(self) -> ImmutableMultiDict[str, str]:
        try:
            pairs = parse_qsl(self._body.decode(), keep_blank_values=True, max_num_fields=_MOST_FORM_FIELDS)
        except ValueError:
            raise ClawError("The form cannot be read. Reload the page and try again.") from None
        # A browser sends each line break of a text area as CRLF.
        return ImmutableMultiDict([(name, value.replace("\r\n", "\n")) for name, value in pairs])

    def json(self, *allowed: str) -> dict[str, Any]:
        """Give the body, which must be an object with no keys but these."""
        body = parsed_json(self._body, "The body")
        if not isinstance(body, dict):
            raise ClawError("The body must be a JSON object.")
        # A misspelt "arguments" must not approve the call as it was.
        if unknown := [key for key in body if key not in allowed]:
            raise ClawError(f"The body has the key {unknown[0][:60]!r}, but takes only {', '.join(allowed)}.")
        return body

    def path(self, name: str) -> str:
        return str(self.request.path_params[name])

    def query(self, name: str) -> str | None:
        return self.request.query_params.get(name, "").strip() or None

    def number(self, name: str, default: int, allowed: range = range(10**9)) -> int:
        text = self.query(name)
        if text is None:
            return default
        if not re.fullmatch(r"[0-9]{1,10}", text) or int(text) not in allowed:
            raise ClawError(f"{name} must be a whole number from {allowed[0]} to {allowed[-1]}.")
        return int(text)


def parsed_json(text: str | bytes, subject: str) -> Any:
    try:
        value = json.loads(text)
        json.dumps(value, allow_nan=False)  # Python reads NaN and Infinity, which are not JSON.
    except (ValueError, RecursionError) as error:
        raise ClawError(f"{subject} is not valid JSON: {error}.") from None
    return value


Handler = Callable[[Visit], Response]


def page_route(method: str, path: str, handler: Handler) -> Route:
    """A route for the console's own pages. What it is sent must carry the viewer's form token."""
    return _route(method, path, handler, _require_form_token)


def api_route(method: str, path: str, handler: Handler) -> Route:
    """A route of the JSON API. No form can send JSON or a DELETE, so it needs no token."""
    return _route(method, f"/api{path}", handler, _require_json)


def _require_form_token(visit: Visit) -> None:
    if not guards.is_same_secret(visit.form.get("token", ""), visit.form_token):
        raise HTTPException(403, "This page is out of date, so nothing was changed. Reload it and try again.")


def _require_json(visit: Visit) -> None:
    media_type = visit.request.headers.get("content-type", "").partition(";")[0].strip().lower()
    if visit.request.method == "POST" and media_type != "application/json":
        raise HTTPException(415, "Send the body with Content-Type: application/json.")


def _route(method: str, path: str, handler: Handler, check_change: Callable[[Visit], None]) -> Route:
    may_change = method != "GET"

    def handle(request: Request, viewer: Viewer, body: bytes) -> Response:
        visit = Visit(request, viewer, body)
        if may_change:
            check_change(visit)
        return handler(visit)

    async def endpoint(request: Request) -> Response:
        if may_change:
            guards.refuse_other_origins(request, setup_of(request).origins)
        viewer = request.scope["claw.viewer"] = await viewer_of(request)
        body = await guards.bounded_body(request) if may_change else b""
        return await in_thread(handle, request, viewer, body)

    return Route(path, endpoint, methods=[method], name=f"claw.{handler.__name__}")


async def viewer_of(request: Request) -> Viewer:
    try:
        viewer = await Invoke(setup_of(request).find_viewer, request).arun()
    except ClawError as error:  # It is the application's mistake, and not one for the visitor to read.
        raise RuntimeError(f"The console's viewer function failed. {error}") from error
    if viewer is None:
        raise HTTPException(401, "Sign in, and then open this page again.")
    if not isinstance(viewer, Viewer):
        raise TypeError(f"The viewer function must give a Viewer or None, not {type(viewer).__name__}.")
    return viewer
