"""How well routing by topic does with keywords, and with all-MiniLM-L6-v2, through a real relay and real clients.

CLAW_CORPUS=<folder with the catalog and the queries> python benchmarks/topics.py

It needs onnxruntime, tokenizers, huggingface-hub and psutil, and downloads the model (90 MB).
Each request of the search benchmark is known to be for one of Arcade's toolkits. It is broadcast to followers who have
one topic for each toolkit, and given to `find_agents` among agents whose skills are their toolkit's tools.
"""

import asyncio
import hashlib
import itertools
import json
from collections import defaultdict
from contextlib import AsyncExitStack
from functools import cache

import numpy
import onnxruntime
from corpus import folder, rows, share
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

from claw_core.language.tokenizer import first_sentence
from claw_core.relay import RelayClient, register
from claw_relay.topics.commands import DEFAULT_THRESHOLD
from relay import claw_relay

MODEL = "Xenova/all-MiniLM-L6-v2"
# Agents with equal scores are listed by id, so random ids would change the figures.
NUMBERS = itertools.count()
THRESHOLDS = [step / 20 for step in range(2, 11)]
# Model-labelled, from the toolkits' names and descriptions.
TOPICS = {
    "Firecrawl": "scraping and crawling websites",
    "Github": "GitHub repositories, issues and pull requests",
    "GoogleCalendar": "calendar events and meetings",
    "GoogleDocs": "Google Docs documents",
    "GoogleJobs": "job postings",
    "GoogleMaps": "directions and maps",
    "Linear": "Linear issues, projects and teams",
    "Linkedin": "LinkedIn posts",
    "MicrosoftOutlookMail": "Outlook email",
    "NotionToolkit": "Notion pages",
    "Postgres": "Postgres databases and SQL queries",
    "Reddit": "Reddit posts and subreddits",
    "X": "tweets on X (Twitter)",
}


def load_model():
    onnxruntime.disable_telemetry_events()
    tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))
    tokenizer.padding = None
    encode = tokenizer.compile().encode
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    model = onnxruntime.InferenceSession(hf_hub_download(MODEL, "onnx/model.onnx"), options)

    @cache
    def embed(text):
        ids = numpy.array([encode(text).ids], numpy.int64)
        inputs = {
            "input_ids": ids,
            "attention_mask": numpy.ones_like(ids),
            "token_type_ids": numpy.zeros_like(ids),
        }
        return model.run(None, inputs)[0][0].mean(axis=0)

    return embed


def halves():
    """The development half and the held-out half, split as in benchmarks/search.py."""
    split = ([], [])
    for line in (folder() / "search-queries.jsonl").read_text(encoding="utf-8").splitlines():
        case = json.loads(line)
        split[hashlib.sha256(case["query"].encode()).digest()[0] % 2].append(case)
    return split


async def join(stack, url, embed):
    token = (await asyncio.to_thread(register, url, f"agent-{next(NUMBERS):04}")).token
    return await stack.enter_async_context(RelayClient(url, token, embeddings=embed))


async def deliveries(url, cases, embed, threshold=None):
    """How many broadcasts reached the right follower, and how many deliveries there were."""
    async with AsyncExitStack() as stack:
        sender, followers = await join(stack, url, embed), {}
        for toolkit, topic in TOPICS.items():
            followers[toolkit] = await join(stack, url, embed)
            await followers[toolkit].follow(topic, threshold=threshold)
        for case in cases:
            await sender.send(case["query"], toolkit=case["toolkit"])
        await sender.send("The end.", [follower.id for follower in followers.values()])
        right = delivered = 0
        for toolkit, follower in followers.items():
            while (message := await anext(follower)).is_broadcast:
                right += message.fields["toolkit"] == toolkit
                delivered += 1
        return right, delivered


def f1(right, delivered, cases):
    return 2 * right / (delivered + len(cases))


async def measure_following(url, embed, development, held_out):
    scores = {each: f1(*await deliveries(url, development, embed, each), development) for each in THRESHOLDS}
    print("F1 on the development half:", ", ".join(f"{each}: {score:.2f}" for each, score in scores.items()))
    print(f"The best threshold is {max(scores, key=scores.get)}, and the default is {DEFAULT_THRESHOLD}.")
    print(f"\n{len(held_out)} held-out broadcasts, {len(TOPICS)} followers")
    for name, *options in (("keywords", None), ("MiniLM", embed), ("MiniLM at ARC's 0.7", embed, 0.7)):
        right, delivered = await deliveries(url, held_out, *options)
        print(
            f"  {name:20} recall {share(right, len(held_out))}  precision {share(right, max(delivered, 1))}"
            f"  F1 {f1(right, delivered, held_out):.2f}"
        )


async def measure_finding(url, embed, cases):
    skills = defaultdict(list)
    for tool in rows("arcade-catalog"):
        if not (toolkit := tool["toolkit"]["name"]).endswith("Api"):  # Those repeat the others' services.
            skills[toolkit].append(first_sentence(tool["description"].strip()).strip()[:200] or tool["name"])
    print(f"\n{len(cases)} held-out requests, {len(skills)} agents")
    for name, model in (("keywords", None), ("MiniLM", embed)):
        async with AsyncExitStack() as stack:
            asker, toolkits = await join(stack, url, model), {}
            for toolkit, own in skills.items():
                agent = await join(stack, url, model)
                await agent.announce(own[:50])
                toolkits[agent.id] = toolkit
            first = among_five = 0
            for case in cases:
                found = [toolkits[match.id] for match in await asker.find_agents(case["query"])]
                first += found[:1] == [case["toolkit"]]
                among_five += case["toolkit"] in found
        print(f"  {name:20} first {share(first, len(cases))}  among five {share(among_five, len(cases))}")


def main():
    development, held_out = halves()
    embed = load_model()
    with claw_relay(rate_limit=0) as server:
        url = f"ws://127.0.0.1:{server.port}/arc"
        asyncio.run(measure_following(url, embed, development, held_out))
        asyncio.run(measure_finding(url, embed, held_out))


if __name__ == "__main__":
    main()
