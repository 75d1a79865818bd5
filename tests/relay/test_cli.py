import http.client
import subprocess
import sys

import httpx
import pytest
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from claw_core.providers.http import certificates as trusted
from claw_core.relay import BlockingRelayClient, RelayError, register
from support.forked_relay import ForkedRelay
from support.relay import RelayProcess, free_port


@pytest.fixture
def command(preloaded_python):
    relay = [
        *preloaded_python("claw_relay.cli", "claw_relay.store.redis", "pydantic.fields"),
        "-m",
        "claw_relay",
    ]
    return lambda *arguments: subprocess.run([*relay, *map(str, arguments)], capture_output=True, text=True)


@pytest.fixture
def relay(store):
    """The command as a user starts it, where other tests fork one."""
    with RelayProcess(store) as running:
        yield running
    assert "Traceback" not in running.log


def test_revoke(command, relay, store, join):
    alice, bob = join(relay, "alice"), join(relay, "bob")

    assert command("revoke", "bob", "--store", store).returncode == 0
    with pytest.raises(ConnectionClosed, match="4001"):
        bob.receive()
    with pytest.raises(ConnectionClosed, match="4001"):
        join(relay, "bob")
    with pytest.raises(httpx.HTTPStatusError):
        relay.register("bob")
    assert alice.post("bob", "hi", "1")["code"] == "unknown_recipient"
    assert "No agent" in command("revoke", "nobody", "--store", store).stderr


def test_errors_are_one_line(command, tmp_path):
    (tmp_path / "text").write_text("no database " * 100)
    with ForkedRelay("memory") as relay:
        for arguments in (
            ["serve", "--port", relay.port, "--store", "memory"],
            ["serve", "--port", 0, "--store", tmp_path / "text"],
            ["serve", "--port", 0, "--store", tmp_path],
            ["serve", "--port", 0, "--store", "postgres://"],
            ["serve", "--port", 0, "--store", f"redis://:hunter2@127.0.0.1:{free_port()}"],
            ["serve", "--port", 0, "--store", "redis://:hunter2@127.0.0.1:port"],
            ["revoke", "bob"],
        ):
            result = command(*arguments)
            assert (result.returncode, result.stderr.count("\n")) == (1, 1), result.stderr
            assert "hunter2" not in result.stderr


def test_the_invitation_comes_from_the_environment(monkeypatch):
    monkeypatch.setenv("CLAW_RELAY_INVITATION", "sesame")
    with (
        ForkedRelay("memory") as relay,
        httpx.Client(base_url=relay.http, trust_env=False, timeout=30) as client,
    ):
        assert client.post("/register").status_code == 403
        assert client.post("/register", headers={"Authorization": "Bearer sesame"}).status_code == 200
        assert client.get("/health").json() == {"status": "ok"}


def test_tokens_reach_neither_the_store_nor_the_log(tmp_path):
    with RelayProcess(tmp_path / "relay.db") as relay:
        token = relay.register("alice")
        with connect(f"{relay.url}?token={token}", proxy=None) as socket:
            socket.recv(30)
        malformed = http.client.HTTPConnection("127.0.0.1", relay.port)
        malformed.request("GET", f"/arc?token={token}{'x' * 9000}")
        assert malformed.getresponse().status == 400
        malformed.close()

    assert relay.log == ""
    assert not any(token.encode() in path.read_bytes() for path in tmp_path.glob("relay.db*"))


@pytest.mark.skipif(sys.platform == "win32", reason="no SIGTERM")
def test_sigterm_does_not_wait_for_clients(relay, join):
    alice = join(relay, "alice")
    relay.process.terminate()

    with pytest.raises(ConnectionClosed, match="1001"):
        alice.receive()
    assert relay.process.wait(30) == 0


def test_claws_client_registers_and_connects_over_tls(certificates, monkeypatch, request):
    request.addfinalizer(trusted.cache_clear)
    trusted.cache_clear()
    for name in ("SSL_CERT_FILE", "SSL_CERT_DIR"):
        monkeypatch.delenv(name, raising=False)
    tls = ["--tls-cert", certificates / "cert.pem", "--tls-key", certificates / "key.pem"]
    with ForkedRelay("memory", *tls) as relay:
        url = relay.url.replace("ws:", "wss:")
        with pytest.raises(RelayError, match="SSL_CERT_FILE"):
            register(url, "ann")
        with pytest.raises(RelayError, match="SSL_CERT_FILE"), BlockingRelayClient(url, "tok_1234567890"):
            pass

        trusted.cache_clear()
        monkeypatch.setenv("SSL_CERT_FILE", str(certificates / "ca.pem"))
        with BlockingRelayClient(url, register(url, "ann").token) as ann:
            assert ann.id == "ann"
