"""The commands for the set-up: `claw config`, `profile`, `trust`, `credentials`, `health` and `doctor`."""

from collections.abc import Iterable
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from claw_core.cli.output import AsJson, print_json, print_table
from claw_core.errors import ClawError

if TYPE_CHECKING:
    from claw_core.doctor import Check

import json
import sys
from enum import StrEnum
from pathlib import Path

from claw_core.cli.output import say

profile_app = typer.Typer(help="Keep several sets of settings, such as work and home.", no_args_is_help=True)
credentials_app = typer.Typer(help="Keep the vendors' keys outside your project.", no_args_is_help=True)


def config(
    schema: Annotated[bool, typer.Option("--schema", help="Print claw.toml's JSON Schema instead.")] = False,
    as_json: AsJson = False,
) -> None:
    """Show each setting in force, and where it comes from.

    \b
    Example: claw --profile work config
    """
    if schema:
        from claw_core.config.models import json_schema

        print_json(json_schema())
    else:
        show_profile(None, as_json)


@profile_app.command("show")
def show_profile(
    name: Annotated[str | None, typer.Argument(help="Default: the profile in force.")] = None,
    as_json: AsJson = False,
) -> None:
    """Show the settings under a profile.

    \b
    Example: claw profile show work
    """
    from claw_core.config.settings import Settings, printable_settings

    shown = printable_settings(Settings(profile=name))
    if as_json:
        print_json({key: {"value": found.value, "source": found.source} for key, found in shown.items()})
    else:
        rows = [(key, _cell(found.value), found.source) for key, found in shown.items()]
        print_table(("Setting", "Value", "From"), rows)


def _cell(value: object) -> str | None:
    return value if isinstance(value, str | None) else json.dumps(value, ensure_ascii=False)


@profile_app.command()
def create(
    name: str,
    user: Annotated[str | None, typer.Option(help="The profile's user.")] = None,
    mode: Annotated[str | None, typer.Option(help="off, log, advise or enforce.")] = None,
) -> None:
    """Add a profile to your own claw.toml.

    \b
    Example: claw profile create work --user you@example.com
    """
    from claw_core.config import editing, places

    editing.create_profile(name, user_id=user, mode=mode)
    say(f"Added it to {places.own_config_file()}. Switch to it with `claw profile use {name}`.")


@profile_app.command("list")
def list_profiles(as_json: AsJson = False) -> None:
    """List the profiles, and mark the one in force.

    \b
    Example: claw profile list
    """
    from claw_core.config.settings import Settings

    names, active = Settings(profile="default").profiles, Settings.chosen_profile(None).value
    if as_json:
        print_json([{"name": name, "active": name == active} for name in names])
    else:
        print_table(("Profile", "In force"), [(name, "yes" if name == active else "") for name in names])


@profile_app.command()
def use(name: str) -> None:
    """Make a profile the one in force, for commands and programs alike.

    \b
    Example: claw profile use work
    """
    from claw_core.config import editing, places

    editing.use_profile(name)
    say(f"Now using {name}.")
    if places.environment("CLAW_PROFILE"):
        say("CLAW_PROFILE is set, and wins over this.")


def trust(
    file: Annotated[
        Path | None, typer.Argument(help="A claw.toml, or its folder. Default: the working folder's.")
    ] = None,
    revoke: Annotated[bool, typer.Option("--revoke", help="Stop trusting the file.")] = False,
    list_all: Annotated[bool, typer.Option("--list", help="List the files that you have trusted.")] = False,
    as_json: AsJson = False,
) -> None:
    """Read a project's claw.toml, and let it set anything until it changes.

    \b
    Example: claw trust
    """
    from claw_core.config import places, trusted_files

    if list_all and (file or revoke):
        raise ClawError("--list takes no file, and does not go with --revoke.")
    if as_json and not list_all:
        raise ClawError("--json goes with --list.")
    if list_all:
        _list_trusted(as_json)
        return
    path = places.full_path(file or places.PROJECT_FILE)
    if path.is_dir():
        path /= places.PROJECT_FILE
    if revoke:
        trusted_files.revoke(path)
        say(f"{path} is no longer trusted.")
    elif path.name == places.PROJECT_FILE:
        _show_and_ask(path)
    else:
        raise ClawError(f"claw finds only files named {places.PROJECT_FILE}. Name this one in CLAW_CONFIG.")


