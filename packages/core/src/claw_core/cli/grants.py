"""`claw grants`"""

from typing import TYPE_CHECKING, Annotated

import typer

from claw_core.cli.context import AfterOption, LimitOption, StoreOption, UserFilter, supervisor_at
from claw_core.cli.output import AsJson, point_to_next_page, print_json, print_table, say, when

if TYPE_CHECKING:
    from claw_core import Grant

app = typer.Typer(help="See and take back the approvals that are remembered.", no_args_is_help=True)

_FIELDS = (
    "id",
    "user_id",
    "tool",
    "description",
    "session_id",
    "created",
    "expires",
    "granted_by",
    "approval_id",
    "cursor",
)


@app.command("list")
def list_(
    user: UserFilter = None,
    limit: LimitOption = None,
    after: AfterOption = None,
    store: StoreOption = None,
    as_json: AsJson = False,
) -> None:
    """List the remembered approvals, newest first.

    \b
    Example: claw grants list --user you@example.com
    """
    grants = supervisor_at(store).grants(user, limit=limit, after=after)
    if as_json:
        print_json([{field: getattr(grant, field) for field in _FIELDS} for grant in grants])
        return
    rows = [
        (grant.id, grant.user_id, grant.description, _lasts(grant), grant.granted_by, when(grant.created))
        for grant in grants
    ]
    print_table(("Id", "User", "Allows", "Lasts", "By", "Given"), rows, if_empty="No approval is remembered.")
    point_to_next_page([grant.cursor for grant in grants], limit)


def _lasts(grant: "Grant") -> str:
    if grant.session_id is not None:
        return f"in conversation {grant.session_id}"
    return "always" if grant.expires is None else f"until {when(grant.expires)}"


@app.command()
def revoke(
    grant_id: Annotated[str, typer.Argument(metavar="ID", help="From `claw grants list`.")],
    store: StoreOption = None,
) -> None:
    """Take a remembered approval back, so that such calls ask again.

    \b
    Example: claw grants revoke gr_7c2e
    """
    supervisor_at(store).revoke_grant(grant_id.strip())
    say("Revoked. Such calls ask again.")
