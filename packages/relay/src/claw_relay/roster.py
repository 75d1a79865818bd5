"""Who is online, on this process and on the others."""

import time
from collections.abc import Callable
from typing import NamedTuple

HERE = ""


class Seat(NamedTuple):
    """An agent's presence on one process. The numbers are tickets: the highest is the newest."""

    opened: int = 0
    announced: int = 0
    skills: tuple[str, ...] = ()


class Roster:
    def __init__(self, on_change: Callable[[str, bool], None]) -> None:
        """`on_change` gets the agent, and whether it was online before."""
        self.agents: dict[str, dict[str, Seat]] = {}
        self._on_change = on_change

    def put(self, process: str, agent: str, seat: Seat | None) -> None:
        seats = self.agents.get(agent, {})
        if seats.get(process) == seat:
            return
        was_online = bool(seats)
        if seat is None:
            del seats[process]
            if not seats:
                del self.agents[agent]
        else:
            self.agents.setdefault(agent, seats)[process] = seat
        self._on_change(agent, was_online)

    def on(self, process: str) -> dict[str, Seat]:
        return {agent: seats[process] for agent, seats in self.agents.items() if process in seats}

    def replace(self, process: str, seats: dict[str, Seat]) -> None:
        for agent in self.on(process) | seats:
            self.put(process, agent, seats.get(agent))

    def newest(self, agent: str) -> Seat:
        """The latest opening and the latest skills, wherever they were."""
        seats = self.agents.get(agent, {}).values() or [Seat()]
        announced, skills = max((seat.announced, seat.skills) for seat in seats)
        return Seat(max(seat.opened for seat in seats), announced, skills)

    def ticket(self, agent: str) -> int:
        """Higher than any known, even if another machine's clock is ahead."""
        newest = self.newest(agent)
        return max(time.time_ns(), newest.opened + 1, newest.announced + 1)
