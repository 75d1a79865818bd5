import pytest

from claw_core import ClawError, ClawWarning, Denied, Done, Toolbox
from support.catalogs import MAIL, USER, listings, provider_names


def test_a_deny_under_the_default_prefix_holds_under_another(sandbox):
    toolbox = Toolbox(sandbox.arcade(prefix="work"), allow=["Gmail.*"], deny=["arcade_gmail_trash*"])

    names = [spec.name for spec in toolbox.tools()]

    assert "work_gmail_send_email" in names and "work_gmail_trash_email" not in names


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
    assert provider_names(shop.arcade(), allow=allow, deny=deny) == set(expected.split())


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
    assert provider_names(shop.composio(), allow=allow) == set(expected.split())


def test_composio_gives_the_featured_tools_of_the_toolkits_named(shop):
    assert provider_names(shop.composio(toolkits=["Slack"])) == {"SLACK_SEND_MESSAGE"}
    assert provider_names(shop.composio(toolkits=["slack"]), allow=["*"]) == {
        "SLACK_SEND_MESSAGE",
        "SLACK_LIST_USERS",
    }
    with pytest.warns(ClawWarning, match="no default tool for slak"):
        Toolbox(shop.composio(toolkits=["slack", "slak"])).tools()
    with pytest.warns(ClawWarning, match="toolkits="):
        Toolbox(shop.composio()).tools()


def test_api_toolkits_are_opt_in_and_the_engine_stays_out(shop):
    added = provider_names(shop.arcade(api_toolkits=True), allow=["*"]) - provider_names(
        shop.arcade(), allow=["*"]
    )

    assert added == {"GithubApi.GetRepo"}
    with pytest.warns(ClawWarning, match="wildcard leaves out"):
        assert Toolbox(shop.arcade(api_toolkits=True), allow=["*.Execute*"]).tools() == []


def test_a_toolkit_that_is_switched_off_is_not_fetched_or_callable(shop):
    toolbox = Toolbox(shop.arcade(disabled_toolkits=["GMAIL"]), allow=["Gmail.*", "Github.*"], user_id=USER)

    assert {spec.toolkit for spec in toolbox.tools()} == {"Github"}
    assert listings(shop) == ["Github"]
    assert isinstance(toolbox.call("Gmail.ListEmails"), Denied)
    with pytest.raises(ClawError, match="disabled_toolkits='Gmial'"):
        provider_names(shop.arcade(disabled_toolkits=["Gmial"]), allow=["Gmail.*"])
    assert provider_names(shop.arcade(disabled_toolkits=["GithubApi"]), allow=["Github.GetIssue"]) == {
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
    alone = provider_names(shop.arcade(), allow=["Google_*"])

    assert (
        alone
        == provider_names(shop.arcade(), allow=["Google_*", "GoogleDocs.*"])
        == {"GoogleDrive.SearchFiles", "GoogleDocs.SearchDocuments"}
    )
    assert (
        provider_names(shop.composio(toolkits=["google_admin"]), allow=["GOOGLE_*"])
        == provider_names(shop.composio(), allow=["GOOGLE_*"])
        != set()
    )
