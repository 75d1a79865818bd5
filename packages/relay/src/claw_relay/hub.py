"""This process's connections, and the routing between them."""

import asyncio
import itertools
import logging

from msgspec import Raw

from claw_relay import wire
from claw_relay.connection import Connection, text_frame
from claw_relay.delivery import Delivery
from claw_relay.errors import StoreError
from claw_relay.fair_delivery import FairDelivery
from claw_relay.network import Acknowledged, Event, Live, Stored
from claw_relay.rates import RateLimit
from claw_relay.roster import HERE, Roster, Seat
from claw_relay.settings import Settings
from claw_relay.store import Letter, Receipt, Store

logger = logging.getLogger("claw_relay")

_PRUNE_EVERY = 600


class Hub:
    def __init__(self, store: Store, settings: Settings) -> None:
        self.store = store
        self.settings = settings
        self.network = store.network()
        self.roster = Roster(self._roster_changed)
        self.messages = RateLimit(settings.rate_limit)
        self.registrations = RateLimit(settings.registrations_per_minute if settings.rate_limit else 0)
        self.connections: dict[Connection, None] = {}
        self.by_agent: dict[str, list[Connection]] = {}
        self.watchers: set[Connection] = set()
        self._deliveries: dict[str, Delivery] = {}

    def join(self, connection: Connection) -> None:
        self.connections[connection] = None
        self.by_agent.setdefault(connection.agent, []).append(connection)
        self.seat(connection.agent)

    def leave(self, connection: Connection) -> None:
        del self.connections[connection]
        self.watchers.discard(connection)
        self.by_agent[connection.agent].remove(connection)
        if not self.by_agent[connection.agent]:
            del self.by_agent[connection.agent]
        self.seat(connection.agent)

    def seat(self, agent: str, skills: list[str] | None = None) -> None:
        """Bring the roster in line with the agent's connections here."""
        seat: Seat | None = None
        if connections := self.by_agent.get(agent):
            seat = self.roster.newest(agent)._replace(opened=max(each.opened for each in connections))
            if skills is not None:
                seat = seat._replace(announced=self.roster.ticket(agent), skills=tuple(skills))
        if seat != self.roster.agents.get(agent, {}).get(HERE):
            self.network.share(agent, seat)
            self.roster.put(HERE, agent, seat)

    def emit(self, event: Event) -> None:
        self.network.publish(event)
        self.route(event)

    def route(self, event: Event) -> None:
        if isinstance(event, Live):
            self._pass_on(event)
        elif isinstance(event, Stored):
            for agent in event.to:
                self._announce_mail(agent, event)
        elif delivery := self._deliveries.get(event.agent):
            delivery.acknowledged(event.ids)

    async def post(self, sender: str, letters: list[Letter]) -> list[Receipt]:
        online = {agent for letter in letters for agent in letter.to if agent in self.roster.agents}
        receipts = await self.store.put(sender, letters, online)
        for letter, receipt in zip(letters, receipts, strict=True):
            if receipt.outcome == "accepted":
                if receipt.agents:
                    self.emit(Live(sender, receipt.agents, letter.body))
                if kept := [agent for agent in letter.to if agent not in receipt.agents]:
                    self.emit(Stored(kept, letter.body, letter.ref is not None))
        return receipts

    async def acknowledge(self, agent: str, ids: list[str]) -> None:
        await self.store.acknowledge(agent, ids)
        self.emit(Acknowledged(agent, ids))

    async def keep_house(self) -> None:
        """Each second, catch up with what happened in the store and was not announced."""
        failing = False
        for second in itertools.count():
            try:
                await self._close_revoked()
                await self._recheck_mailboxes()
                if second % _PRUNE_EVERY == 0:
                    await self.store.prune(wire.now() - self.settings.retention_seconds * 1000)
                failing = False
            except StoreError as error:
                if not failing:
                    logger.error("%s", error)
                failing = True
            if second % 60 == 0:
                self.messages.forget_idle()
                self.registrations.forget_idle()
            await asyncio.sleep(1)

    async def _close_revoked(self) -> None:
        for agent in await self.store.revoked():
            for connection in self.by_agent.get(agent, ()):
                connection.close(4001, "Token revoked")

    async def _recheck_mailboxes(self) -> None:
        with_mail = await self.store.with_mail() if self._deliveries else set()
        for agent, delivery in self._deliveries.items():
            if agent in with_mail or delivery.unacknowledged:
                delivery.recheck()

    def _pass_on(self, event: Live) -> None:
        frame, sender = text_frame(event.body), event.sender
        if wire.EVERYONE in event.to:
            for connection in self.connections:
                if connection.agent != sender:
                    connection.send(frame)
        else:
            for agent in event.to:
                for connection in self.by_agent.get(agent, ()):
                    connection.send(frame)

    def _announce_mail(self, agent: str, event: Stored) -> None:
        if delivery := self._deliveries.get(agent):
            delivery.wake()
        for connection in self.by_agent.get(agent, ()):
            if not connection.wants_mailbox:
                connection.send(text_frame(event.body))
            elif event.is_reply:  # To the holder too: it may acknowledge nothing more until it has this one.
                connection.tell("reply", Raw(event.body))

    def _roster_changed(self, agent: str, was_online: bool) -> None:
        if (online := agent in self.roster.agents) != was_online:
            for watcher in self.watchers:
                watcher.tell("presence", {"agent": agent, "online": online})
        # Copies skills that were announced on another process, so that they outlast the connection there.
        self.seat(agent)
        self._choose_holder(agent)

    def _choose_holder(self, agent: str) -> None:
        newest = self.roster.newest(agent).opened
        if delivery := self._deliveries.get(agent):
            if delivery.opened == newest:
                return
            self._deliveries.pop(agent).stop()
        for connection in self.by_agent.get(agent, ()):
            if newest and connection.opened == newest:
                kind = FairDelivery if connection.takes_turns else Delivery
                self._deliveries[agent] = kind(connection, self.store)
