"""Making pages, JSON and redirects, with links that hold wherever the console is mounted."""

import json
from functools import partial
from typing import Any
from urllib.parse import quote, urlencode

from jinja2 import Environment, PackageLoader, StrictUndefined
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from claw_core.web import assets, display
from claw_core.web.access import LONGEST_NOTE
from claw_core.web.visit import Visit, setup_of

#: The inbox shows this many calls at a time, and the badge counts no further.
INBOX_SIZE = 100

_templates = Environment(
    loader=PackageLoader("claw_core.web"),
    autoescape=True,
    finalize=display.as_text,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_templates.filters.update(marked=display.marked, moment=display.moment, amount=display.amount)
_templates.globals.update(asset_version=assets.VERSION, longest_note=LONGEST_NOTE, inbox_size=INBOX_SIZE)


def link(request: Request, *segments: str, **query: object) -> str:
    """Give the address of one of the console's pages. An administrator's choice of user goes with it."""
    path = "/".join(quote(segment, safe="") for segment in segments)
    query = {"user": request.query_params.get("user", "").strip(), **query}
    given = urlencode({name: value for name, value in query.items() if value not in (None, "")})
    address = f"{quote(request.scope.get('root_path', '').rstrip('/'))}/{path}"
    return f"{address}?{given}" if given else address


def wants_json(request: Request) -> bool:
    is_api = request.scope["path"].removeprefix(request.scope.get("root_path", "")).startswith("/api/")
    return is_api or request.headers.get("accept") == "application/json"


def render(request: Request, template: str, **values: Any) -> str:
    setup = setup_of(request)
    return _templates.get_template(template).render(
        link=partial(link, request),
        viewer=request.scope.get("claw.viewer"),
        has_connections=setup.toolbox is not None,
        sign_in_url=setup.sign_in_url,
        home_url=setup.home_url,
        **values,
    )


def fragment(visit: Visit, template: str, **values: Any) -> str:
    return render(visit.request, template, token=visit.form_token, chosen_user=visit.chosen_user, **values)


def page(visit: Visit, template: str, **values: Any) -> Response:
    return HTMLResponse(fragment(visit, template, waiting=count_waiting(visit), **values))


def count_waiting(visit: Visit) -> int:
    return len(visit.access.approvals("pending", INBOX_SIZE))


def redirect(visit: Visit, *segments: str, **query: object) -> Response:
    return RedirectResponse(link(visit.request, *segments, **query), 303)


def json_response(data: Any, status: int = 200) -> Response:
    """Arguments may hold half an emoji or a NaN, at which Starlette's own JSON response raises."""
    try:
        text = json.dumps(data, allow_nan=False, default=repr)
    except ValueError:
        text = json.dumps(json.loads(json.dumps(data, default=repr), parse_constant=str))
    return Response(text, status, media_type="application/json")
