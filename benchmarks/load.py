"""How many round trips a run makes to the store, and how 200 runs at once fare when each trip takes 20 ms.

A run is a LangChain agent under SupervisionHandler that reads mail, sends a reply and answers. The store is SQLite in
memory. A wait before each request stands in for the network, so that the server's own work is the same on both sides.
"""

import asyncio
import threading
import time
from itertools import count

from langchain.agents import create_agent
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver

from claw_core import Supervisor, ToolCall
from claw_core.store import Store
from claw_langchain import SupervisionHandler
from claw_langchain.testing import ScriptedModel

RUNS = 200
LATENCY = 0.02
ROUNDS = 3


def list_emails():
    return [
        {"id": "1", "from": "Kim <kim@example.org>", "subject": "Lunch", "body": "Are you free on Friday?"}
    ]


def send_email(to: str, body: str):
    return "Sent."


async def alist_emails():
    return list_emails()


async def asend_email(to: str, body: str):
    return send_email(to, body)


def next_step(prompt):
    results = sum(message.role == "tool" for message in prompt)
    reply = ToolCall(name="send_email", arguments={"to": "kim@example.org", "body": "Yes."})
    return [ToolCall(name="list_emails"), reply, "I replied to Kim."][results]


def far_away(store, latency):
    """Delays each request to the store, and gives the counter of them. A batch's own requests are not counted."""
    trips, inside = count(), threading.local()

    def delayed(method):
        def request(*arguments, **options):
            if getattr(inside, "is_set", False):
                return method(*arguments, **options)
            next(trips)
            time.sleep(latency)
            inside.is_set = True
            try:
                return method(*arguments, **options)
            finally:
                inside.is_set = False

        return request

    for name, member in vars(Store).items():
        if callable(member) and not name.startswith("_"):
            setattr(store, name, delayed(getattr(store, name)))
    return trips


async def measure(functions, latency):
    """Runs a second, and round trips a run."""
    supervisor = Supervisor(store="memory")
    trips = far_away(supervisor.store, latency)
    names = ("list_emails", "send_email")
    tools = [tool(name, description=name)(function) for name, function in zip(names, functions, strict=True)]
    agent = create_agent(ScriptedModel(next_step), tools, checkpointer=InMemorySaver())
    agent = agent.with_config(callbacks=[SupervisionHandler(supervisor)])

    async def run(number):
        config = {"configurable": {"thread_id": str(number), "user_id": f"user-{number}"}}
        state = await agent.ainvoke({"messages": "Reply to Kim."}, config)
        assert state["messages"][-2].text == "Sent."

    start = time.perf_counter()
    await asyncio.gather(*map(run, range(RUNS)))
    return RUNS / (time.perf_counter() - start), next(trips) / RUNS


def main():
    for label, functions in (("async", (alist_emails, asend_email)), ("sync", (list_emails, send_email))):
        rounds = [
            [asyncio.run(measure(functions, latency)) for latency in (0, LATENCY)] for _ in range(ROUNDS)
        ]
        near, far = (max(speed for speed, _ in side) for side in zip(*rounds, strict=True))
        print(f"With {label} tools: {rounds[0][0][1]:.0f} round trips a run.")
        print(
            f"  {near:.0f} runs a second with no latency, and {far:.0f} at {LATENCY * 1000:.0f} ms: {far / near:.2f}"
        )


if __name__ == "__main__":
    main()
