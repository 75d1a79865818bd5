"""`create_app`, which puts the routes, the guards and the error pages together."""

from collections.abc import Collection

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware

from claw_core import Supervisor, Toolbox
from claw_core.errors import ClawError
from claw_core.web import api, assets, verifier
from claw_core.web.events import EventHandler, EventWorker, StartWorkerMiddleware
from claw_core.web.failures import failure_response
from claw_core.web.guards import LOOPBACK_HOSTS, GuardMiddleware, checked_hosts, checked_origins
from claw_core.web.pages import activity, connections, inbox, permissions
from claw_core.web.viewer import FindViewer
from claw_core.web.visit import ConsoleSetup


def create_app(
    supervisor: Supervisor,
    toolbox: Toolbox | None = None,
    *,
    viewer: FindViewer,
    hosts: Collection[str] = LOOPBACK_HOSTS,
    origins: Collection[str] = (),
    sign_in_url: str | None = None,
    home_url: str | None = None,
    on_event: EventHandler | None = None,
) -> Starlette:
    """Make the console, an ASGI app that can be mounted under any path.

    Args:
        supervisor: One that shares its store and its limits with the agents' supervisors.
        toolbox: The toolbox whose connections people manage. Without one, there is no such page.
        viewer: Gets each Starlette request and gives its `Viewer`, or None if nobody is signed in. It may be async.
        hosts: The names under which the console is served, such as "app.example.com" or "*.example.com".
        origins: Other sites of yours whose pages may change things through the JSON API.
        sign_in_url: The page to which a visitor who is not signed in is offered a link.
        home_url: Your application's own page, to which each of the console's has a link.
        on_event: Gets each event that Composio posts to /events, as the event's user. It may be async. If it
            raises, the event comes again.

    Raises:
        ClawError: An option is not valid.
    """
    if not isinstance(supervisor, Supervisor) or not isinstance(toolbox, Toolbox | None):
        raise ClawError("create_app takes a Supervisor, and then a Toolbox if there is one.")
    if not callable(viewer):
        raise ClawError(f"viewer must be a function from a request to a Viewer, not {type(viewer).__name__}.")
    modules = (inbox, activity, permissions, connections, verifier, api, assets)
    worker = None if on_event is None else EventWorker(toolbox, on_event)
    app = Starlette(
        routes=[route for module in modules for route in module.ROUTES],
        middleware=[Middleware(GuardMiddleware, hosts=checked_hosts(hosts))],
        exception_handlers=dict.fromkeys((HTTPException, ClawError, Exception), failure_response),
        lifespan=worker.lifespan if worker else None,
    )
    if worker:
        app.routes.append(worker.route)
        app.add_middleware(StartWorkerMiddleware, worker=worker)
    app.state.setup = ConsoleSetup(
        supervisor, toolbox, viewer, checked_origins(origins), sign_in_url, home_url
    )
    return app