def _list_trusted(as_json: bool) -> None:
    from claw_core.config import trusted_files

    states = trusted_files.states()
    if as_json:
        print_json([{"path": path, "state": state} for path, state in states.items()])
    else:
        print_table(
            ("State", "File"),
            [(state, path) for path, state in states.items()],
            if_empty="No file is trusted.",
        )


def _show_and_ask(path: Path) -> None:
    from claw_core.config import trusted_files
    from claw_core.config.config_file import ConfigFile

    # It is read once, so the text that is trusted is the text that was shown.
    file = ConfigFile(path, is_found=True)
    say(f"{path}:")
    say()
    for number, line in enumerate(file.text.rstrip("\n").split("\n"), 1):
        say(f"{number:>4}  {line.expandtabs(4)}")
    say()
    # The top of a long file has scrolled away by now.
    say(f"It sets {', '.join(file.names) or 'nothing'}.")
    if file.is_trusted:
        say("It is trusted already.")
        return
    # An agent's shell tool, and a script that came with the clone, can pipe in a yes.
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise ClawError(
            "Only a person at a terminal can trust a file. Where there is none, name the file in CLAW_CONFIG."
        )
    say(
        "A trusted file can switch supervision off, name the user, start commands and send your keys elsewhere."
    )
    if not typer.confirm("Trust it?", default=False):
        raise ClawError("The file was not trusted.")
    trusted_files.trust(path, file.text)
    say("Trusted until it changes. `claw trust --revoke` takes that back.")


class _VendorChoice(StrEnum):
    ARCADE = "arcade"
    COMPOSIO = "composio"


class _NoticeChoice(StrEnum):
    WEBHOOK = "webhook"
    SLACK = "slack"


@credentials_app.command()
def setup(
    from_file: Annotated[
        Path | None,
        typer.Option("--from", metavar="FILE", help='A file of the form {"apiKey": "...", "userId": "..."}.'),
    ] = None,
    vendor: Annotated[
        _VendorChoice | None,
        typer.Option(
            case_sensitive=False, help="Default: composio for a key that starts with ak_, else arcade."
        ),
    ] = None,
    notices: Annotated[
        _NoticeChoice | None,
        typer.Option(case_sensitive=False, help="Save the webhook's secret, or Slack's address, instead."),
    ] = None,
) -> None:
    """Save a key, and a user, for the profile in force.

    \b
    Examples:
      claw credentials setup
      claw credentials setup --from ~/Downloads/key.json --vendor composio
      claw credentials setup --notices slack
    """
    from claw_core.config import credentials, places
    from claw_core.config.settings import Settings

    profile = Settings().profile.value
    if notices:
        if from_file or vendor:
            raise ClawError("--notices goes with neither --from nor --vendor. It asks, or reads a pipe.")
        credentials.store(profile, {"notices": _prompt_for_notices(notices)})
        say(f"Saved it (profile {profile}) in {places.credentials_file()}. Check it with `claw doctor`.")
        return
    given = credentials.read_given(from_file, vendor) if from_file else credentials.typed(*_prompt(), vendor)
    credentials.store(profile, given)
    say(f"Saved the key for {' and '.join(given)} (profile {profile}) in {places.credentials_file()}.")
    if from_file:
        say(f"You can now delete {from_file}.")
    say("Check it with `claw health`.")


