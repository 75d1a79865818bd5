"""`claw approvals`"""

import json
from typing import TYPE_CHECKING, Annotated

import typer

from claw_core.cli.context import (
    AfterOption,
    LimitOption,
    StoreOption,
    UserFilter,
    json_object,
    login_name,
    seconds_of,
    supervisor_at,
)
from claw_core.cli.output import AsJson, point_to_next_page, print_json, say, when
from claw_core.errors import ClawError

if TYPE_CHECKING:
    from claw_core import Approval

app = typer.Typer(help="Answer the calls that wait for a person.", no_args_is_help=True)

_FIELDS = (
    "id",
    "user_id",
    "session_id",
    "summary",
    "tool",
    "arguments",
    "tier",
    "reasons",
    "origins",
    "group",
    "is_editable",
    "is_paused",
    "remember_options",
    "grant_scope",
    "consent_toolkit",
    "created",
    "expires",
    "state",
    "answered_by",
    "message",
    "cursor",
)
_ApprovalIds = Annotated[list[str], typer.Argument(metavar="ID...", help="From `claw approvals list`.")]
_By = Annotated[
    str | None, typer.Option("--by", metavar="NAME", help="Who answers. Default: your login name.")
]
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
    """Show each waiting call in full, oldest first, and like calls together. With --state, the answered ones.

    \b
    Example: claw approvals list --user you@example.com
    """
    from claw_core.supervision.gate.approval import grouped

    wanted = None if state == "all" else state
    approvals = supervisor_at(store).list_approvals(user, state=wanted, limit=limit, after=after)
    if as_json:
        print_json([{field: getattr(approval, field) for field in _FIELDS} for approval in approvals])
        return
    groups = grouped(approvals) if state == "pending" else [[approval] for approval in approvals]
    for group in groups:
        _print_group(group)
        say()
    if not approvals:
        say("No call is waiting." if state == "pending" else "There is no such approval.")
    point_to_next_page([approval.cursor for approval in approvals], limit)


def _print_group(group: list["Approval"]) -> None:
    from claw_core.toolbox.approval_text import untold_origins

    first = group[0]
    calls = "A call" if len(group) == 1 else f"{len(group)} like calls"
    say(f"{calls} of {first.tool} ({first.tier}) for {first.user_id or 'an unnamed user'}")
    shared = [reason for reason in first.reasons if all(reason in other.reasons for other in group)]
    for approval in group:
        say(f"  {approval.id}  {approval.title}")
        for name, value in approval.arguments.items():
            say(f"      {name}: {json.dumps(value, ensure_ascii=False)}")
        for origin in untold_origins(approval):
            say(f"    ? {origin}")
        for reason in approval.reasons:
            if reason not in shared:
                say(f"    ! {reason}")
    for reason in shared:
        say(f"  ! {reason}")
    if first.state == "pending":
        _print_choices(group)
    else:
        answerer = f"; answered by {first.answered_by}" if first.answered_by else ""
        say(f"  Asked {when(first.created)}, and now {first.state}{answerer}")


def _print_choices(group: list["Approval"]) -> None:
    from claw_core.toolbox.approval_text import remember_offer

    say(f"  Expires {when(min(approval.expires for approval in group))}")
    # By their ids, so that a call which joins the group later is not approved unseen.
    ids = " ".join(approval.id for approval in group)
    if toolkit := group[0].consent_toolkit:
        say(
            f"  It needs no approval: its user must connect {toolkit}, in the console or in your application."
        )
        say(f"  To refuse: claw approvals reject {ids}")
        return
    say(f"  To approve: claw approvals approve {ids}")
    if offer := remember_offer(group):
        say(f"  Add --remember {offer}")


@app.command()
def approve(
    approval_ids: _ApprovalIds,
    arguments: Annotated[str | None, typer.Option(metavar="JSON", help="Run it with these instead.")] = None,
    remember: Annotated[
        str | None,
        typer.Option(metavar="HOW_LONG", help="Go on allowing it: conversation, always, or a time, as 8h."),
    ] = None,
    by: _By = None,
    store: StoreOption = None,
) -> None:
    """Let calls run once, or with --remember, such calls from now on.

    \b
    Examples:
      claw approvals approve ap_1f3a ap_90bc --remember conversation
      claw approvals approve ap_1f3a --arguments '{"amount": 40}'
    """
    from claw_core.supervision.gate.approvals import NO_USER
    from claw_core.toolbox.approval_text import after_approving

    supervisor, ids = supervisor_at(store), _distinct(approval_ids)
    supervisor.approve(
        ids,
        arguments=None if arguments is None else json_object(arguments, "--arguments"),
        by=_answerer(by),
        remember=None if remember is None else _how_long(remember),
    )
    approvals = [supervisor.approval(approval_id) for approval_id in ids]
    for approval in approvals:
        say(f"Approved: {approval.title}")
    if arguments is not None:
        say("That was the model's call. It will be made with your arguments instead.")
    say(after_approving(approvals, was_to_remember=remember is not None))
    if any(approval.user_id is None for approval in approvals):
        say(NO_USER)


@app.command()
def reject(
    approval_ids: _ApprovalIds,
    message: Annotated[str, typer.Option("--message", "-m", help="What the model is told.")] = "",
    by: _By = None,
    store: StoreOption = None,
) -> None:
    """Refuse calls.

    \b
    Example: claw approvals reject ap_1f3a -m "We still need that file."
    """
    supervisor, ids = supervisor_at(store), _distinct(approval_ids)
    supervisor.reject(ids, message, by=_answerer(by))
    for approval_id in ids:
        say(f"Rejected: {supervisor.approval(approval_id).title}")


def _distinct(ids: list[str]) -> list[str]:
    return list(dict.fromkeys(approval_id.strip() for approval_id in ids))


def _answerer(given: str | None) -> str | None:
    if given is not None:
        if not given.strip():
            raise ClawError("--by is empty. Give a name, or leave it out.")
        return given.strip()
    return login_name()


def _how_long(text: str) -> str | float:
    word = text.strip().lower()
    if word in ("conversation", "always"):
        return word
    return seconds_of(text, "--remember", also="conversation, always, ")
