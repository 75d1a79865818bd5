"""This process's connections, their rate limits, and the routing between them."""

import asyncio
import itertools
import logging
import time
from collections.abc import Iterable

from msgspec import Raw

from claw_relay import wire
from claw_relay.cluster import THIS_PROCESS, Acknowledged, Event, Live, Presence, Roster, Stored
from claw_relay.connection import Connection, text_frame
from claw_relay.delivery import Delivery, FairDelivery
from claw_relay.federation.outbound import Outbound
from claw_relay.settings import PAIRING_RATE, Settings
from claw_relay.store import DirectMessage, Receipt, Store
from claw_relay.store.base import StoreError
from claw_relay.topics.broadcasts import mentions_in
from claw_relay.topics.embeddings import Embedding
from claw_relay.topics.followers import Followers
from claw_relay.voting.ballot_box import BallotBox

logger = logging.getLogger("claw_relay")

_PRUNE_EVERY = 600


class Hub:
    def __init__(self, store: Store, settings: Settings) -> None:
        self.store = store
        self.settings = settings
        self.cluster = store.cluster()
        self.roster = Roster(self._roster_changed)
        self.ballot_box = BallotBox(store.votes(), self.emit)
        self.outbound = Outbound(store, self.post_to_mailboxes)
        self.pairing_rate = RateLimit(settings.rate_limit * PAIRING_RATE)
        self.message_rate = RateLimit(settings.rate_limit)
        self.registration_rate = RateLimit(settings.registrations_per_minute if settings.rate_limit else 0)
        self.connections: dict[Connection, None] = {}
        self.by_agent: dict[str, list[Connection]] = {}
        self.watchers: set[Connection] = set()
        self.followers = Followers()
        self._deliveries: dict[str, Delivery] = {}

    def join(self, connection: Connection) -> None:
        self.connections[connection] = None
        self.by_agent.setdefault(connection.agent, []).append(connection)
        self.update_presence(connection.agent)

    def leave(self, connection: Connection) -> None:
        del self.connections[connection]
        self.watchers.discard(connection)
        self.followers.unfollow_all(connection)
        self.by_agent[connection.agent].remove(connection)
        if not self.by_agent[connection.agent]:
            del self.by_agent[connection.agent]
        self.update_presence(connection.agent)

    def update_presence(
        self, agent: str, skills: list[str] | None = None, embeddings: tuple[Embedding, ...] = ()
    ) -> None:
        """Bring the roster in line with the agent's connections here."""
        presence: Presence | None = None
        if connections := self.by_agent.get(agent):
            presence = self.roster.newest(agent)._replace(opened=max(each.opened for each in connections))
            if skills is not None:
                presence = presence._replace(
                    announced=self.roster.next_timestamp(agent), skills=tuple(skills), embeddings=embeddings
                )
        if presence != self.roster.agents.get(agent, {}).get(THIS_PROCESS):
            self.cluster.share(agent, presence)
            self.roster.put(THIS_PROCESS, agent, presence)

    def emit(self, event: Event) -> None:
        self.cluster.publish(event)
        self.route(event)

    def route(self, event: Event) -> None:
        if isinstance(event, Live):
            self._deliver_live(event)
        elif isinstance(event, Stored):
            for agent in event.to:
                self._notify_of_mail(agent, event)
        elif delivery := self._deliveries.get(event.agent):
            delivery.acknowledged(event.ids)

    async def post(self, sender: str, messages: list[DirectMessage]) -> list[Receipt]:
        if "@" in "".join([name for message in messages for name in message.to]):
            return await self.outbound.post(sender, messages)
        return await self.post_to_mailboxes(sender, messages)

    async def post_to_mailboxes(self, sender: str, messages: list[DirectMessage]) -> list[Receipt]:
        online = {agent for message in messages for agent in message.to if agent in self.roster.agents}
        receipts = await self.store.put(sender, messages, online)
        for message, receipt in zip(messages, receipts, strict=True):
            if receipt.outcome == "accepted":
                if receipt.agents:
                    self.emit(Live(sender, receipt.agents, message.body))
                if kept := [agent for agent in message.to if agent not in receipt.agents]:
                    self.emit(Stored(kept, message.body, message.ref is not None))
        return receipts

    async def acknowledge(self, agent: str, ids: list[str]) -> None:
        await self.store.acknowledge(agent, ids)
        self.emit(Acknowledged(agent, ids))

    async def run_maintenance(self) -> None:
        """Each second, catch up with what happened in the store and was not announced."""
        failing = False
        for second in itertools.count():
            try:
                await self._close_revoked()
                await self._recheck_mailboxes()
                await self.outbound.refresh()
                await self.ballot_box.close_due()
                if second % _PRUNE_EVERY == 0:
                    before = wire.now() - self.settings.retention_seconds * 1000
                    await self.store.prune(before)
                    await self.ballot_box.prune(before)
                failing = False
            except Exception as error:  # Without this loop, revoked agents would stay connected.
                if not failing:
                    logger.error("%s", error, exc_info=not isinstance(error, StoreError))
                failing = True
            if second % 60 == 0:
                self.message_rate.forget_idle()
                self.registration_rate.forget_idle()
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

    def _deliver_live(self, event: Live) -> None:
        frame, sender = text_frame(event.body), event.sender
        if wire.EVERYONE in event.to:
            for connection in self._audience(event):
                if connection.agent != sender:
                    connection.send(frame)
        else:
            for agent in event.to:
                for connection in self.by_agent.get(agent, ()):
                    connection.send(frame)

    def _audience(self, broadcast: Live) -> Iterable[Connection]:
        """The followers whose topics match or who are mentioned, and all who follow none."""
        following = self.followers.topics
        if not following:
            return self.connections
        matching = self.followers.matching(broadcast.body, broadcast.embedding)
        for agent in mentions_in(broadcast.body):
            matching.update(filter(following.__contains__, self.by_agent.get(agent, ())))
        if len(following) == len(self.connections):
            return matching
        return itertools.chain(matching, itertools.filterfalse(following.__contains__, self.connections))

    def _notify_of_mail(self, agent: str, event: Stored) -> None:
        if delivery := self._deliveries.get(agent):
            delivery.wake()
        for connection in self.by_agent.get(agent, ()):
            if not connection.wants_mailbox:
                if connection.understands(event.body):
                    connection.send(text_frame(event.body))
            elif event.is_reply:  # To the holder too: it may acknowledge nothing more until it has this one.
                connection.notify("reply", Raw(event.body))

    def _roster_changed(self, agent: str, was_online: bool) -> None:
        if (online := agent in self.roster.agents) != was_online:
            for watcher in self.watchers:
                watcher.notify("presence", {"agent": agent, "online": online})
        # Copies skills that were announced on another process, so that they outlast the connection there.
        self.update_presence(agent)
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


class RateLimit:
    """A token bucket for each key, which holds one minute's allowance."""

    def __init__(self, per_minute: int) -> None:
        self._size = per_minute
        self._buckets: dict[str, tuple[float, float]] = {}

    def take(self, key: str) -> float:
        """Zero if this one may pass, else the seconds until one may."""
        if not self._size:
            return 0
        now = time.monotonic()
        left, then = self._buckets.get(key, (self._size, now))
        left = min(self._size, left + (now - then) * self._size / 60)
        if left < 1:
            return round((1 - left) * 60 / self._size + 0.001, 3)
        self._buckets[key] = (left - 1, now)
        return 0

    def forget_idle(self) -> None:
        full_again = time.monotonic() - 60
        self._buckets = {key: bucket for key, bucket in self._buckets.items() if bucket[1] > full_again}
