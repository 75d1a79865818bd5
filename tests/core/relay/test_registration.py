import pytest

from claw_core import ClawError
from claw_core.relay import RelayClient


@pytest.mark.parametrize(
    "url", ["ws://relay.invalid/arc", "http://relay.invalid", "wss://relay.invalid/arc?token=abc"]
)
def test_a_token_is_not_sent_in_clear(url):
    with pytest.raises(ClawError, match="relay's address"):
        RelayClient(url, "tok_1234567890")


def test_a_port_out_of_range_is_explained():
    with pytest.raises(ClawError, match="port"):
        RelayClient("ws://127.0.0.1:99999/arc", "tok_1234567890")


@pytest.mark.parametrize("path", ["", "/", "/arc", "/arc/"])
def test_an_address_may_end_in_a_slash(path):
    assert RelayClient(f"ws://127.0.0.1:9{path}", "tok_1234567890").url == "ws://127.0.0.1:9/arc"
