"""`claw limits`"""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from claw_core.cli.context import StoreOption, UserOption, seconds_of, supervisor_at
from claw_core.cli.output import AsJson, print_json, print_table, say, say_aside, when
from claw_core.errors import ClawError

if TYPE_CHECKING:
    from claw_core import Limit, LimitUsage

app = typer.Typer(help="Cap what each user's calls may add up to.", no_args_is_help=True)


@app.command("list")
def list_(user: UserOption = None, store: StoreOption = None, as_json: AsJson = False) -> None:
    """List the configured limits, with what a user has used of each.

    \b
    Example: claw limits list --user you@example.com
    """
    supervisor, user = supervisor_at(store), user or _configured_user()
    usages = supervisor.usage(user) if user else []
    numbered = [
        (number, limit, next((usage for usage in usages if usage.limit == limit), None))
        for number, limit in enumerate(supervisor.limits, 1)
    ]
    if as_json:
        print_json([_as_data(number, limit, user, usage) for number, limit, usage in numbered])
        return
    columns = ["Number", "Limit", "For"]
    if user:
        columns += ["Used", "Next drops out"]
    rows = [
        [number, limit.description, ", ".join(limit.users) or "each user", *(_used(usage) if user else ())]
        for number, limit, usage in numbered
    ]
    print_table(columns, rows, if_empty="No limit is configured. See `claw limits add --help`.")
    if rows:
        say_aside(f"The usage is that of {user}." if user else "Add --user to see what a user has used.")


def _configured_user() -> str | None:
    from claw_core.config.credentials import VENDORS
    from claw_core.config.settings import Settings

    settings = Settings()
    users = {settings.user_of(vendor).value for vendor in VENDORS} - {None}
    return users.pop() if len(users) == 1 else None


def _used(usage: "LimitUsage | None") -> tuple[str, str]:
    if usage is None:
        return "does not apply", ""
    amounts = [f"{name} {amount:.15g}" for name, amount in usage.totals.items()]
    calls = f"{usage.calls} call{'' if usage.calls == 1 else 's'}"
    return ", ".join([calls, *amounts]), when(usage.resets) if usage.resets else ""


def _as_data(number: int, limit: "Limit", user: str | None, usage: "LimitUsage | None") -> dict[str, Any]:
    used = usage and {"user_id": user, "calls": usage.calls, "totals": usage.totals, "resets": usage.resets}
    return {
        "number": number,
        "description": limit.description,
        "tool": limit.tool,
        "calls": limit.calls,
        "total": dict(limit.total or {}),
        "per": limit.per,
        "users": list(limit.users),
        "usage": used,
    }


@app.command()
def add(
    tool: Annotated[str, typer.Argument(help="A tool's name, with * and ? as wildcards.")],
    per: Annotated[str, typer.Option(metavar="TIME", help="The period, such as 12h, day or week.")],
    calls: Annotated[int | None, typer.Option(min=0, help="The most calls in the period.")] = None,
    total: Annotated[
        list[str] | None,
        typer.Option(metavar="ARGUMENT=MOST", help="The most that an argument may add up to. Repeatable."),
    ] = None,
    users: Annotated[
        list[str] | None,
        typer.Option("--user", metavar="PATTERN", help="Only for these users. Repeatable. Default: all."),
    ] = None,
) -> None:
    """Add a limit to your own claw.toml.

    \b
    Examples:
      claw limits add Gmail.SendEmail --calls 20 --per day
      claw limits add 'Stripe.*' --total amount=500 --per week --user '*@example.com'
    """
    from claw_core.config import editing, places
    from claw_core.supervision.policy.rules import policy_from

    seconds_of(per, "--per")
    if calls is None and not total:
        raise ClawError("Give --calls, --total or both.")
    given = {"tool": tool, "calls": calls, "total": _totals(total or []), "per": per, "users": users}
    table = {key: value for key, value in given.items() if value not in (None, {}, [])}
    (limit,) = policy_from({"limits": [table]}, "What you gave").limits
    editing.add_limit(table)
    say(f"Added to {places.own_config_file()}: {limit.description}.")
    say("A program that is running keeps its limits until it is started again.")


def _totals(entries: list[str]) -> dict[str, float]:
    totals: dict[str, float] = {}
    for entry in entries:
        name, _, text = (part.strip() for part in entry.partition("="))
        try:
            most = float(text)
        except ValueError:
            raise ClawError(f"--total takes a name and a number, as in amount=500, not {entry!r}.") from None
        if name in totals:
            raise ClawError(f"--total gives {name} twice. Keep one.")
        totals[name] = int(most) if most.is_integer() else most
    return totals


@app.command()
def remove(number: Annotated[int, typer.Argument(min=1, help="From `claw limits list`.")]) -> None:
    """Remove a limit from your own claw.toml.

    \b
    Example: claw limits remove 2
    """
    from claw_core.config import editing, places

    removed = editing.remove_limit(number)
    say(f"Removed limit {number}, on {removed}, from {places.own_config_file()}.")
