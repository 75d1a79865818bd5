from uuid import uuid4

import pytest


@pytest.fixture
def voter(join):
    """Connect an agent that has asked for voting."""
    return lambda relay, agent: join(relay, agent, "ack, mailbox, voting")


@pytest.fixture
def mail(voter):
    """Open an agent's mailbox on a new connection, and give all that waits in it."""

    def mail(relay, agent):
        reader = voter(relay, agent)
        last = reader.post(agent, "last", uuid4().hex)["id"]
        reader.ask("open_mailbox")
        found = []
        while (message := reader.receive())["id"] != last:
            found.append(message)
            reader.acknowledge(message)
        reader.acknowledge(message)
        reader.drain()
        reader.socket.close()
        return found

    return mail