def _prompt() -> tuple[str, str]:
    from claw_core.config.credentials import checked_key

    # Without a terminal there is no echo to hide, and getpass would warn of that.
    key = checked_key(typer.prompt("API key (hidden)", hide_input=sys.stdin.isatty()), "That key")
    if not key:
        raise ClawError("No key was given.")
    return key, typer.prompt("User id (may be empty)", default="", show_default=False)


def _prompt_for_notices(kind: _NoticeChoice) -> dict[str, str]:
    """A wrong value would stop every configured program, so it is checked before it is saved."""
    from claw_core.supervision.notices import SlackWebhook, Webhook

    is_slack = kind is _NoticeChoice.SLACK
    question = "Address of the incoming webhook (hidden)" if is_slack else "Signing secret (hidden)"
    secret = typer.prompt(question, hide_input=sys.stdin.isatty()).strip()
    if is_slack:
        SlackWebhook(secret)
        return {"slack_url": secret}
    Webhook("https://localhost", secret)  # Making one sends nothing.
    return {"webhook_secret": secret}


@credentials_app.command("show")
def show_credentials(as_json: AsJson = False) -> None:
    """Say where each key comes from. The key itself is never shown.

    \b
    Example: claw credentials show
    """
    from claw_core.config.settings import Settings

    settings = Settings()
    vendors = []
    for vendor in _VendorChoice:
        key = settings.find(f"{vendor}.api_key")
        vendors.append(
            {
                "vendor": vendor.value,
                "has_key": bool(key.value),
                "source": key.source if key.value else None,
                "user_id": settings.user_of(vendor).value,
            }
        )
    if as_json:
        print_json(vendors)
    else:
        rows = [
            (each["vendor"], "set" if each["has_key"] else "not set", each["source"], each["user_id"])
            for each in vendors
        ]
        print_table(("Vendor", "Key", "From", "User"), rows)


@credentials_app.command()
def clear(
    vendor: Annotated[
        _VendorChoice | None, typer.Option(case_sensitive=False, help="Only this vendor's.")
    ] = None,
    notices: Annotated[bool, typer.Option("--notices", help="Only the secrets for notices.")] = False,
    everything: Annotated[bool, typer.Option("--all", help="Those of every profile.")] = False,
) -> None:
    """Remove the saved credentials of the profile in force.

    \b
    Example: claw credentials clear --vendor arcade
    """
    from claw_core.config import credentials
    from claw_core.config.settings import Settings

    if sum(map(bool, (everything, vendor, notices))) > 1:
        raise ClawError("Give only one of --all, --vendor and --notices.")
    section = "notices" if notices else vendor
    profile = None if everything else Settings().profile.value
    if profile and not any(section in (None, name) for name in credentials.read_saved().get(profile, {})):
        say(f"The profile {profile} has none saved. `claw credentials show` says where each key comes from.")
        return
    credentials.clear(profile, section)
    say("Cleared. A key still works until you revoke it where it was made.")


def health(as_json: AsJson = False) -> None:
    """Check that each vendor answers, and takes its key.

    \b
    Example: claw health
    """
    from claw_core.config.settings import Settings
    from claw_core.doctor import health

    _report(health(Settings()), as_json)


def doctor(
    profile: Annotated[str | None, typer.Argument(help="Default: the profile in force.")] = None,
    as_json: AsJson = False,
) -> None:
    """Check the whole set-up, and say how to fix what is wrong.

    \b
    Example: claw doctor work
    """
    from claw_core.doctor import examine

    _report(examine(profile), as_json)


def _report(checks: Iterable["Check"], as_json: bool) -> None:
    checks = list(checks)
    if as_json:
        print_json([asdict(check) for check in checks])
    else:
        print_table(("Check", "Status", "Detail"), [(c.name, c.status, c.detail) for c in checks])
    if failed := [check.name for check in checks if check.status == "error"]:
        raise ClawError(f"These checks failed: {', '.join(dict.fromkeys(failed))}.")
