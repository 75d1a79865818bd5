import re
import warnings

import pytest
from hypothesis import given
from hypothesis import strategies as st

from claw_core import Arcade, ClawError, ClawWarning, Composio, Denied, Done, Failed, Tier, Toolbox
from claw_core.catalog.entry import shown_name
from claw_core.providers.arcade import DEFAULT_TOOLS
from claw_core.testing import Fault, Sandbox
from claw_core.tool import ToolDefinition
from support.catalogs import MAIL, USER, arcade_tool, composio_tool, obj, read_catalog

ARCADE = """Github.CreateIssue Github.GetIssue GithubApi.GetRepo Gmail.SendEmail Gmail.TrashEmail Gmail.ListEmails
    GoogleDrive.SearchFiles GoogleDocs.SearchDocuments ArcadeEngineApi.ExecuteTool PagerDuty.ListIncidents"""
COMPOSIO = [
    composio_tool("SLACK_SEND_MESSAGE", tags=["important"]),
    composio_tool("SLACK_LIST_USERS"),
    composio_tool("SLACK_OLD_SEND", is_deprecated=True, tags=["important"]),
    composio_tool("SLACKBOT_SEND_MESSAGE"),
    composio_tool("GOOGLE_ADMIN_LIST_USERS", toolkit="google_admin"),
    composio_tool("COMPOSIO_MULTI_EXECUTE_TOOL"),
]


@pytest.fixture
def shop(sandbox):
    sandbox.serve([arcade_tool(name) for name in ARCADE.split()], COMPOSIO)
    return sandbox


def names(*providers, **options):
    with warnings.catch_warnings(action="error"):
        return {spec.provider_name for spec in Toolbox(*providers, **options).tools()}


def listings(sandbox):
    return sorted(
        r.query.get("toolkit") or r.query.get("toolkit_slug") or "everything" for r in sandbox.requests
    )


def test_names(sandbox):
    allow = ["Gmail.SendEmail", "GITHUB_CREATE_AN_ISSUE"]

    def shown(provider):
        return [spec.name for spec in Toolbox(provider, allow=allow[isinstance(provider, Composio)]).tools()]

    assert shown(sandbox.arcade()) == ["arcade_gmail_send_email"]
    assert shown(sandbox.composio()) == ["composio_github_create_an_issue"]
    assert shown(sandbox.arcade(prefix="work_")) == ["work_gmail_send_email"]
    assert shown(sandbox.arcade(prefix="")) == ["gmail_send_email"]


def test_a_deny_under_the_default_prefix_holds_under_another(sandbox):
    toolbox = Toolbox(sandbox.arcade(prefix="work"), allow=["Gmail.*"], deny=["arcade_gmail_trash*"])

    names = [spec.name for spec in toolbox.tools()]

    assert "work_gmail_send_email" in names and "work_gmail_trash_email" not in names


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


@pytest.mark.parametrize(
    ("allow", "deny", "expected"),
    [
        (["GitHub.*"], [], "Github.CreateIssue Github.GetIssue"),
        ("github.getissue", [], "Github.GetIssue"),
        ([" GMAIL_SEND_EMAIL "], [], "Gmail.SendEmail"),
        (["arcade_gmail_send_email"], [], "Gmail.SendEmail"),
        (["Gmail.SendEmail@1.0.0"], [], "Gmail.SendEmail"),
        (["google-drive.*"], [], "GoogleDrive.SearchFiles"),
        (["PAGER_DUTY_*"], [], "PagerDuty.ListIncidents"),
        (["Google*.Search*"], [], "GoogleDrive.SearchFiles GoogleDocs.SearchDocuments"),
        (["Gmail.*"], ["gmail_trash_email", "*.Send*"], "Gmail.ListEmails"),
        (["Gmail.SendEmail"], ["Gmail.*"], ""),
        (["Gmail.ListEmails"], ["Github.GetIssue"], "Gmail.ListEmails"),
        (["*.Get*"], [], "Github.GetIssue"),
        (["GithubApi.*"], [], "GithubApi.GetRepo"),
        (["ArcadeEngineApi.*"], [], "ArcadeEngineApi.ExecuteTool"),
        ([], [], ""),
    ],
)
def test_arcade_patterns(shop, allow, deny, expected):
    assert names(shop.arcade(), allow=allow, deny=deny) == set(expected.split())


