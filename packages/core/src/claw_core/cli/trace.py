"""`claw trace`"""

import json
from dataclasses import asdict
from typing import Annotated, Any

import typer

from claw_core.cli.context import (
    AfterOption,
    LimitOption,
    SinceOption,
    StoreOption,
    UserFilter,
    seconds_since_1970,
    supervisor_at,
)
from claw_core.cli.output import AsJson, point_to_next_page, print_json, print_table, say, when
from claw_core.errors import ClawError
from claw_core.text import visible

app = typer.Typer(help="Read and check the record of what was allowed, asked and done.", no_args_is_help=True)

_SessionName = Annotated[
    str | None, typer.Argument(metavar="[SESSION]", help="A session's id, or its key from `list`.")
]
_COLORS = {
    "allow": "green",
    "done": "green",
    "approved": "green",
    "complete": "green",
    "deny": "red",
    "failed": "red",
    "denied": "red",
    "rejected": "red",
}


@app.command("list")
def list_(
    user: UserFilter = None,
    since: SinceOption = None,
    limit: LimitOption = None,
    after: AfterOption = None,
    store: StoreOption = None,
    as_json: AsJson = False,
) -> None:
    """List the traced sessions, latest first.

    \b
    Example: claw trace list --user you@example.com
    """
    sessions = supervisor_at(store).sessions(user, since=seconds_since_1970(since), limit=limit, after=after)
    if as_json:
        print_json([{**asdict(session), "cursor": session.cursor} for session in sessions])
    else:
        rows = [(s.key[:12], s.session_id, s.user_id, s.count, when(s.updated)) for s in sessions]
        print_table(
            ("Key", "Session", "User", "Records", "Updated"), rows, if_empty="No session has been traced."
        )
        point_to_next_page([session.cursor for session in sessions], limit)


@app.command()
def show(
    session: _SessionName = None, user: UserFilter = None, store: StoreOption = None, as_json: AsJson = False
) -> None:
    """Draw a session's timeline. With no session, the latest.

    \b
    Example: claw trace show thread-17
    """
    trace = supervisor_at(store).trace
    sessions = trace.find(session, user) if session else trace.sessions(user, limit=1)
    if as_json:
        print_json([record for traced in sessions for record in trace.records(traced.key)])
        return
    for traced in sessions:
        say(
            f"Session {traced.session_id or '(none)'} of {traced.user_id or 'an unnamed user'}, key {traced.key[:12]}"
        )
        for record in trace.records(traced.key):
            _print_record(record)
    if not sessions:
        say("No session has been traced.")


def _print_record(record: dict[str, Any]) -> None:
    from claw_core.supervision.state.trace import describe

    line, reasons = describe(record)
    state = record.get("action") or record.get("state") or record.get("status")
    dot = typer.style("*", fg=_COLORS.get(state, "yellow") if state else "blue")
    typer.echo(f"{record['number']:>4}  {when(record['time'])}  {dot} {visible(line)}")
    if record.get("state") == "pending" and record.get("summary"):
        reasons = [record["summary"], *reasons]
    for reason in reasons:
        say(f"{'|':>28}   {reason}")


@app.command()
def verify(
    session: _SessionName = None, user: UserFilter = None, store: StoreOption = None, as_json: AsJson = False
) -> None:
    """Check the hash chain of one session, or of all. Exits with 1 if one is broken.

    \b
    Example: claw trace verify
    """
    trace = supervisor_at(store).trace
    results = [(traced, trace.verify(traced)) for traced in trace.find(session, user)]
    broken = [
        f"Session {traced.session_id!r} (key {traced.key[:12]}): {fault}"
        for traced, fault in results
        if fault
    ]
    if as_json:
        print_json([{**asdict(traced), "fault": fault} for traced, fault in results])
    if broken:
        raise ClawError(" ".join(broken))
    if not as_json:
        say(f"Checked {len(results)} session{'' if len(results) == 1 else 's'}. No chain is broken.")


@app.command()
def export(session: _SessionName = None, user: UserFilter = None, store: StoreOption = None) -> None:
    """Print the records of one session, or of all, as JSON Lines.

    \b
    Example: claw trace export thread-17 > thread-17.jsonl
    """
    trace = supervisor_at(store).trace
    for traced in reversed(trace.find(session, user)):
        for record in trace.records(traced.key):
            typer.echo(json.dumps(record))
