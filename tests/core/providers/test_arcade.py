import warnings

from claw_core import Tier, Toolbox
from claw_core.providers.arcade import DEFAULT_TOOLS
from claw_core.testing import Sandbox
from support.catalogs import listings, read_catalog


def test_arcade_s_default_list_is_real_and_not_destructive(corpus):
    with Sandbox(read_catalog(corpus, "arcade-catalog")) as real, warnings.catch_warnings(action="error"):
        specs = Toolbox(real.arcade()).tools()
        fetched = set(listings(real))

    assert 90 <= len(specs) == sum(map(len, DEFAULT_TOOLS.values())) <= 120
    assert {spec.toolkit for spec in specs} == fetched == set(DEFAULT_TOOLS)
    assert [spec.name for spec in specs if spec.tier >= Tier.HIGH_IMPACT] == []
