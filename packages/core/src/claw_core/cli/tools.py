"""`claw tools`, `claw init` and `claw cache`"""

import json
import sys
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Any

import typer

from claw_core.cli.context import UserOption, catalog_of, fetching, json_object, open_toolbox
from claw_core.cli.output import AsJson, print_json, print_table, say, say_aside
from claw_core.errors import ClawError
from claw_core.text import squash

if TYPE_CHECKING:
    from claw_core import ToolCall, ToolSpec, Verdict

app = typer.Typer(help="Find, inspect and call tools.", no_args_is_help=True)

_Toolkit = Annotated[str | None, typer.Option(help="Only this toolkit's.")]
_Everything = Annotated[bool, typer.Option("--all", help="Also those that `allow` leaves out.")]
_Name = Annotated[str, typer.Argument(help="Either of the tool's names.")]


def _scope(everything: bool, toolkit: str | None) -> dict[str, Any]:
    return {"allow": [f"{toolkit}.*" if toolkit else "*"]} if everything else {}


def _print(specs: Sequence["ToolSpec"], as_json: bool, if_empty: str, everything: bool) -> None:
    from claw_core.catalog.schema.wording import cut

    if as_json:
        print_json([asdict(spec) for spec in specs])
    else:
        rows = [
            (spec.provider_name, spec.tier, cut(" ".join(spec.description.split()), 100)) for spec in specs
        ]
        print_table(
            ("Tool", "Tier", "Description"),
            rows,
            if_empty=if_empty if everything else f"{if_empty} Try --all.",
        )


@app.command("list")
def list_tools(toolkit: _Toolkit = None, everything: _Everything = False, as_json: AsJson = False) -> None:
    """List the allowed tools.

    \b
    Example: claw tools list --toolkit gmail --all
    """
    specs = catalog_of(open_toolbox(**_scope(everything, toolkit))).specs
    chosen = [spec for spec in specs if toolkit is None or squash(spec.toolkit) == squash(toolkit)]
    _print(chosen, as_json, "No such tool is allowed.", everything)


@app.command()
def search(
    query: Annotated[list[str], typer.Argument(help="What you want to do.")],
    toolkit: _Toolkit = None,
    limit: Annotated[int, typer.Option(min=1)] = 10,
    everything: _Everything = False,
    user: UserOption = None,
    as_json: AsJson = False,
) -> None:
    """Find the tools for a plain request.

    \b
    Example: claw tools search "reply to a mail"
    """
    found = open_toolbox(user, **_scope(everything, toolkit)).search(" ".join(query), limit, toolkit)
    _print(found, as_json, "No tool fits.", everything)


@app.command()
def info(name: _Name, everything: _Everything = False, as_json: AsJson = False) -> None:
    """Show a tool's description and parameters.

    \b
    Example: claw tools info Gmail.SendEmail
    """
    entry, spec = catalog_of(open_toolbox(**_scope(everything, None))).get(name)
    if as_json:
        print_json({**asdict(spec), "version": entry.definition.version, "secrets": entry.definition.secrets})
        return
    say(
        f"{spec.provider_name} {entry.definition.version or ''} ({spec.tier}), shown to models as {spec.name}"
    )
    for line in ["", *spec.full_description.splitlines(), ""]:
        say(line)
    if entry.definition.secrets:
        say(f"It needs these secrets at {entry.provider.vendor}: {', '.join(entry.definition.secrets)}")
    _print_parameters(spec.parameters)


def _print_parameters(schema: dict[str, Any]) -> None:
    rows = [
        (
            key,
            " | ".join(node.get("enum", [node["type"]])),
            "yes" if key in schema.get("required", ()) else "",
            " ".join(node.get("description", "").split()),
        )
        for key, node in schema["properties"].items()
    ]
    print_table(("Parameter", "Type", "Required", "Description"), rows, if_empty="It takes no arguments.")