@pytest.mark.parametrize(
    ("allow", "expected"),
    [
        (["SLACK_*"], "SLACK_SEND_MESSAGE SLACK_LIST_USERS"),
        (["Slack.SendMessage"], "SLACK_SEND_MESSAGE"),
        (["SLACK_OLD_SEND"], "SLACK_OLD_SEND"),
        (["GOOGLE_ADMIN_*"], "GOOGLE_ADMIN_LIST_USERS"),
        (["GoogleAdmin.*"], "GOOGLE_ADMIN_LIST_USERS"),
        (["composio_*"], "SLACK_SEND_MESSAGE SLACK_LIST_USERS SLACKBOT_SEND_MESSAGE GOOGLE_ADMIN_LIST_USERS"),
        (["*"], "SLACK_SEND_MESSAGE SLACK_LIST_USERS SLACKBOT_SEND_MESSAGE GOOGLE_ADMIN_LIST_USERS"),
        (["COMPOSIO_MULTI_EXECUTE_TOOL"], "COMPOSIO_MULTI_EXECUTE_TOOL"),
    ],
)
def test_composio_patterns(shop, allow, expected):
    assert names(shop.composio(), allow=allow) == set(expected.split())


def test_composio_gives_the_featured_tools_of_the_toolkits_named(shop):
    assert names(shop.composio(toolkits=["Slack"])) == {"SLACK_SEND_MESSAGE"}
    assert names(shop.composio(toolkits=["slack"]), allow=["*"]) == {"SLACK_SEND_MESSAGE", "SLACK_LIST_USERS"}
    with pytest.warns(ClawWarning, match="no default tool for slak"):
        Toolbox(shop.composio(toolkits=["slack", "slak"])).tools()
    with pytest.warns(ClawWarning, match="toolkits="):
        Toolbox(shop.composio()).tools()


def test_api_toolkits_are_opt_in_and_the_engine_stays_out(shop):
    added = names(shop.arcade(api_toolkits=True), allow=["*"]) - names(shop.arcade(), allow=["*"])

    assert added == {"GithubApi.GetRepo"}
    with pytest.warns(ClawWarning, match="wildcard leaves out"):
        assert Toolbox(shop.arcade(api_toolkits=True), allow=["*.Execute*"]).tools() == []


def test_a_toolkit_that_is_switched_off_is_not_fetched_or_callable(shop):
    toolbox = Toolbox(shop.arcade(disabled_toolkits=["GMAIL"]), allow=["Gmail.*", "Github.*"], user_id=USER)

    assert {spec.toolkit for spec in toolbox.tools()} == {"Github"}
    assert listings(shop) == ["Github"]
    assert isinstance(toolbox.call("Gmail.ListEmails"), Denied)
    with pytest.raises(ClawError, match="disabled_toolkits='Gmial'"):
        names(shop.arcade(disabled_toolkits=["Gmial"]), allow=["Gmail.*"])
    assert names(shop.arcade(disabled_toolkits=["GithubApi"]), allow=["Github.GetIssue"]) == {
        "Github.GetIssue"
    }


@pytest.mark.parametrize(
    "spelling",
    [
        "Gmail.SendEmail",
        "Gmail_SendEmail",
        "gmail.sendemail",
        "Gmail.SendEmail@1.0.0",
        " arcade_gmail_send_email",
        "ARCADE-GMAIL-SEND-EMAIL",
    ],
)
def test_no_spelling_gets_round_a_deny(granted, spelling):
    allowed = Toolbox(granted.arcade(), allow=["*"], user_id=USER)
    denied = Toolbox(granted.arcade(), allow=["*"], deny=["Gmail.SendEmail"], user_id=USER)

    assert isinstance(denied.call(spelling, MAIL), Denied)
    assert granted.executions == []
    assert isinstance(allowed.call(spelling, MAIL), Done)


def test_an_unknown_name_is_answered_with_the_nearest(shop):
    toolbox = Toolbox(shop.arcade(), allow=["Gmail.*"], user_id=USER)

    assert "arcade_gmail_send_email" in toolbox.call("Gmail.SendMail").message
    assert isinstance(toolbox.call("Github.GetIssue"), Denied)


@pytest.mark.parametrize(
    ("vendor", "pattern", "nearest"),
    [
        ("arcade", "Gmail.SendMail", "Gmail.SendEmail"),
        ("arcade", "Gmial.*", "Gmail."),
        ("arcade", "Gmail", "Gmail."),
        ("composio", "SLAK_SEND_MESSAGE", "SLACK_SEND_MESSAGE"),
    ],
)
def test_an_allow_that_matches_nothing_is_reported(shop, vendor, pattern, nearest):
    with pytest.warns(ClawWarning, match=f"nearest names are {nearest}"):
        Toolbox(getattr(shop, vendor)(), allow=[pattern]).tools()


@pytest.mark.parametrize(
    "typo",
    [
        "Gmail.SendEmial",
        "Gmial.SendEmail",
        "Gmail.Send",
        "SendEmail",
        "Gmail.Sned*",
        "*.Trsh*",
        "Gmial.*",
        "Gmail",
        "Gmail.DeleteEmail",
        "GMAIL_SEND_MAIL",
    ],
)
def test_a_deny_that_nearly_matches_is_an_error(shop, typo):
    toolbox = Toolbox(shop.arcade(), allow=["Gmail.*"], deny=[typo], user_id=USER)

    with pytest.raises(ClawError, match=r"close to Gmail\."):
        toolbox.call("Gmail.SendEmail")
    assert shop.executions == []


