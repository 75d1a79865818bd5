import warnings

import arcadepy
import httpx
import pytest

from claw_core import Tier, Toolbox
from claw_core.providers.arcade import DEFAULT_TOOLS
from claw_core.testing import Fault, Sandbox
from support.catalogs import USER, arcade_tool, listings, read_catalog


def test_arcade_s_default_list_is_real_and_not_destructive(corpus):
    with Sandbox(read_catalog(corpus, "arcade-catalog")) as real, warnings.catch_warnings(action="error"):
        specs = Toolbox(real.arcade()).tools()
        fetched = set(listings(real))

    assert 90 <= len(specs) == sum(map(len, DEFAULT_TOOLS.values())) <= 120
    assert {spec.toolkit for spec in specs} == fetched == set(DEFAULT_TOOLS)
    assert [spec.name for spec in specs if spec.tier >= Tier.HIGH_IMPACT] == []


@pytest.mark.parametrize("status", [401, 403])
@pytest.mark.parametrize("authorization", [None, {"provider_id": "stripe"}])
def test_a_secret_that_the_service_refuses_is_named(sandbox, status, authorization):
    needs = {"secrets": [{"key": "STRIPE_SECRET_KEY"}], "authorization": authorization}
    sandbox.serve([arcade_tool("Stripe.ListCustomers", requirements=needs)])
    sandbox.grant(USER)
    error = {"kind": "UPSTREAM_RUNTIME_AUTH_ERROR", "message": "Unauthorized.", "status_code": status}
    sandbox.inject(Fault.reply(200, {"success": False, "output": {"error": error}}), times=None)

    outcome = Toolbox(sandbox.arcade(), allow=["Stripe.*"]).call("Stripe.ListCustomers", user_id=USER)

    assert "Check STRIPE_SECRET_KEY" in outcome.message
    assert ("Revoke" in outcome.message) == (authorization is not None and status == 401)


def test_connections_are_filtered_as_arcades_sdk_does_it(sandbox):
    client = httpx.Client(trust_env=False, verify=False)
    with arcadepy.Arcade(api_key=sandbox.api_key, base_url=sandbox.url, http_client=client) as official:
        official.admin.user_connections.list(user={"id": USER})
    expected = sandbox.requests[-1].query

    Toolbox(sandbox.arcade(), allow=["Gmail.*"]).auth.connections(user_id=USER)

    assert expected == {"user[id]": USER}
    assert expected.items() <= sandbox.requests[-1].query.items()
