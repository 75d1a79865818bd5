"""`claw approvals`"""

import json
from typing import Annotated

import typer

from claw_core.cli.context import (
    AfterOption,
    LimitOption,
    StoreOption,
    UserFilter,
    json_object,
    supervisor_at,
)
from claw_core.cli.output import AsJson, point_to_next_page, print_json, say, when

app = typer.Typer(help="Answer the calls that wait for a person.", no_args_is_help=True)

_ApprovalId = Annotated[str, typer.Argument(metavar="ID", help="From `claw approvals list`.")]
_FIELDS = (
    "id",
    "user_id",
    "session_id",
    "tool",
    "arguments",
    "tier",
    "reasons",
    "created",
    "expires",
    "state",
    "cursor",
)
_State = Annotated[
    str, typer.Option("--state", help="pending, approved, rejected, used, withdrawn, expired, or all.")
]


@app.command("list")
def list_(
    user: UserFilter = None,
    state: _State = "pending",
    limit: LimitOption = None,
    after: AfterOption = None,
    store: StoreOption = None,
    as_json: AsJson = False,
) -> None:
    """Show each waiting call in full, oldest first. With --state, the answered ones.

    \b
    Example: claw approvals list --user you@example.com
    """
    wanted = None if state == "all" else state
    approvals = supervisor_at(store).list_approvals(user, state=wanted, limit=limit, after=after)
    if as_json:
        print_json([{field: getattr(approval, field) for field in _FIELDS} for approval in approvals])
        return
    for approval in approvals:
        say(f"{approval.id}  {approval.tool} ({approval.tier}) for {approval.user_id or 'an unnamed user'}")
        for name, value in approval.arguments.items():
            say(f"    {name}: {json.dumps(value, ensure_ascii=False)}")
        for reason in approval.reasons:
            say(f"  ! {reason}")
        if approval.state == "pending":
            say(f"  Expires {when(approval.expires)}")
        else:
            say(f"  Asked {when(approval.created)}, and now {approval.state}")
        say()
    if not approvals:
        say("No call is waiting." if state == "pending" else "There is no such approval.")
    point_to_next_page([approval.cursor for approval in approvals], limit)


@app.command()
def approve(
    approval_id: _ApprovalId,
    arguments: Annotated[str | None, typer.Option(metavar="JSON", help="Run it with these instead.")] = None,
    store: StoreOption = None,
) -> None:
    """Let a call run once.

    \b
    Example: claw approvals approve ap_1f3a --arguments '{"amount": 40}'
    """
    from claw_core.supervision.gate.approvals import NO_USER

    supervisor, approval_id = supervisor_at(store), approval_id.strip()
    supervisor.approve(
        approval_id, arguments=None if arguments is None else json_object(arguments, "--arguments")
    )
    say("Approved. The call runs when its run resumes, or when the agent makes it again.")
    if (approval := supervisor.approvals.get(approval_id)) and approval.user_id is None:
        say(NO_USER)


@app.command()
def reject(
    approval_id: _ApprovalId,
    message: Annotated[str, typer.Option("--message", "-m", help="What the model is told.")] = "",
    store: StoreOption = None,
) -> None:
    """Refuse a call.

    \b
    Example: claw approvals reject ap_1f3a -m "We still need that file."
    """
    supervisor_at(store).reject(approval_id.strip(), message)
    say("Rejected.")
