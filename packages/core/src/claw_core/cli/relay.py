"""`claw relay`"""

import json
import sys
from collections.abc import Sequence
from typing import Annotated, Any

import typer

from claw_core.cli import relay_voting
from claw_core.cli.output import AsJson, complain, print_json, print_table, say
from claw_core.cli.relay_options import RelayOption, client_at
from claw_core.errors import ClawError

app = typer.Typer(help="Talk to other agents over an ARC relay.", no_args_is_help=True)
app.add_typer(relay_voting.app)


@app.command()
def register(
    agent_id: Annotated[
        str | None, typer.Argument(metavar="[ID]", help="Default: the relay picks one.")
    ] = None,
    relay: RelayOption = None,
    force: Annotated[
        bool, typer.Option("--force", help="Replace the saved token, which is then lost.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Get an id, and save its token with the other credentials.

    \b
    Example: claw relay register researcher --relay ws://127.0.0.1:8080/arc
    """
    from claw_core.config.settings import Settings
    from claw_core.relay.registration import register_in_profile

    profile = Settings().profile.value
    new = register_in_profile(profile, relay, agent_id, force=force)
    if as_json:
        print_json({"agent_id": new.agent_id, "relay": new.url})
    else:
        say(f"Registered {new.agent_id} at {new.url}. Its token is saved in the profile {profile}.")


@app.command()
def send(
    payload: Annotated[str, typer.Argument(help="The message; - reads it from stdin.")],
    to: Annotated[str, typer.Option(help="Ids, with commas between them. Default: everyone.")] = "*",
    kind: Annotated[str | None, typer.Option("--type", help="A label, such as question.")] = None,
    is_json: Annotated[bool, typer.Option("--json", help="The payload is JSON.")] = False,
    keywords: Annotated[
        list[str] | None, typer.Option("--keyword", help="What a broadcast is about. May be repeated.")
    ] = None,
    relay: RelayOption = None,
) -> None:
    """Send one message, and print its id.

    \b
    Example: claw relay send '{"task": "sum up"}' --json --to researcher
    """
    text = sys.stdin.buffer.read().decode("utf-8-sig", "replace") if payload == "-" else payload
    try:
        value = json.loads(text) if is_json else text
    except (ValueError, RecursionError) as error:
        raise ClawError(
            f"The payload is not JSON ({error}). Put it in single quotes, or leave out --json."
        ) from None
    with client_at(relay) as client:
        fields: dict[str, Any] = {"keywords": keywords} if keywords else {}
        sent = client.send(value, [name.strip() for name in to.split(",") if name.strip()], kind, **fields)
    say(sent or "Sent. This relay does not say whether it arrives.")


@app.command()
def listen(relay: RelayOption = None, as_json: AsJson = False) -> None:
    """Print messages as they come. They leave the agent's mailbox.

    \b
    Example: claw relay listen --json
    """
    _listen(relay, (), as_json)


@app.command()
def subscribe(agents: list[str], relay: RelayOption = None, as_json: AsJson = False) -> None:
    """Subscribe to agents, and listen: a subscription ends with its connection.

    \b
    Example: claw relay subscribe researcher writer
    """
    _listen(relay, agents, as_json)


@app.command()
def follow(topics: list[str], relay: RelayOption = None, as_json: AsJson = False) -> None:
    """Listen for direct messages, and for the broadcasts that have a keyword of these topics.

    \b
    Example: claw relay follow "invoices and refunds" outages
    """
    _listen(relay, (), as_json, topics)


def _listen(relay: str | None, agents: Sequence[str], as_json: bool, topics: Sequence[str] = ()) -> None:
    from claw_core.relay.proposals import is_voting_notice, summary_of

    with client_at(relay) as client:
        if topics:
            client.follow(*topics)
        if agents:
            client.subscribe(*agents)
        complain(f"Listening as {client.id}. Press Ctrl+C to stop.")
        for message in client:
            if as_json:
                typer.echo(json.dumps(message.fields))
            elif is_voting_notice(message):
                say(f"{message.sender}: {summary_of(message)}")
            else:
                label = f"({message.type}) " if message.type else ""
                say(f"{message.sender}: {label}{message.text}")


@app.command()
def ping(relay: RelayOption = None, as_json: AsJson = False) -> None:
    """Check the relay and the token.

    \b
    Example: claw relay ping
    """
    with client_at(relay) as blocking:
        milliseconds, client = blocking.ping() * 1000, blocking.client
        extensions = sorted(client.extensions)
        if as_json:
            print_json(
                {"relay": client.url, "agent_id": client.id, "ms": milliseconds, "extensions": extensions}
            )
        else:
            say(
                f"{client.url} answers {client.id} in {milliseconds:.1f} ms. "
                f"Extensions: {', '.join(extensions) or 'none'}."
            )


@app.command()
def who(
    skill: Annotated[str | None, typer.Option(help="Only agents with this skill.")] = None,
    relay: RelayOption = None,
    as_json: AsJson = False,
) -> None:
    """List the agents that are online.

    \b
    Example: claw relay who --skill translate
    """
    with client_at(relay) as client:
        online = client.who(skill)
    if as_json:
        print_json([{"id": name, "skills": skills} for name, skills in online.items()])
    else:
        print_table(
            ("Agent", "Skills"), [(name, ", ".join(s)) for name, s in online.items()], if_empty="Nobody fits."
        )


@app.command()
def find(
    request: Annotated[str, typer.Argument(help="What needs doing.")],
    limit: Annotated[int, typer.Option(min=1, max=100, help="The most agents to list.")] = 5,
    relay: RelayOption = None,
    as_json: AsJson = False,
) -> None:
    """List the online agents whose skills fit a request, the best first.

    \b
    Example: claw relay find "translate a contract into French"
    """
    with client_at(relay) as client:
        found = client.find_agents(request, limit)
    if as_json:
        print_json([{"id": each.id, "skills": each.skills, "score": each.score} for each in found])
    else:
        rows = [(each.id, f"{each.score:.2f}", ", ".join(each.skills)) for each in found]
        print_table(("Agent", "Score", "Skills"), rows, if_empty="Nobody fits.")


@app.command()
def relays(relay: RelayOption = None, as_json: AsJson = False) -> None:
    """List the relays that this one is paired with. Their agents are addressed as id@name.

    \b
    Example: claw relay relays
    """
    with client_at(relay) as client:
        paired = client.relays()
    if as_json:
        print_json(paired)
    else:
        say("\n".join(paired) or "This relay is paired with no other.")