@pytest.mark.parametrize("deny", ["*.Refund*", "Payroll.*"])
def test_a_deny_that_is_near_nothing_is_only_reported(shop, deny):
    with pytest.warns(ClawWarning, match="matches no tool"):
        assert len(Toolbox(shop.arcade(), allow=["Gmail.*"], deny=[deny]).tools()) == 3


@pytest.mark.parametrize("patterns", [["Gmail.*, Slack.*"], [""], ["Gmail.(Send|Trash)Email"], [None]])
def test_what_is_no_pattern_is_refused(shop, patterns):
    with pytest.raises(ClawError):
        Toolbox(shop.arcade(), deny=patterns)


@pytest.mark.filterwarnings("ignore::claw_core.ClawWarning")
def test_a_deny_opens_nothing_and_an_allow_closes_nothing(shop):
    assert Toolbox(shop.composio(), deny=["SLACK_LIST_USERS"]).tools() == []
    alone = names(shop.arcade(), allow=["Google_*"])

    assert (
        alone
        == names(shop.arcade(), allow=["Google_*", "GoogleDocs.*"])
        == {"GoogleDrive.SearchFiles", "GoogleDocs.SearchDocuments"}
    )
    assert (
        names(shop.composio(toolkits=["google_admin"]), allow=["GOOGLE_*"])
        == names(shop.composio(), allow=["GOOGLE_*"])
        != set()
    )


def test_only_the_toolkits_needed_are_fetched(shop):
    names(
        shop.arcade(), shop.composio(toolkits=["slack", "slackbot"]), allow=["Gmail.*", "GitHub.*", "Slack.*"]
    )

    assert listings(shop) == ["Github", "Gmail", "Slack", "slack"]


def test_an_engine_that_ignores_the_toolkit_filter_is_listed_once(shop):
    page = {"items": [arcade_tool("Zoom.Get")], "total_count": 10, "offset": 0}
    shop.inject(Fault.reply(200, page), path="/v1/tools", times=2)

    assert names(shop.arcade(), allow=["Gmail.SendEmail", "Github.GetIssue"]) == {
        "Gmail.SendEmail",
        "Github.GetIssue",
    }
    assert listings(shop) == ["Github", "Gmail", "everything"]


def test_the_cache_is_per_key_and_lasts_as_configured(shop):
    def requests_for(provider):
        shop.requests.clear()
        names(provider, allow=["Gmail.*"])
        return len(shop.requests)

    assert [requests_for(shop.arcade(cache_seconds=seconds)) for seconds in (300, 300, 0)] == [1, 0, 1]
    with pytest.raises(ClawError, match="API key"):
        requests_for(Arcade("another-key", shop.url))


def test_a_stale_copy_serves_while_the_vendor_is_down_but_not_for_a_refused_key(shop, waits, caplog):
    fresh = names(shop.arcade(), allow=["Gmail.*"])
    shop.inject(Fault.reply(401), path="/tools")
    with pytest.raises(ClawError, match="API key"):
        names(shop.arcade(cache_seconds=0), allow=["Gmail.*"])
    shop.stop()

    assert names(shop.arcade(cache_seconds=0), allow=["Gmail.*"]) == fresh
    assert "minutes ago" in caplog.text
    cold = Toolbox(shop.arcade(), allow=["Github.*"], user_id=USER)
    assert isinstance(cold.call("Github.GetIssue"), Failed)
    with pytest.raises(ClawError, match="could not be reached"):
        cold.tools()


def test_a_damaged_or_unwritable_cache_costs_only_a_request(shop, home, monkeypatch):
    fresh = names(shop.arcade(), allow=["Gmail.*"])
    (copy,) = home.rglob("arcade-*.json")
    copy.write_bytes(copy.read_bytes()[:50])
    assert names(shop.arcade(), allow=["Gmail.*"]) == fresh

    monkeypatch.setenv("CLAW_HOME", str(copy))
    assert names(shop.arcade(), allow=["Gmail.*"]) == fresh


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
        obj(a={"$ref": "#/missing"}),
        obj(a={"$ref": "file:///schema.json"}),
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
        names(shop.arcade(), shop.arcade(), allow=["Gmail.*"])


def test_arcade_s_default_list_is_real_and_not_destructive(corpus):
    with Sandbox(read_catalog(corpus, "arcade-catalog")) as real, warnings.catch_warnings(action="error"):
        specs = Toolbox(real.arcade()).tools()
        fetched = set(listings(real))

    assert 90 <= len(specs) == sum(map(len, DEFAULT_TOOLS.values())) <= 120
    assert {spec.toolkit for spec in specs} == fetched == set(DEFAULT_TOOLS)
    assert [spec.name for spec in specs if spec.tier >= Tier.HIGH_IMPACT] == []
