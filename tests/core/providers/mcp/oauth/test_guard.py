"""Only decisions are checked here. Nothing is looked up, and no connection is opened."""

from ipaddress import IPv6Address

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from claw_core.providers.mcp.oauth.guard import AddressGuard, is_public

PUBLIC = "93.184.216.34"
NOT_PUBLIC = "127.0.0.1 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1 169.254.0.1 100.64.0.1 224.0.0.1 240.0.0.1"
NOT_PUBLIC_6 = "::1 :: fe80::1 fe80::1%eth0 fd00::1 fec0::1 ff02::1 ::ffff:10.0.0.1 ::10.0.0.1 64:ff9b:1::1"


def refusal(url, addresses=(PUBLIC,), server="https://mcp.example.com/mcp", issuer=None):
    return AddressGuard(httpx.URL(server), issuer and httpx.URL(issuer)).refusal(httpx.URL(url), addresses)


@pytest.mark.parametrize("address", f"{NOT_PUBLIC} {NOT_PUBLIC_6}".split())
@pytest.mark.parametrize("server", ["https://mcp.example.com/mcp", "http://127.0.0.1:8000/mcp"])
def test_one_address_that_is_not_public_rules_a_name_out(address, server):
    assert (
        refusal("https://login.example.com/", [PUBLIC, address], server) == "it is not on the public internet"
    )


def test_a_public_issuer_is_admitted():
    assert refusal("https://login.example.net:8443/token", [PUBLIC, "2606:2800:220:1::1"]) is None


@pytest.mark.parametrize(
    ("url", "reason"),
    [
        ("http://login.example.com/", "https"),
        ("http://mcp.example.com/token", "https"),
        ("file:///etc/hosts", "https"),
        ("https://mcp.example.com@login.example.com/", "password"),
        ("http://localhost:8000/", "this machine"),
        ("https://127.0.0.1/", "this machine"),
        ("https://[::1]/", "this machine"),
    ],
)
def test_some_addresses_are_refused_for_their_form(url, reason):
    assert reason in refusal(url)


def test_what_the_application_wrote_may_be_private_and_nothing_beside_it():
    def admits(url):
        return not refusal(url, ["10.0.0.5"], "https://mcp.corp.test/mcp", "https://sso.corp.test/realm")

    assert all(map(admits, ["https://MCP.corp.test:443/token", "https://sso.corp.test/token"]))
    assert not any(map(admits, ["https://mcp.corp.test:8443/", "https://db.corp.test/", "https://10.0.0.5/"]))


def test_a_server_on_loopback_may_name_another_port_there():
    assert refusal("http://localhost:9000/token", [], "http://127.0.0.1:8000/mcp") is None


@given(st.ip_addresses(v=4))
def test_wrapping_an_address_in_ipv6_changes_nothing(address):
    six_to_four = IPv6Address(b"\x20\x02" + address.packed + bytes(10))

    for wrapped in (f"::ffff:{address}", f"64:ff9b::{address}", str(six_to_four)):
        assert is_public(wrapped) == is_public(str(address))
