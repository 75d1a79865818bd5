"""`claw roundtable`"""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from claw_core.cli.context import TeamFile
from claw_core.cli.output import AsJson, print_json, say
from claw_core.errors import ClawError

if TYPE_CHECKING:
    from claw_core.teams import Discussion


def roundtable(
    topic: str,
    agents: Annotated[str, typer.Option(help="Names, with commas between them. Default: all.")] = "",
    rounds: int = 2,
    team_file: TeamFile = None,
    seconds: Annotated[float, typer.Option("--timeout", min=1, help="Seconds for each turn.")] = 120,
    as_json: AsJson = False,
) -> None:
    """Have agents discuss a topic, and sum it up.

    \b
    Example: claw roundtable "WebSockets or SSE?" --agents ann,bob --rounds 2
    """
    import asyncio

    from claw_core.teams import Roundtable
    from claw_core.teams.finding import find_team

    async def discuss() -> "Discussion":
        names = agents.replace(",", " ").split()
        async with find_team(team_file, names) as team:
            async for event in Roundtable(team, topic, names or None, rounds, turn_seconds=seconds):
                if (speech := event.speech) and not as_json:
                    said = f"failed. {speech.error}" if speech.text is None else speech.text
                    say(f"{speech.speaker} ({speech.role}, round {speech.round}): {' '.join(said.split())}")
        assert event.discussion
        return event.discussion

    discussion = asyncio.run(discuss())
    if as_json:
        print_json(asdict(discussion))
    if discussion.problem:
        raise ClawError(discussion.problem)
    if not as_json:
        say()
        say(discussion.summary)
        for point in discussion.key_points:
            say(f"- {point}")
        say(f"Consensus: {discussion.consensus}")
