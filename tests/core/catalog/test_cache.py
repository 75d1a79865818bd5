import pytest

from claw_core import Arcade, ClawError, Failed, Toolbox
from claw_core.testing import Fault
from support.catalogs import USER, provider_names


def test_the_cache_is_per_key_and_lasts_as_configured(shop):
    def requests_for(provider):
        shop.requests.clear()
        provider_names(provider, allow=["Gmail.*"])
        return len(shop.requests)

    assert [requests_for(shop.arcade(cache_seconds=seconds)) for seconds in (300, 300, 0)] == [1, 0, 1]
    with pytest.raises(ClawError, match="API key"):
        requests_for(Arcade("another-key", shop.url))


def test_a_stale_copy_serves_while_the_vendor_is_down_but_not_for_a_refused_key(shop, waits, caplog):
    fresh = provider_names(shop.arcade(), allow=["Gmail.*"])
    shop.inject(Fault.reply(401), path="/tools")
    with pytest.raises(ClawError, match="API key"):
        provider_names(shop.arcade(cache_seconds=0), allow=["Gmail.*"])
    shop.stop()

    assert provider_names(shop.arcade(cache_seconds=0), allow=["Gmail.*"]) == fresh
    assert "minutes ago" in caplog.text
    cold = Toolbox(shop.arcade(), allow=["Github.*"], user_id=USER)
    assert isinstance(cold.call("Github.GetIssue"), Failed)
    with pytest.raises(ClawError, match="could not be reached"):
        cold.tools()


def test_a_damaged_or_unwritable_cache_costs_only_a_request(shop, home, monkeypatch):
    fresh = provider_names(shop.arcade(), allow=["Gmail.*"])
    (copy,) = home.rglob("arcade-*.json")
    copy.write_bytes(copy.read_bytes()[:50])
    assert provider_names(shop.arcade(), allow=["Gmail.*"]) == fresh

    monkeypatch.setenv("CLAW_HOME", str(copy))
    assert provider_names(shop.arcade(), allow=["Gmail.*"]) == fresh
