from claw_core import Tier


def test_tiers_rise_in_their_own_order():
    assert sorted(set(Tier)) == ["read-only", "write", "outbound", "high-impact", "destructive"]
