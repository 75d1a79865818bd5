"""`claw triggers`"""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from claw_core.cli.context import StoreOption, UserFilter, UserOption, json_object, supervisor_at
from claw_core.cli.output import AsJson, print_json, print_table, say, when
from claw_core.errors import ClawError

if TYPE_CHECKING:
    from claw_core import Trigger
    from claw_core.config.settings import Settings
    from claw_core.toolbox.triggers.triggers import Triggers

app = typer.Typer(help="Subscribe users to Composio's triggers, and see their events.", no_args_is_help=True)

_EventId = Annotated[str, typer.Argument(metavar="ID", help="From `claw triggers events`.")]


def _of_user(user: str | None) -> "Triggers":
    from claw_core import Composio, Toolbox

    toolbox = Toolbox.from_config(user_id=user)
    if any(isinstance(one, Composio) and not toolbox.users.named(one, None) for one in toolbox.providers):
        raise ClawError("No user_id is set. Pass --user, or save one with `claw credentials setup`.")
    return toolbox.triggers


def _of_everyone(store: str | None = None) -> "Triggers":
    from claw_core import Toolbox

    return Toolbox(supervisor=supervisor_at(store)).triggers


@app.command()
def types(toolkit: Annotated[str, typer.Argument(help="Such as gmail.")], as_json: AsJson = False) -> None:
    """List a toolkit's triggers. With --json, it shows the schemas of their settings and their data.

    \b
    Example: claw triggers types gmail
    """
    triggers = _of_everyone().types(toolkit)
    if as_json:
        print_json([asdict(trigger) for trigger in triggers])
        return
    rows = [(one.name, _required_settings(one), one.description.partition("\n")[0]) for one in triggers]
    print_table(
        ("Trigger", "Needs", "Fires when"), rows, if_empty=f"Composio lists no trigger for {toolkit}."
    )


def _required_settings(trigger: "Trigger") -> str:
    return ", ".join(map(str, trigger.config.get("required") or ()))


@app.command()
def subscribe(
    trigger: Annotated[str, typer.Argument(help="From `claw triggers types`.")],
    settings: Annotated[
        str, typer.Option("--input", "-i", metavar="JSON", help="The trigger's settings.")
    ] = "{}",
    user: UserOption = None,
    as_json: AsJson = False,
) -> None:
    """Have a trigger watch the user's account.

    \b
    Examples:
      claw triggers subscribe GMAIL_NEW_GMAIL_MESSAGE
      claw triggers subscribe GITHUB_ISSUE_ADDED_EVENT -i '{"owner": "example", "repo": "website"}'
    """
    subscription = _of_user(user).subscribe(trigger, json_object(settings, "--input"))
    if as_json:
        print_json(asdict(subscription))
    else:
        say(f"{subscription.user_id} is subscribed to {subscription.trigger}, as {subscription.id}.")


@app.command("list")
def list_(user: UserOption = None, as_json: AsJson = False) -> None:
    """List the user's subscriptions.

    \b
    Example: claw triggers list --user you@example.com
    """
    subscriptions = _of_user(user).subscriptions()
    if as_json:
        print_json([asdict(subscription) for subscription in subscriptions])
        return
    rows = [
        (one.id, one.trigger, one.connection_id, "active" if one.is_active else "disabled", one.config or "")
        for one in subscriptions
    ]
    print_table(
        ("ID", "Trigger", "Account", "Status", "Settings"), rows, if_empty="The user has no subscription."
    )


@app.command()
def unsubscribe(
    subscription_id: Annotated[str, typer.Argument(metavar="ID", help="From `claw triggers list`.")],
    user: UserOption = None,
) -> None:
    """Remove one of the user's subscriptions.

    \b
    Example: claw triggers unsubscribe ti_1f3a
    """
    _of_user(user).unsubscribe(subscription_id)
    say("Unsubscribed.")


@app.command()
def webhook(
    url: Annotated[str, typer.Argument(help="A public https address.")],
    replace: Annotated[bool, typer.Option("--replace", help="Move the events from another address.")] = False,
) -> None:
    """Tell Composio where to post the project's events, and save the secret that signs them.

    \b
    Example: claw triggers webhook https://app.example.com/claw/events
    """
    from claw_core.config import credentials, places
    from claw_core.config.settings import Settings

    secret = _of_everyone().register_webhook(url, replace=replace)
    say("Composio now posts the project's events to that address.")
    settings = Settings()
    if settings.get("composio.webhook_secret") == secret:
        return
    profile = _profile_of_key(settings)
    credentials.store(profile, {"composio": {"webhook_secret": secret}})
    say(f"Saved their secret (profile {profile}) in {places.credentials_file()}.")
    if (in_force := Settings().find("composio.webhook_secret")).value != secret:
        raise ClawError(
            f"Another webhook_secret, from {in_force.source}, wins over the saved one. Remove it."
        )


def _profile_of_key(settings: "Settings") -> str:
    """A profile that has saved nothing for Composio uses the default's key. A secret of its own would hide that."""
    from claw_core.config import credentials, places

    is_saved = settings.find("composio.api_key").source == str(places.credentials_file())
    has_own = credentials.read_saved().get(settings.profile.value, {}).get("composio")
    return credentials.DEFAULT_PROFILE if is_saved and not has_own else str(settings.profile.value)


@app.command()
def events(user: UserFilter = None, store: StoreOption = None, as_json: AsJson = False) -> None:
    """List the events that wait, are running or were given up.

    \b
    Example: claw triggers events --user you@example.com
    """
    unfinished = _of_everyone(store).unfinished(user_id=user)
    if as_json:
        print_json([asdict(event) for event in unfinished])
        return
    rows = [
        (event.id, event.user_id, event.name, event.state, event.attempts, when(event.received), event.error)
        for event in unfinished
    ]
    columns = ("ID", "User", "Trigger", "State", "Attempts", "Received", "Last error")
    print_table(columns, rows, if_empty="No event is unfinished.")


@app.command()
def retry(event_id: _EventId, store: StoreOption = None) -> None:
    """Make an event due now, with all its attempts again.

    \b
    Example: claw triggers retry msg_1f3a
    """
    _of_everyone(store).retry(event_id)
    say("It is due now, for the next worker that looks.")


@app.command()
def discard(event_id: _EventId, store: StoreOption = None) -> None:
    """Count an event as handled, and erase its payload.

    \b
    Example: claw triggers discard msg_1f3a
    """
    _of_everyone(store).discard(event_id)
    say("Discarded.")
