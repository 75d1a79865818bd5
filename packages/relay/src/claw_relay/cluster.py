"""What the relay's processes share: who is online on each, and the events that they tell one another."""

import time
from collections.abc import Callable
from typing import NamedTuple

from msgspec import Struct

from claw_relay.topics.embeddings import Embedding

THIS_PROCESS = ""


class Presence(NamedTuple):
    """An agent's presence on one process. The numbers are timestamps: the highest is the newest."""

    opened: int = 0
    announced: int = 0
    skills: tuple[str, ...] = ()
    #: One for each skill, or none.
    embeddings: tuple[Embedding, ...] = ()


class Roster:
    def __init__(self, on_change: Callable[[str, bool], None]) -> None:
        """`on_change` gets the agent, and whether it was online before."""
        self.agents: dict[str, dict[str, Presence]] = {}
        self._on_change = on_change

    def put(self, process: str, agent: str, presence: Presence | None) -> None:
        presences = self.agents.get(agent, {})
        if presences.get(process) == presence:
            return
        was_online = bool(presences)
        if presence is None:
            del presences[process]
            if not presences:
                del self.agents[agent]
        else:
            self.agents.setdefault(agent, presences)[process] = presence
        self._on_change(agent, was_online)

    def on(self, process: str) -> dict[str, Presence]:
        return {agent: presences[process] for agent, presences in self.agents.items() if process in presences}

    def replace(self, process: str, presences: dict[str, Presence]) -> None:
        for agent in self.on(process) | presences:
            self.put(process, agent, presences.get(agent))

    def newest(self, agent: str) -> Presence:
        """The latest opening and the latest skills, wherever they were."""
        presences = self.agents.get(agent, {}).values() or [Presence()]
        latest = max(presences, key=lambda presence: (presence.announced, presence.skills))
        return latest._replace(opened=max(presence.opened for presence in presences))

    def next_timestamp(self, agent: str) -> int:
        """Higher than any known, even if another machine's clock is ahead."""
        newest = self.newest(agent)
        return max(time.time_ns(), newest.opened + 1, newest.announced + 1)


# Other processes know an event by its class's name, and may run an older release.
class Live(Struct, tag=True, array_like=True, gc=False):
    """A message for those who are online."""

    sender: str
    to: list[str]
    body: bytes
    embedding: Embedding | None = None


class Stored(Struct, tag=True, array_like=True, gc=False):
    """A message that now waits in these mailboxes."""

    to: list[str]
    body: bytes
    is_reply: bool


class Acknowledged(Struct, tag=True, array_like=True, gc=False):
    agent: str
    ids: list[str]


Event = Live | Stored | Acknowledged


class Cluster:
    """A cluster of one process, which has nobody to tell."""

    async def start(self, roster: Roster, on_event: Callable[[Event], None]) -> None:
        """Keep `roster` up to date with the other processes, and pass on their events."""

    def publish(self, event: Event) -> None:
        """Best effort, in order."""

    def share(self, agent: str, presence: Presence | None) -> None:
        """Note a change of this process's part of the roster."""

    async def push(self) -> None:
        """Return once the others can see what was shared."""

    async def pull(self) -> None:
        """Return once the roster holds what the others have pushed."""

    async def close(self) -> None:
        """Leave the cluster."""
