import re
import ssl
import time
from pathlib import Path

import httpx
import pytest
from typer.testing import CliRunner
from websockets.sync.client import connect

from claw_relay.cli import app
from claw_relay.federation.pairing import new_pairing
from claw_relay.settings import RelayError
from support.federation import SECRET
from support.forked_relay import ForkedRelay


def operator(store, *arguments, secret=None):
    """What the command prints."""
    environment = {"CLAW_RELAY_STORE": str(store), "CLAW_RELAY_PAIRING_SECRET": secret}
    return CliRunner().invoke(app, list(map(str, arguments)), env=environment, catch_exceptions=False).output


def test_two_operators_pair_over_tls_with_a_private_ca(certificates, tmp_path, join):
    tls = ["--tls-cert", certificates / "cert.pem", "--tls-key", certificates / "key.pem"]
    ca_file = certificates / "ca.pem"
    with ForkedRelay(tmp_path / "home.db") as home, ForkedRelay(tmp_path / "other.db", *tls) as other:
        url, context = other.url.replace("ws:", "wss:"), ssl.create_default_context(cafile=ca_file)
        registered = httpx.post(
            f"https://127.0.0.1:{other.port}/register",
            json={"agent_id": "bob"},
            verify=context,
            trust_env=False,
            timeout=30,
        )
        ann = join(home, "ann")

        printed = operator(home.store, "pair", "other", url, "--as", "home")
        [secret] = re.findall(r"CLAW_RELAY_PAIRING_SECRET=(\w+)", printed)
        ann.post("bob@other", "It waits until all is right.", "1")
        assert "1 waiting. Its certificate is not trusted" in operator(home.store, "pairings")

        again = ["--as", "home", "--ca-file", ca_file, "--replace"]
        operator(home.store, "pair", "other", url.replace("127.0.0.1", "localhost"), *again, secret=secret)
        assert "Hostname mismatch" in operator(home.store, "pairings")
        operator(home.store, "pair", "other", url, *again, secret=secret)
        assert "It is not paired with this relay" in operator(home.store, "pairings")

        with connect(f"{url}?token={registered.json()['token']}", ssl=context, proxy=None) as bob:
            bob.recv(30)
            assert secret not in operator(
                other.store, "pair", " Home", home.url, "--as", "other", secret=f"{secret}\r\n"
            )
            assert "It waits until all is right." in bob.recv(30)
        assert "It accepts this relay as other" in operator(other.store, "pairings")

    kept = {
        name: b"".join(map(Path.read_bytes, tmp_path.glob(f"{name}.db*"))).decode("latin-1")
        for name in ("home", "other")
    }
    key = new_pairing("other", "home", url, secret, None).sending_key
    assert secret not in kept["home"] + kept["other"] + home.log + other.log
    assert key not in kept["other"] + home.log + other.log


def test_ending_a_pairing_returns_the_waiting_mail_and_shuts_the_other_out(relay, store, tmp_path, join):
    ann = join(relay, "ann")
    with ForkedRelay(tmp_path / "other.db") as other:
        bob = join(other, "bob")
        operator(store, "pair", "other", other.url, "--as", "home", secret=SECRET)
        ids = [ann.post("bob@other", number, str(number))["id"] for number in range(3)]
        relay.kill()

        assert "Waiting messages: 3" in operator(store, "unpair", "other")
        assert operator(store, "pairings") == "other: ended, 3 waiting.\n"
        with pytest.raises(RelayError, match="Start the relay"):
            operator(store, "pair", "other", other.url, "--as", "home", "--replace")
        operator(other.store, "pair", "home", relay.url, "--as", "other", secret=SECRET)
        ann = join(relay.start(), "ann")
        ann.send("relay", {}, type="open_mailbox")
        errors = {}
        while len(errors) < 3:
            if (message := ann.receive())["type"] == "error":
                errors[message["ref"]] = message["undelivered"], message["untouched"]

        assert errors == dict.fromkeys(ids, ("pairing_ended", False))
        ann.drain()
        assert ann.post("bob@other", "More", "more")["code"] == "unknown_recipient"
        bob.post("ann@home", "Are you there?", "1")
        assert "1 waiting. It is not paired" in operator(other.store, "pairings")
        assert len(bob.ask("history")["messages"]) == 1
        while "paired with no other" not in operator(store, "pairings"):
            time.sleep(0.1)


@pytest.mark.parametrize(
    ("url", "endpoint"),
    [
        ("relay.example.org", "https://relay.example.org/federation"),
        (" WSS://Relay.example.org:8443/agents/arc/ ", "https://relay.example.org:8443/agents/federation"),
        ("ws://[::1]:80/arc", "http://[::1]/federation"),
        ("http://localhost:8080", "http://localhost:8080/federation"),
    ],
)
def test_addresses(url, endpoint):
    assert new_pairing("other", "home", url, SECRET, None).url == endpoint


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"url": "ws://relay.example.org/arc"}, "only to loopback"),
        ({"url": "http://192.0.2.1"}, "only to loopback"),
        ({"url": "ws://127.0.0.1.example.org"}, "only to loopback"),
        ({"url": "ws://127.0.0.1@example.org"}, "only to loopback"),
        ({"url": "wss://example.org/arc?token=hidden"}, "no password, query"),
        ({"url": "ftp://example.org"}, "should read"),
        ({"url": "wss://example.org:99999"}, "should read"),
        ({"url": ""}, "should read"),
        ({"name": "a@b"}, "no relay's name"),
        ({"own_name": "h" * 33}, "no relay's name"),
        ({"name": "home"}, "different names"),
        ({"secret": "hidden"}, "32 characters"),
        ({"ca_file": Path("missing.pem")}, "cannot be read"),
        ({"ca_file": Path(__file__)}, "no valid certificate"),
    ],
)
def test_a_bad_pairing_is_refused_before_anything_is_stored_or_sent(change, cause):
    given = {
        "name": "other",
        "own_name": "home",
        "url": "wss://example.org",
        "secret": SECRET,
        "ca_file": None,
    }
    with pytest.raises(RelayError, match=cause) as refusal:
        new_pairing(**given | change)
    assert "hidden" not in str(refusal.value)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_ca_file_as_windows_saves_it(certificates, tmp_path, encoding):
    certificate = (certificates / "ca.pem").read_text()
    text = f"Zürich's CA\n{certificate}{(certificates / 'ca.key').read_text()}".replace("\n", " \r\n")
    (tmp_path / "ca.pem").write_bytes(text.encode(encoding))

    assert new_pairing("other", "home", "example.org", SECRET, tmp_path / "ca.pem").authorities == certificate


def test_pairings_do_not_clash(tmp_path):
    store, url = tmp_path / "relay.db", "ws://127.0.0.1:9"
    operator(store, "pair", "other", url, "--as", "home", secret=SECRET)

    for arguments, secret, cause in [
        (["pair", "other", url, "--as", "home"], None, "--replace"),
        (["pair", "third", url, "--as", "house"], None, "--as home"),
        (["pair", "third", url, "--as", "home"], SECRET, "could then speak as third"),
        (["unpair", "third"], None, "no pairing with third"),
        (["revoke", "@other"], None, "No agent"),
    ]:
        with pytest.raises(RelayError, match=cause):
            operator(store, *arguments, secret=secret)
    assert operator(store, "unpair", "other") == "Ended the pairing with other.\n"
    assert "Paired" in operator(store, "pair", "other", url, "--as", "house")
