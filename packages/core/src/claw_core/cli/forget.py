"""`claw forget`"""

import sys
from typing import Annotated

import typer

from claw_core.cli.context import StoreOption, supervisor_at
from claw_core.cli.output import say
from claw_core.errors import ClawError


def forget(
    user: Annotated[str, typer.Argument(help="The user's id, exactly as `claw trace list` shows it.")],
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")] = False,
    store: StoreOption = None,
) -> None:
    """Erase all that claw's store holds on a user. It cannot be undone.

    \b
    Example: claw forget you@example.com
    """
    supervisor = supervisor_at(store)
    place = supervisor.store.location or "memory"
    is_known = bool(
        supervisor.sessions(user, limit=1)
        or supervisor.list_approvals(user, limit=1)
        or supervisor.grants(user, limit=1)
    )
    if not yes:
        if not sys.stdin.isatty():
            raise ClawError("There is no terminal at which to ask. Add --yes to erase without asking.")
        say(f"This erases the sessions, trace, approvals, grants, events and usage of {user} from {place}.")
        if not typer.confirm("It cannot be undone. Erase them?", default=False):
            raise ClawError("Nothing was erased.")
    supervisor.forget(user)
    if is_known:
        say(f"Erased {user} from {place}.")
    else:
        # A mistyped id must not pass for an erasure.
        say(f"{place} had no session, approval or grant of {user!r}. Check the id: letter case counts.")
    say(
        "Accounts and subscriptions at a vendor stay there. See `claw auth revoke` and `claw triggers unsubscribe`."
    )
