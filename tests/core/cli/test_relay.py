import json
import subprocess
import sys

import pytest

from claw_core.config.settings import Settings
from claw_core.relay import BlockingRelayClient


@pytest.fixture
def registered(claw, network):
    return claw("relay", "register", "ann", "--relay", network.url)


def test_register_saves_the_token_and_never_shows_it(claw, registered):
    token = Settings().get("relay.token")

    assert claw("relay", "ping", "--json").json["agent_id"] == "ann"
    assert token not in repr([registered, claw("config"), claw("relay", "ping"), claw("doctor")])
    assert "--force" in claw("relay", "register", "other").err
    assert Settings().get("relay.token") == token


def test_the_saved_token_goes_to_no_other_relay(claw, registered):
    assert "no other relay" in claw("relay", "ping", "--relay", "ws://127.0.0.1:9/arc").err


def test_the_variable_names_another_agent(claw, registered, network, monkeypatch):
    monkeypatch.setenv("ARC_TOKEN", network.token("bob"))

    assert claw("relay", "who", "--json").json == [{"id": "bob", "skills": []}]


def test_send(claw, registered, network):
    with BlockingRelayClient(network.url, network.token("bob")) as bob:
        sent = claw("relay", "send", '{"a": 1}', "--json", "--to", "Bob, ann", "--type", "data")
        message = next(bob)

    assert (message.id, message.payload, message.type) == (sent.out.strip(), {"a": 1}, "data")
    for arguments in (["Hi", "--to", "nobody"], ["{", "--json"], ["Hi", "--to", ","]):
        failed = claw("relay", "send", *arguments)
        assert (failed.code, failed.err.count("\n")) == (1, 1)


@pytest.mark.parametrize("command", [["listen", "--json"], ["subscribe", "bob"]])
def test_a_listener_hears_past_a_send_with_its_token(claw, registered, network, command):
    program = [sys.executable, "-c", "from claw_core.cli import main; main()", "relay", *command]
    with subprocess.Popen(program, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as listener:
        try:
            assert "Listening as ann" in listener.stderr.readline()
            claw("relay", "send", "Hello, all.")
            with BlockingRelayClient(network.url, network.token("bob")) as bob:
                bob.send("Hi\x1b", "ann")
            line = listener.stdout.readline()
        finally:
            listener.kill()

    assert json.loads(line)["payload"] == "Hi\x1b" if "--json" in command else line == "bob: Hi\\x1b\n"


def test_doctor_tries_the_relay(claw, registered, network):
    def relay_check():
        return next(check for check in claw("doctor", "--json").json if check["name"] == "Relay")

    assert relay_check()["status"] == "ok"
    network.process.kill()
    assert "Is the relay running" in relay_check()["detail"]
