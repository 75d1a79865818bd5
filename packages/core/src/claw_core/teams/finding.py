"""The team that a command works with: one that a Python file sets, or the agents on the relay."""

import runpy
import sys
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from pathlib import Path

from claw_core.errors import ClawError
from claw_core.relay import RelayClient
from claw_core.teams.members import RemoteAgent
from claw_core.teams.team import Team


@asynccontextmanager
async def find_team(file: Path | None, names: Iterable[str]) -> AsyncIterator[Team]:
    """`names` stand in for those who are online, where the relay cannot say."""
    if file:
        yield _team_in(file)
        return
    async with RelayClient() as client:
        online = await client.who() if "presence" in client.extensions else list(names)
        yield Team({name: RemoteAgent(client, name) for name in online if name != client.id})


def _team_in(file: Path) -> Team:
    if file.suffix.lower() != ".py" or not file.is_file():
        raise ClawError(f"--team takes a Python file, and {file} is none.")
    sys.path.insert(0, str(file.resolve().parent))  # As `python FILE` does, for the modules beside it.
    team = runpy.run_path(str(file)).get("team")
    if not isinstance(team, Team):
        raise ClawError(f"{file} must set a variable `team` to a Team.")
    return team
