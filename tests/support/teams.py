"""What the tests of teams share."""

import asyncio

from claw_core.relay import Channel
from claw_core.teams import Plan, Step
from claw_core.teams.members import as_participant
from support.network import running

ASK = "Send billing@example.org a mail."
PLAN = Plan("p", [Step("a", "bob", ASK)], ["judge"])


def online(network, function, **options):
    bob = as_participant("bob", function)
    return running(
        Channel(bob, network.client("bob"), peers={"ann": ["Gmail.*"]}, notify=str, **options).run()
    )


class Slow:
    """It works until it is let go."""

    def __init__(self):
        self.started, self.go, self.stopped, self.runs = asyncio.Event(), asyncio.Event(), asyncio.Event(), 0

    async def respond(self, text, conversation):
        self.runs += 1
        self.started.set()
        try:
            await self.go.wait()
        finally:
            self.stopped.set()
        return "Done."
