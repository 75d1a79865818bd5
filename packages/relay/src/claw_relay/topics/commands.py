"""The commands that follow topics and find agents."""

import asyncio
from importlib import import_module
from typing import Annotated

from msgspec import Meta, Struct

from claw_relay import wire
from claw_relay.command import Command, Handlers, read
from claw_relay.settings import AGENTS_FOUND, ANSWER_BYTES, MATCHED_CHARACTERS, TOPIC_CHARACTERS
from claw_relay.topics import skills
from claw_relay.topics.embeddings import ModelName, Numbers, embedding_of
from claw_relay.topics.followers import Topic
from claw_relay.topics.keywords import keywords_of
from claw_relay.wire import InvalidMessage

#: Chosen for all-MiniLM-L6-v2 by benchmarks/topics.py.
DEFAULT_THRESHOLD = 0.25


class _Follow(Struct):
    query: Annotated[str, Meta(min_length=1, max_length=TOPIC_CHARACTERS)]
    threshold: Annotated[float, Meta(ge=-1, le=1)] = DEFAULT_THRESHOLD
    embedding: Numbers | None = None
    embedding_model: ModelName = ""


class _Unfollow(Struct):
    query: str | None = None


class _Find(Struct):
    query: Annotated[str, Meta(min_length=1, max_length=MATCHED_CHARACTERS)]
    limit: Annotated[int, Meta(ge=1, le=AGENTS_FOUND)] = 5
    embedding: Numbers | None = None
    embedding_model: ModelName = ""


async def _follow(command: Command) -> None:
    asked = read(command.fields, _Follow)
    embedding = embedding_of(asked.embedding, asked.embedding_model) if asked.embedding else None
    keywords = keywords_of(asked.query)
    if embedding:
        await asyncio.to_thread(import_module, "numpy")  # Or the first broadcast would stop the event loop.
    elif not keywords:
        raise InvalidMessage(f"The topic {asked.query!r} would match nothing. Give it a less common word.")
    command.hub.followers.follow(command.connection, Topic(asked.query, keywords, embedding, asked.threshold))
    _answer_with_topics(command, "semantic_subscribed")


async def _unfollow(command: Command) -> None:
    query = read(command.fields, _Unfollow).query
    if query is None:
        command.hub.followers.unfollow_all(command.connection)
    else:
        command.hub.followers.unfollow(command.connection, query)
    _answer_with_topics(command, "semantic_unsubscribed")


def _answer_with_topics(command: Command, kind: str) -> None:
    command.answer(kind, {"topics": list(command.hub.followers.topics.get(command.connection, ()))})


async def _find_agents(command: Command) -> None:
    asked = read(command.fields, _Find)
    embedding = embedding_of(asked.embedding, asked.embedding_model) if asked.embedding else None
    await command.hub.cluster.pull()
    roster = command.hub.roster
    others = {agent: roster.newest(agent) for agent in roster.agents if agent != command.connection.agent}
    scores = await asyncio.to_thread(skills.scores, asked.query, embedding, others)
    best = sorted(scores, key=lambda agent: (-scores[agent], agent))[: asked.limit]
    found = (
        {"id": agent, "skills": others[agent].skills, "score": round(scores[agent], 3)} for agent in best
    )
    command.answer("agents_found", {"agents": wire.within(ANSWER_BYTES, map(wire.encode, found))})


TOPIC_HANDLERS: Handlers = {
    "semantic_subscribe": _follow,
    "semantic_unsubscribe": _unfollow,
    "find_agents": _find_agents,
}
