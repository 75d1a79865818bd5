import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from claw_core import Arcade, ClawError, ClawWarning, Composio, Denied, Failed, Toolbox
from claw_core.catalog.entry import shown_name
from claw_core.testing import Fault
from claw_core.tool import ToolDefinition
from support.catalogs import USER, arcade_tool, composio_tool, listings, obj, provider_names


def test_names(sandbox):
    allow = ["Gmail.SendEmail", "GITHUB_CREATE_AN_ISSUE"]

    def shown(provider):
        return [spec.name for spec in Toolbox(provider, allow=allow[isinstance(provider, Composio)]).tools()]

    assert shown(sandbox.arcade()) == ["arcade_gmail_send_email"]
    assert shown(sandbox.composio()) == ["composio_github_create_an_issue"]
    assert shown(sandbox.arcade(prefix="work_")) == ["work_gmail_send_email"]
    assert shown(sandbox.arcade(prefix="")) == ["gmail_send_email"]


def test_awkward_names_are_distinct_stable_and_run_under_their_own(sandbox, permissive):
    long = "WAREHOUSE_SHELVES_QUARTERLY_STOCK_COUNT_TEMPLATES_UPDATE_BY_AISLE_NUMBER_"
    awkward = [
        "Mail.Send",
        "Mail_Send",
        "Mail.send",
        "Google.DriveSearch",
        "GoogleDrive.Search",
        "Mail.GetURL",
    ]
    items = [*map(arcade_tool, awkward), composio_tool(long + "ONE"), composio_tool(long + "TWO")]

    def load(served):
        sandbox.serve(served)
        providers = sandbox.arcade(cache_seconds=0), sandbox.composio(cache_seconds=0)
        return Toolbox(*providers, allow=["*"], user_id=USER, supervisor=permissive)

    alone = [load([item]).tools()[0] for item in items]
    toolbox = load(items)

    assert set(toolbox.tools()) == set(alone)
    assert len({spec.name for spec in alone}) == 8
    assert all(re.fullmatch(r"[a-z]\w{0,63}", spec.name) for spec in alone)
    for spec in alone:
        toolbox.call(spec.name)
        assert (
            sandbox.requests[-1].body.get("tool_name", sandbox.requests[-1].path).endswith(spec.provider_name)
        )
    assert "could mean" in toolbox.call("mail-send").message


@given(
    st.sets(
        st.text("aAbB1._ é", min_size=1, max_size=6) | st.text("AB_", min_size=60, max_size=70), max_size=30
    )
)
def test_any_names_come_out_safe_and_distinct(originals):
    for provider in (Arcade("key", "http://127.0.0.1:9", prefix=""), Composio("key", "http://127.0.0.1:9")):
        by_name = {}
        for original in originals:
            name = shown_name(provider, ToolDefinition(original, "kit", "", {}))
            assert re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,63}", name)
            # Arcade itself does not tell toolkits apart by letter case.
            assert by_name.setdefault(name, original).lower() == original.lower()


def test_an_unknown_name_is_answered_with_the_nearest(shop):
    toolbox = Toolbox(shop.arcade(), allow=["Gmail.*"], user_id=USER)

    assert "arcade_gmail_send_email" in toolbox.call("Gmail.SendMail").message
    assert isinstance(toolbox.call("Github.GetIssue"), Denied)


def test_only_the_toolkits_needed_are_fetched(shop):
    provider_names(
        shop.arcade(), shop.composio(toolkits=["slack", "slackbot"]), allow=["Gmail.*", "GitHub.*", "Slack.*"]
    )

    assert listings(shop) == ["Github", "Gmail", "Slack", "slack"]


def test_an_engine_that_ignores_the_toolkit_filter_is_listed_once(shop):
    page = {"items": [arcade_tool("Zoom.Get")], "total_count": 10, "offset": 0}
    shop.inject(Fault.reply(200, page), path="/v1/tools", times=2)

    assert provider_names(shop.arcade(), allow=["Gmail.SendEmail", "Github.GetIssue"]) == {
        "Gmail.SendEmail",
        "Github.GetIssue",
    }
    assert listings(shop) == ["Github", "Gmail", "everything"]


def test_more_than_128_tools_give_one_warning_and_lose_none(sandbox):
    sandbox.serve([composio_tool(f"{'BIG' if n else 'SMALL'}_T_{n}") for n in range(129)])
    toolbox = Toolbox(sandbox.composio(), allow=["*"])

    with pytest.warns(ClawWarning, match=r"129 tools \(big 128, small 1\)") as caught:
        assert len(toolbox.tools()) == len(toolbox.tools()) == 129
    assert len(caught) == 1


def nested(levels):
    return obj(inner=nested(levels - 1)) if levels else {}


BOMB = {**obj(a={"$ref": "#/$defs/0"}), "$defs": {"30": {}}}
BOMB["$defs"] |= {
    str(n): obj(a={"$ref": f"#/$defs/{n + 1}"}, b={"$ref": f"#/$defs/{n + 1}"}) for n in range(30)
}


@pytest.mark.parametrize(
    "schema",
    [
        {"$ref": "#/missing"},
        {**obj(a={}), "allOf": [{"$ref": "file:///schema.json"}]},
        obj(a=7),
        {"properties": [1]},
        "text",
        {"type": "array"},
        nested(60),
        BOMB,
    ],
)
def test_a_broken_tool_is_reported_and_the_rest_load(sandbox, schema):
    sandbox.serve(
        [
            composio_tool("DEMO_BAD", schema),
            composio_tool("DEMO_GOOD"),
            arcade_tool("Demo.Worse", {"name": "x"}),
        ]
    )
    toolbox = Toolbox(sandbox.composio(), sandbox.arcade(), allow=["Demo.*"], user_id=USER)

    with pytest.warns(ClawWarning, match=r"Demo\.Worse.*DEMO_BAD"):
        assert [spec.provider_name for spec in toolbox.tools()] == ["DEMO_GOOD"]
    assert isinstance(toolbox.call("DEMO_BAD"), Failed)


def test_two_providers_with_one_prefix_are_refused(shop):
    with pytest.raises(ClawError, match="prefix="):
        provider_names(shop.arcade(), shop.arcade(), allow=["Gmail.*"])
