"""`claw console`"""

import signal
from contextlib import suppress
from typing import Annotated

import typer

from claw_core.cli.context import StoreOption, login_name, supervisor_at
from claw_core.cli.output import say, say_aside
from claw_core.errors import ClawError

_DEFAULT_PORT = 8767  # The sandbox and the MCP server, which often run beside it, have the two before.


def console(
    port: Annotated[
        int, typer.Option(min=0, max=65535, help="The loopback port; 0 takes a free one.")
    ] = _DEFAULT_PORT,
    user: Annotated[
        str | None, typer.Option("--user", help="Be this user, and see only theirs. Default: see everyone's.")
    ] = None,
    store: StoreOption = None,
) -> None:
    """Answer approvals and see what agents did, in a browser.

    \b
    Example: claw console --port 9000
    """
    from claw_core.config.settings import Settings
    from claw_core.toolbox.toolbox import Toolbox
    from claw_core.web import Viewer, serve

    supervisor = supervisor_at(store)
    if user is None:
        # Whoever can run this can read the whole store anyway.
        viewer = Viewer(Settings().get("user_id") or login_name() or "console", is_admin=True)
    else:
        viewer = Viewer(user.strip())
    try:
        toolbox = Toolbox.from_config(supervisor=supervisor, user_id=None if user is None else viewer.user_id)
    except ClawError as error:
        toolbox = None
        say_aside(f"The console has no Connections page. {error}")

    def announce(link: str) -> None:
        say("The console is running. Open this link, which works once:")
        say(f"  {link}")
        say("Press Ctrl+C to stop.")

    # A process manager's request to stop ends it as cleanly as Ctrl+C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        serve(supervisor, toolbox, viewer=viewer, port=port, announce=announce)
