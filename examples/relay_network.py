"""A shop's agents hear of a shortage by topic, ask a supplier on another relay, vote, and keep a note in KNOWN.md.

It needs no key: both relays are local, and the one model follows a script.
Install claw-core, claw-langchain, claw-relay and langchain.
"""

import asyncio
import os
import re
import secrets
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

from langchain.agents import create_agent

from claw_core import ToolCall
from claw_core.relay import RelayClient, register
from claw_langchain import relay_tools, stay_online
from claw_langchain.testing import ScriptedModel

CLAW_RELAY = [sys.executable, "-m", "claw_relay"]
HIGHEST_PRICE = 5


def think_as_accountant(prompt):
    """Stands in for a model. It judges a proposal by its price, and answers a question from KNOWN.md."""
    latest = prompt[-1]
    if latest.role == "tool":
        return "I have voted."
    if proposal := re.search(r"Vote on the proposal (\w+)", latest.text):
        price = int(re.search(r"(\d+) euros", latest.text)[1])
        ballot = {"proposal_id": proposal[1], "approve": price <= HIGHEST_PRICE}
        return ToolCall(name="relay_vote", arguments=ballot)
    return re.search(r"^> - (.*)", latest.text, re.MULTILINE)[1]


async def answer_as_supplier(sales):
    async for question in sales:
        await sales.send("4 euros", to=question.sender, type="answer", ref=question.id)


async def buy_paper(buyer, clerk):
    await buyer.follow("low stock")
    await clerk.send("Who wants lunch?")
    await clerk.send("The stock of paper is low.")
    print(f"Topics: of two broadcasts, the buyer hears: {(await anext(buyer)).text}")

    price = await buyer.ask("What does a ream of paper cost?", "sales@supplier")
    print(f"Federation: {price.sender} answers: {price.text}")

    [expert] = await buyer.find_agents("Is there money in the budget for paper?")
    order_id = await buyer.propose(f"Order 40 reams at {price.text} each?", voters=[buyer.id, expert.id])
    await buyer.vote(order_id, True)
    order = await buyer.wait_for_result(order_id)
    print(f"Voting: '{order.text}' is {order.status} by {' and '.join(sorted(order.ballots))}.")

    # The operator has fixed the document's voters, so the edit names none.
    known = await buyer.read_known()
    note = f"- Paper costs {price.text} a ream from {price.sender}."
    edit_id = await buyer.propose_known(note, base_version=known.version)
    await clerk.vote(edit_id, True)
    await buyer.wait_for_result(edit_id)
    [entry] = await buyer.known_history()
    print(f"KNOWN.md: version {entry.version} has the votes of {' and '.join(sorted(entry.ballots))}.")

    answer = await clerk.ask("Where do we buy paper?", expert.id)
    print(f"The accountant, which was given the document, answers: {answer.text}")


async def run_agents(clients):
    async with (
        clients["buyer"] as buyer,
        clients["clerk"] as clerk,
        clients["accountant"] as accountant,
        clients["sales"] as sales,
        asyncio.TaskGroup() as group,
    ):
        await accountant.announce(["checking the budget"])
        agent = create_agent(ScriptedModel([think_as_accountant] * 5), relay_tools(accountant))
        online = stay_online(agent, accountant, peers={"buyer": ["relay_vote"]}, known=True, background=True)
        others = [group.create_task(online), group.create_task(answer_as_supplier(sales))]
        await buy_paper(buyer, clerk)
        for task in others:
            task.cancel()


@contextmanager
def relay(store):
    """Run a relay, and give its address."""
    command = [*CLAW_RELAY, "serve", "--port", "0", "--store", store]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield re.search(r"ws://\S+/arc", process.stdout.readline())[0]
        finally:
            process.terminate()


def as_operator(store, *arguments):
    subprocess.run([*CLAW_RELAY, *arguments, "--store", store], check=True, stdout=subprocess.DEVNULL)


def main():
    print("Both relays are local, and the accountant's model is SCRIPTED.")
    with tempfile.TemporaryDirectory() as home:
        os.environ.update(CLAW_HOME=home, CLAW_RELAY_PAIRING_SECRET=secrets.token_hex(24))
        shop_store, supplier_store = Path(home, "shop.sqlite3"), Path(home, "supplier.sqlite3")
        with relay(shop_store) as shop, relay(supplier_store) as supplier:
            urls = {"buyer": shop, "clerk": shop, "accountant": shop, "sales": supplier}
            clients = {name: RelayClient(url, register(url, name).token) for name, url in urls.items()}
            as_operator(shop_store, "pair", "supplier", supplier, "--as", "shop")
            as_operator(supplier_store, "pair", "shop", shop, "--as", "supplier")
            as_operator(shop_store, "known-voters", "accountant", "clerk")
            asyncio.run(run_agents(clients))


if __name__ == "__main__":
    main()
