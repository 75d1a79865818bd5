"""`claw policy`"""

import json
from collections.abc import Iterator
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from claw_core.cli.context import SinceOption, StoreOption, UserFilter, seconds_since_1970, supervisor_at
from claw_core.cli.output import AsJson, print_table, say, when

if TYPE_CHECKING:
    from claw_core.supervision.replay import ReplayedVerdict, ReplaySummary

app = typer.Typer(help="See what a policy would do, before it is in force.", no_args_is_help=True)

_SHOWN_BY_DEFAULT = 50
_LONGEST_ARGUMENTS = 300


@app.command("try")
def try_(
    files: Annotated[
        list[Path],
        typer.Argument(metavar="FILE...", help="Policy files or a claw.toml. Together, the whole policy."),
    ],
    user: UserFilter = None,
    since: SinceOption = None,
    limit: Annotated[
        int | None,
        typer.Option(
            min=0, help=f"List at most this many. Default: {_SHOWN_BY_DEFAULT}, or all with --json."
        ),
    ] = None,
    store: StoreOption = None,
    as_json: AsJson = False,
) -> None:
    """Judge the traced calls again under other rules, tiers and limits, and list the verdicts that change.

    \b
    Example: claw policy try stricter.toml --since 2026-12-01
    """
    from claw_core.supervision.replay import ReplaySummary, read_policy, replay

    policy, summary = read_policy(files), ReplaySummary()
    verdicts = replay(supervisor_at(store), policy, user_id=user, since=seconds_since_1970(since))
    if limit is None and not as_json:
        limit = _SHOWN_BY_DEFAULT
    changes = _changes(verdicts, summary, limit)
    if as_json:
        # Piece by piece, since there may be more changes than fit into memory.
        typer.echo('{"changes": [', nl=False)
        for position, verdict in enumerate(changes):
            typer.echo(f"{',' if position else ''}\n  {json.dumps(_as_data(verdict))}", nl=False)
        typer.echo(f'\n], "summary": {json.dumps(_summary_data(summary, summary.untried(policy)))}}}')
        return
    for verdict in changes:
        _print_change(verdict)
    if limit is not None and summary.changed + summary.hidden > limit:
        say(f"{summary.changed + summary.hidden - limit} more are not listed. Raise --limit, or add --json.")
        say()
    _print_summary(summary, summary.untried(policy))


def _changes(
    verdicts: Iterator["ReplayedVerdict"], summary: "ReplaySummary", limit: int | None
) -> Iterator["ReplayedVerdict"]:
    """The first changes. The summary takes in every verdict."""
    for verdict in verdicts:
        summary.add(verdict)
        if verdict.may_change and (limit is None or summary.changed + summary.hidden <= limit):
            yield verdict


def _print_change(verdict: "ReplayedVerdict") -> None:
    arguments = json.dumps(verdict.arguments, ensure_ascii=False)
    if len(arguments) > _LONGEST_ARGUMENTS:
        arguments = f"{arguments[:_LONGEST_ARGUMENTS]}…"
    say(
        f"{verdict.before} -> {' or '.join(verdict.after)}  {verdict.provider_name or verdict.tool} {arguments}"
    )
    place = f"session {verdict.session_key[:12]}, record {verdict.number}"
    say(f"  {when(verdict.time)}, for {verdict.user_id or 'an unnamed user'}; {place}")
    if verdict.tier_after != verdict.tier_before:
        say(f"  Its tier goes from {verdict.tier_before} to {verdict.tier_after}.")
    for reason in verdict.reasons:
        say(f"  ! {reason}")
    if verdict.hidden:
        say(f"  ? That depends on {' and '.join(verdict.hidden)}, which the trace has redacted or cut.")
    if verdict.assumptions:
        say(f"  ? Assumes: {', '.join(assumption.label for assumption in verdict.assumptions)}")
    say()


def _print_summary(summary: "ReplaySummary", untried: list[str]) -> None:
    if not summary.calls:
        say("The trace holds no call to try it on. See `claw trace list`.")
        return
    if summary.changes:
        rows = [
            (tool, before, " or ".join(after), count)
            for (tool, before, after), count in summary.changes.most_common()
        ]
        print_table(("Tool", "Was", "Would be", "Calls"), rows)
        say()
    same = summary.calls - summary.changed - summary.hidden
    say(
        f"Calls replayed: {summary.calls}. Changed: {summary.changed}. Hidden: {summary.hidden}. The same: {same}."
    )
    if summary.assumptions:
        say("The trace cannot settle everything, so some verdicts, changed or not, rest on an assumption:")
    for assumption, count in summary.assumptions.most_common():
        say(f"  {assumption.label} ({count}): {assumption}.")
    for pattern in untried:
        say(f"{pattern!r} matches no traced call. Check its spelling.")


def _as_data(verdict: "ReplayedVerdict") -> dict[str, Any]:
    names = [field.name for field in fields(verdict) if not field.name.startswith("_")]
    return {name: getattr(verdict, name) for name in names} | {
        "assumptions": [assumption.label for assumption in verdict.assumptions]
    }


def _summary_data(summary: "ReplaySummary", untried: list[str]) -> dict[str, Any]:
    return {
        "calls": summary.calls,
        "changed": summary.changed,
        "hidden": summary.hidden,
        "by_tool": [
            {"tool": tool, "before": before, "after": after, "calls": count}
            for (tool, before, after), count in summary.changes.most_common()
        ],
        "assumptions": {assumption.label: count for assumption, count in summary.assumptions.items()},
        "unmatched_patterns": untried,
    }
