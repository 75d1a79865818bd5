import subprocess
import sys

import pytest

from claw_core.relay import BlockingRelayClient


@pytest.fixture(autouse=True)
def as_ann(network, monkeypatch):
    monkeypatch.setenv("ARC_RELAY", network.url)
    monkeypatch.setenv("ARC_TOKEN", network.token("ann"))


def test_find(claw, network):
    with BlockingRelayClient(network.url, network.token("bob")) as bob:
        bob.announce(["translating"])

        assert claw("relay", "find", "Translate it", "--json").json == [
            {"id": "bob", "skills": ["translating"], "score": 1}
        ]
        assert "translating" in claw("relay", "find", "Translate it").out
        assert "Nobody fits" in claw("relay", "find", "Cook").out


def test_follow_prints_what_matches_and_a_line_for_a_proposal(claw, network, monkeypatch):
    program = [sys.executable, "-c", "from claw_core.cli import main; main()", "relay", "follow", "outages"]
    with subprocess.Popen(program, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as listener:
        try:
            assert "Listening as ann" in listener.stderr.readline()
            monkeypatch.setenv("ARC_TOKEN", network.token("bob"))
            claw("relay", "send", "Lunch?")
            claw("relay", "send", "It is down.", "--keyword", "outage")

            assert listener.stdout.readline() == "bob: It is down.\n"
            id = claw("relay", "propose", "Restart it?", "--voters", "ann").out.strip()
            assert listener.stdout.readline() == f"relay: bob asks for a vote on {id}: Restart it?\n"
        finally:
            listener.kill()