@app.command()
def execute(
    name: _Name,
    arguments: Annotated[
        str, typer.Option("--input", "-i", metavar="JSON", help="The arguments; - reads them from stdin.")
    ] = "{}",
    user: UserOption = None,
    as_json: AsJson = False,
) -> None:
    """Call a tool, under the same filter and supervision as an agent.

    \b
    Example: claw tools execute Gmail.ListEmails -i '{"n_emails": 3}'
    """
    from claw_core import Done, NeedsConsent, Supervisor
    from claw_core.cli.auth import login_command, show_links
    from claw_core.outcome import outcome_as_data

    given = json_object(
        sys.stdin.buffer.read().decode("utf-8-sig", "replace") if arguments == "-" else arguments, "--input"
    )
    at_terminal = sys.stdin.isatty()
    toolbox = open_toolbox(
        user,
        needs_user=True,
        supervisor=Supervisor.from_config(approver=_ask if at_terminal else None),
        wait_for_consent=show_links if at_terminal and not as_json else None,
    )
    outcome = toolbox.call(name, given)
    data = outcome_as_data(outcome)
    if as_json:
        print_json(data)
    if isinstance(outcome, NeedsConsent):
        raise ClawError(f"The user has not given access. Run `{login_command(toolbox, name, user)}`.")
    if not isinstance(outcome, Done):
        raise ClawError(_for_a_person(data))
    if not as_json:
        for line in json.dumps(outcome.value, indent=2, ensure_ascii=False).split("\n"):
            say(line)
        if outcome.attachments or len(outcome.content) > 1:
            say_aside("The result has more parts than this value. --json gives them all.")


def _ask(call: "ToolCall", verdict: "Verdict") -> bool:
    for line in (
        verdict.summary,
        f"{call.provider_name} {json.dumps(call.arguments, ensure_ascii=False)}",
        *verdict.reasons,
    ):
        say_aside(line)
    try:
        return typer.confirm("Run it?", default=False, err=True)
    except typer.Abort:
        return False


def _for_a_person(outcome: dict[str, Any]) -> str:
    match outcome["outcome"]:
        case "held":
            reasons, approval = " ".join(outcome["reasons"]), outcome["approval_id"]
            return f"Held. {reasons} Run `claw approvals approve {approval}`, then this again."
        case "unconfirmed":
            return f"It may have been carried out: check before you run it again. {outcome['message']}"
    return str(outcome.get("message") or outcome["reason"])


def init(
    force: Annotated[bool, typer.Option("--force", help="Fetch again, however fresh the cache is.")] = False,
    as_json: AsJson = False,
) -> None:
    """Fetch and cache the allowed tools.

    \b
    Example: claw init --force
    """
    from claw_core.toolbox.toolbox import Toolbox

    toolbox, changes = Toolbox.from_config(), None
    if force:
        with fetching(toolbox):
            changes = toolbox.refresh()
    counts = Counter(spec.toolkit for spec in catalog_of(toolbox).specs)
    if as_json:
        print_json({"tools": counts.total(), "toolkits": counts, "changes": changes and asdict(changes)})
        return
    closing = changes or "See them with `claw tools list`."
    say(f"{counts.total()} tools of {len(counts)} toolkits are ready. {closing}")


def cache(
    clear: Annotated[bool, typer.Option("--clear", help="Delete the cached lists.")] = False,
    as_json: AsJson = False,
) -> None:
    """Show the cached lists of tools.

    \b
    Example: claw cache --clear
    """
    from claw_core.catalog.cache import cached_lists, clear_cache

    if clear and as_json:
        print_json({"removed": clear_cache()})
    elif clear:
        say(f"Removed {clear_cache()} cached lists.")
    elif as_json:
        print_json(cached_lists())
    else:
        rows = [
            (c["vendor"], c["toolkit"] or "(all)", c["tools"], f"{(time.time() - c['fetched']) / 60:.0f} min")
            for c in cached_lists()
        ]
        print_table(
            ("Vendor", "Toolkit", "Tools", "Age"), rows, if_empty="Nothing is cached. Run `claw init`."
        )
