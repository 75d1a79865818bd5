"""The messages to `relay`."""

from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from claw_relay import wire
from claw_relay.command import Command, Handlers, read
from claw_relay.federation.commands import FEDERATION_HANDLERS
from claw_relay.settings import ANSWER_BYTES, HISTORY_MESSAGES, LIST_ITEMS, SUBSCRIPTIONS, WINDOW_BYTES
from claw_relay.store import DirectMessage
from claw_relay.topics.commands import TOPIC_HANDLERS
from claw_relay.topics.embeddings import ModelName, Numbers, embedding_of
from claw_relay.voting.commands import VOTING_HANDLERS
from claw_relay.wire import InvalidMessage

_Short = Annotated[str, Meta(max_length=200)]


class _Agents(Struct):
    agents: Annotated[list[Annotated[str, Meta(max_length=64)]], Meta(max_length=SUBSCRIPTIONS)]


class Ids(Struct):
    ids: Annotated[list[str], Meta(max_length=LIST_ITEMS)]


class _Refs(Struct):
    refs: Annotated[list[str], Meta(max_length=LIST_ITEMS)]


class _MailboxOptions(Struct):
    take_turns: bool = False


class _Mark(Struct):
    key: Annotated[str, Meta(min_length=1, max_length=64)]
    value: Annotated[str, Meta(max_length=64)]


class _Skills(Struct):
    skills: Annotated[list[_Short], Meta(max_length=50)]
    embeddings: Annotated[list[Numbers], Meta(max_length=50)] = []
    embedding_model: ModelName = ""


class _Who(Struct):
    skill: str | None = None


class _HistoryQuery(Struct):
    limit: Annotated[int, Meta(ge=0)] | None = None
    since: Annotated[float, Meta(ge=0, le=2**53)] | None = None


async def run(command: Command) -> None:
    if handler := _HANDLERS.get(command.kind):
        await handler(command)
    elif command.connection.wants_voting and command.kind in VOTING_HANDLERS:
        await VOTING_HANDLERS[command.kind](command)
    elif command.client_id is not None:  # Plain ARC ignores unknown commands, but this sender waits.
        raise InvalidMessage("The relay has no such command.")


async def _ping(command: Command) -> None:
    command.answer("pong", {})


async def _subscribe(command: Command) -> None:
    # Only bookkeeping: broadcasts reach everyone anyway, and direct messages are private.
    agents = read(command.fields, _Agents).agents
    wanted = command.connection.subscriptions | dict.fromkeys(agents)
    if len(wanted) > SUBSCRIPTIONS:
        raise InvalidMessage(f"A connection may have {SUBSCRIPTIONS} subscriptions.")
    command.connection.subscriptions = wanted
    command.answer("subscribed", {"agents": agents, "count": len(agents)})


async def _unsubscribe(command: Command) -> None:
    agents = read(command.fields, _Agents).agents
    ended = command.connection.subscriptions.keys() & agents
    for agent in ended:
        del command.connection.subscriptions[agent]
    command.answer("unsubscribed", {"agents": agents, "count": len(ended)})


async def _list_subscriptions(command: Command) -> None:
    command.answer("subscriptions", {"agents": list(command.connection.subscriptions)})


async def _open_mailbox(command: Command) -> None:
    hub, connection = command.hub, command.connection
    connection.takes_turns = read(command.fields, _MailboxOptions).take_turns
    if not connection.wants_mailbox:
        await hub.store.use_mailbox(connection.agent)
        connection.wants_mailbox = True
    await hub.cluster.pull()
    command.answer("mailbox_opened", {})
    connection.opened = hub.roster.next_timestamp(connection.agent)
    hub.update_presence(connection.agent)


async def _find_replies(command: Command) -> None:
    refs = list(set(read(command.fields, _Refs).refs))
    for body in await command.hub.store.replies(command.connection.agent, refs, WINDOW_BYTES):
        command.answer("reply", msgspec.Raw(body))


async def _mark(command: Command) -> None:
    # A message to nobody leaves only its receipt, by which a repeat is known.
    mark = read(command.fields, _Mark)
    message = DirectMessage(f"mark {mark.key}", mark.value, wire.now(), [], None, b"")
    [receipt] = await command.hub.store.put(command.connection.agent, [message], set())
    command.answer("marked", {"value": receipt.id})


async def _announce(command: Command) -> None:
    given = read(command.fields, _Skills)
    skills, vectors = given.skills, given.embeddings
    if vectors and (len(vectors) != len(skills) or len(set(map(len, vectors))) > 1):
        raise InvalidMessage("`embeddings` must hold one vector for each skill, all of one size.")
    embeddings = tuple(embedding_of(vector, given.embedding_model) for vector in vectors)
    command.hub.update_presence(command.connection.agent, skills, embeddings)
    await command.hub.cluster.push()
    command.answer("announced", {"skills": skills})


async def _who(command: Command) -> None:
    wanted = (read(command.fields, _Who).skill or "").casefold()
    await command.hub.cluster.pull()
    roster = command.hub.roster
    online = {agent: roster.newest(agent).skills for agent in sorted(roster.agents)}
    found = [
        {"id": agent, "skills": skills}
        for agent, skills in online.items()
        if not wanted or any(wanted in skill.casefold() for skill in skills)
    ]
    agents = wire.within(ANSWER_BYTES, map(wire.encode, found))
    answer: dict[str, object] = {"agents": agents}
    if len(agents) < len(found):
        answer["truncated"] = True
    command.answer("online", answer)


async def _watch_presence(command: Command) -> None:
    await command.hub.cluster.pull()
    command.hub.watchers.add(command.connection)
    command.answer("watching", {})


async def _history(command: Command) -> None:
    span = read(command.fields, _HistoryQuery)
    limit = min(50 if span.limit is None else span.limit, HISTORY_MESSAGES)
    since = max(int(span.since or 0), wire.now() - command.hub.settings.retention_seconds * 1000)
    latest = await command.hub.store.history(command.connection.agent, limit, since, ANSWER_BYTES)
    command.answer("history", {"messages": wire.within(ANSWER_BYTES, latest)[::-1]})


_HANDLERS: Handlers = {
    "ping": _ping,
    "subscribe": _subscribe,
    "unsubscribe": _unsubscribe,
    "list_subscriptions": _list_subscriptions,
    "open_mailbox": _open_mailbox,
    "find_replies": _find_replies,
    "mark": _mark,
    "announce": _announce,
    "who": _who,
    "watch_presence": _watch_presence,
    "history": _history,
    **TOPIC_HANDLERS,
    **FEDERATION_HANDLERS,
}
