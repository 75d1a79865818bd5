"""`claw credentials`"""

import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from claw_core.cli.output import AsJson, print_json, print_table, say
from claw_core.errors import ClawError

app = typer.Typer(help="Keep the vendors' keys outside your project.", no_args_is_help=True)


class _Vendor(StrEnum):
    ARCADE = "arcade"
    COMPOSIO = "composio"


@app.command()
def setup(
    from_file: Annotated[
        Path | None,
        typer.Option("--from", metavar="FILE", help='A file of the form {"apiKey": "...", "userId": "..."}.'),
    ] = None,
    vendor: Annotated[
        _Vendor | None,
        typer.Option(
            case_sensitive=False, help="Default: composio for a key that starts with ak_, else arcade."
        ),
    ] = None,
) -> None:
    """Save a key, and a user, for the profile in force.

    \b
    Examples:
      claw credentials setup
      claw credentials setup --from ~/Downloads/key.json --vendor composio
    """
    from claw_core.config import credentials, places
    from claw_core.config.settings import Settings

    profile = Settings().profile.value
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


@app.command()
def show(as_json: AsJson = False) -> None:
    """Say where each key comes from. The key itself is never shown.

    \b
    Example: claw credentials show
    """
    from claw_core.config.settings import Settings

    settings = Settings()
    keys = {vendor.value: settings.find(f"{vendor}.api_key") for vendor in _Vendor}
    rows = [
        (name, bool(key.value), key.source if key.value else None, settings.user_of(name).value)
        for name, key in keys.items()
    ]
    if as_json:
        print_json([dict(zip(("vendor", "has_key", "source", "user_id"), row, strict=True)) for row in rows])
    else:
        print_table(
            ("Vendor", "Key", "From", "User"),
            [(row[0], "set" if row[1] else "not set", *row[2:]) for row in rows],
        )


@app.command()
def clear(
    vendor: Annotated[_Vendor | None, typer.Option(case_sensitive=False, help="Only this vendor's.")] = None,
    everything: Annotated[bool, typer.Option("--all", help="Those of every profile.")] = False,
) -> None:
    """Remove the saved credentials of the profile in force.

    \b
    Example: claw credentials clear --vendor arcade
    """
    from claw_core.config import credentials
    from claw_core.config.settings import Settings

    if everything and vendor:
        raise ClawError("Give --all or --vendor, not both.")
    profile = None if everything else Settings().profile.value
    if profile and not any(vendor in (None, name) for name in credentials.read_saved().get(profile, {})):
        say(f"The profile {profile} has none saved. `claw credentials show` says where each key comes from.")
        return
    credentials.clear(profile, vendor)
    say("Cleared. The key still works until you revoke it at the vendor.")
