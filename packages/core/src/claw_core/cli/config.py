"""`claw config` and `claw profile`"""

import json
from typing import Annotated

import typer

from claw_core.cli.output import AsJson, print_json, print_table, say

profile_app = typer.Typer(help="Keep several sets of settings, such as work and home.", no_args_is_help=True)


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
        show(None, as_json)


@profile_app.command()
def show(
    name: Annotated[str | None, typer.Argument(help="Default: the profile in force.")] = None,
    as_json: AsJson = False,
) -> None:
    """Show the settings under a profile.

    \b
    Example: claw profile show work
    """
    from claw_core.config.printable import printable_settings
    from claw_core.config.settings import Settings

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
def list_(as_json: AsJson = False) -> None:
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
