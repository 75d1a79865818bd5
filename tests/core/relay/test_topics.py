import asyncio

import pytest
from langchain_core.embeddings import Embeddings
from llama_index.core.embeddings import BaseEmbedding

from claw_core import ClawError, Failed
from claw_core.relay import BlockingRelayClient, Channel, RelayClient, RelayError
from claw_core.relay.tools import relay_tools
from claw_core.toolbox.run import Run
from support.network import running, take

MEANINGS = [("money", "bill", "pay"), ("plants", "rose", "water")]


def embed(text):
    return [0.01 + sum(word in text.lower() for word in words) for words in MEANINGS]


async def embed_later(text):
    return embed(text)


class ForLangChain(Embeddings):
    model = "publisher/Meanings"

    def embed_query(self, text):
        return embed(text)

    def embed_documents(self, texts):
        return list(map(embed, texts))


class ForLlamaIndex(BaseEmbedding):
    def _get_query_embedding(self, query):
        return embed(query)

    def _get_text_embedding(self, text):
        return embed(text)

    async def _aget_query_embedding(self, query):
        raise AssertionError


async def test_every_kind_of_embedding_model_meets_every_other(network):
    models = [embed, embed_later, ForLangChain(), ForLlamaIndex(model_name="meanings")]
    for theirs, mine in zip(models, [*models[1:], models[0]], strict=True):
        async with (
            network.client("ann", embeddings=mine) as ann,
            network.client("bob", embeddings=theirs) as bob,
        ):
            await bob.follow("money")
            await bob.announce(["paying bills"])
            await ann.send("Water the roses.")
            await ann.send({"text": "The bill has come."})

            [message] = await take(bob)
            assert message.payload == {"text": "The bill has come."}
            assert "embedding" not in message.fields
            [match] = await ann.find_agents("money")
            assert (match.id, match.skills, match.score > 0.99) == ("bob", ("paying bills",), True)


async def test_two_models_fall_back_on_keywords(network):
    other = ForLlamaIndex(model_name="other")
    async with (
        network.client("ann", embeddings=other) as ann,
        network.client("bob", embeddings=ForLangChain()) as bob,
    ):
        await bob.follow("money")
        await ann.send("The bill")
        await ann.send("Roses", keywords="money")

        assert [message.payload for message in await take(bob)] == ["Roses"]


async def test_topics_and_embeddings_come_back_after_a_restart(network):
    async with network.client("ann", embeddings=embed) as ann, network.client("bob", embeddings=embed) as bob:
        await bob.follow("money", "plants")
        await bob.unfollow("plants")
        await bob.announce(["bills"])
        await asyncio.to_thread(network.restart)
        await bob.who()
        await ann.send("Roses")
        await ann.send("A bill")

        assert [message.payload for message in await take(bob)] == ["A bill"]
        assert [match.id for match in await ann.find_agents("pay")] == ["bob"]
        await bob.unfollow()
        await ann.send("Roses")
        assert [message.payload for message in await take(bob)] == ["Roses"]


@pytest.mark.parametrize(
    "model", [lambda text: 1 / 0, lambda text: [[1, 2]], lambda text: [0.0], lambda text: None]
)
async def test_a_failing_model_sends_nothing(model, network):
    async with network.client("ann", embeddings=model) as ann, network.client("bob") as bob:
        with pytest.raises(RelayError) as failure:
            await ann.send("To all")
        await ann.send("To you", "bob")

        assert failure.value.code == "embedding_failed"
        assert [message.payload for message in await take(bob)] == ["To you"]


async def test_a_token_does_not_reach_the_model(network):
    seen = []
    async with network.client("ann", embeddings=seen.append) as ann:
        text = f"It is {network.token('ann')}"
        for attempt in (ann.send(text), ann.follow(text), ann.find_agents(text), ann.announce([text])):
            with pytest.raises(RelayError, match="keys or tokens"):
                await attempt
    assert seen == []


def test_a_models_name_is_no_model():
    with pytest.raises(ClawError, match="not str"):
        RelayClient("ws://127.0.0.1:9", "token", embeddings="all-MiniLM-L6-v2")


def test_a_script_follows_and_finds(network):
    with (
        BlockingRelayClient(network.url, network.token("ann"), embeddings=embed) as ann,
        BlockingRelayClient(network.url, network.token("bob"), embeddings=embed) as bob,
    ):
        bob.follow("plants", threshold=0.9)
        bob.announce(["roses"])
        ann.send("Pay for the rose.")
        ann.send("Water it.")

        assert next(bob).payload == "Water it."
        assert [match.id for match in ann.find_agents("water")] == ["bob"]
        bob.unfollow()
        ann.send("Pay.")
        assert next(bob).payload == "Pay."


async def test_an_online_agent_is_found_by_the_tool_and_answers_only_on_its_topics(network):
    class Echo:
        async def respond(self, text, conversation):
            return text

    channel = Channel(
        Echo(),
        network.client("bob"),
        skills=["refunds"],
        topics=["invoices"],
        answer_questions=True,
        notify=id,
    )
    async with network.client("ann") as ann, running(channel.run()):
        while not await ann.find_agents("refund"):  # noqa: ASYNC110
            await asyncio.sleep(0.01)
        [tool] = [tool for tool in relay_tools(ann, 30) if tool.spec.name == "relay_find_agents"]
        found = await tool.acall(Run(), {"task": "Refund my order"}, "call-1")
        await ann.send("Lunch?", type="question")
        await ann.send("My invoice?", type="question")

        assert found.value == {"agents": [{"id": "bob", "skills": ["refunds"], "score": 1}]}
        assert isinstance(await tool.acall(Run(), {"task": " "}, "call-2"), Failed)
        assert [message.payload for message in await take(ann)] == ["[ARC] ann: My invoice?"]
