from concurrent.futures import ThreadPoolExecutor

import arcadepy
import pytest

USER = "user@example.com"
MAIL = {"recipient": "billing@example.org", "subject": "Hello", "body": "Hi"}


def item(name, version="1.0.0", **requirements):
    toolkit, _, short = name.partition(".")
    return {
        "name": short,
        "qualified_name": name,
        "fully_qualified_name": f"{name}@{version}",
        "toolkit": {"name": toolkit, "version": version},
        "input": {"parameters": []},
        "requirements": requirements,
    }


def test_health_needs_no_key_but_tools_do(arcade):
    stranger = arcade.with_options(api_key="arc_other")
    assert stranger.health.check().healthy
    with pytest.raises(arcadepy.AuthenticationError):
        stranger.tools.list()


def test_listing_pages_by_25_and_at_most_100(sandbox, arcade):
    names = [f"Many.Tool{number}" for number in range(130)]
    sandbox.serve(item(name) for name in names)
    assert len(arcade.tools.list().items) == 25
    assert len(arcade.tools.list(limit=1000).items) == 100
    assert [tool.qualified_name for tool in arcade.tools.list()] == names


def test_toolkit_filter_ignores_case(arcade):
    assert {tool.toolkit.name for tool in arcade.tools.list(toolkit="GITHUB")} == {"Github"}
    assert arcade.tools.list(toolkit="nothing").items == []


@pytest.mark.parametrize("name", ["Gmail.SendEmail", "Gmail_SendEmail", "Gmail.SendEmail@1.0.0"])
def test_a_tool_is_found_by_each_form_of_its_name(arcade, name):
    assert arcade.tools.get(name).qualified_name == "Gmail.SendEmail"


def test_unknown_tools_are_refused(arcade):
    with pytest.raises(arcadepy.NotFoundError):
        arcade.tools.get("Gmail.Nothing")
    with pytest.raises(arcadepy.BadRequestError, match="tool_not_found"):
        arcade.tools.execute(tool_name="Gmail.Nothing", user_id=USER)


def test_a_definition_shows_the_token_status_of_the_user_asked_about(sandbox, arcade):
    sandbox.grant(USER)
    statuses = [
        arcade.tools.get("Gmail.SendEmail", user_id=user).requirements.authorization.token_status
        for user in (USER, "other")
    ]
    assert statuses == ["completed", "not_started"]


def test_a_call_works_after_consent_and_only_for_that_user(sandbox, arcade):
    with pytest.raises(arcadepy.PermissionDeniedError, match="tool_authorization_required"):
        arcade.tools.execute(tool_name="Gmail.SendEmail", input=MAIL, user_id=USER)
    pending = arcade.tools.authorize(tool_name="Gmail.SendEmail", user_id=USER)
    assert arcade.auth.status(id=pending.id).status == "pending"
    assert sandbox.executions == []

    sandbox.consent(pending.url)
    completed = arcade.auth.status(id=pending.id)
    assert (completed.status, completed.url) == ("completed", None)
    assert completed.context.token
    assert arcade.auth.status(id=completed.id).status == "completed"
    assert arcade.tools.execute(tool_name="Gmail.SendEmail", input=MAIL, user_id=USER).success
    with pytest.raises(arcadepy.PermissionDeniedError):
        arcade.tools.execute(tool_name="Gmail.SendEmail", input=MAIL, user_id="other")
    assert [vars(execution) for execution in sandbox.executions] == [
        {
            "vendor": "arcade",
            "tool": "Gmail.SendEmail",
            "version": "1.0.0",
            "user_id": USER,
            "arguments": MAIL,
        }
    ]


def test_each_request_for_consent_makes_a_new_link(arcade):
    first, second = (arcade.tools.authorize(tool_name="Gmail.SendEmail", user_id=USER) for _ in range(2))
    assert first.url != second.url


def test_a_grant_covers_only_its_scopes_and_later_grants_add_to_it(sandbox, arcade):
    sandbox.consent(arcade.auth.start(USER, "slack", scopes=["channels:read", "chat:write"]).url)
    call = {"tool_name": "Slack.GetMessages", "input": {"channel_name": "general"}, "user_id": USER}
    with pytest.raises(arcadepy.PermissionDeniedError):
        arcade.tools.execute(**call)
    sandbox.consent(arcade.auth.start(USER, "slack", scopes=["channels:history"]).url)
    assert arcade.tools.execute(**call).success
    granted = arcade.auth.start(USER, "slack")
    assert granted.provider_id == "arcade-slack"
    assert granted.scopes == ["channels:history", "channels:read", "chat:write"]


def test_an_unknown_provider_is_refused(arcade):
    with pytest.raises(arcadepy.BadRequestError, match="nowhere"):
        arcade.auth.start(USER, "nowhere")


def test_status_waits_for_the_answer(sandbox, arcade, http, wait_for_request):
    pending = arcade.tools.authorize(tool_name="Github.GetIssue", user_id=USER)
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(arcade.auth.status, id=pending.id, wait=59)
        wait_for_request("/v1/auth/status")
        assert http.get("/v1/tools").status_code == 200
        sandbox.consent(pending.url)
        assert waiting.result().status == "completed"


def test_denied_and_expired_links_fail(sandbox, arcade):
    denied, expired, other = (
        arcade.tools.authorize(tool_name=name, user_id=USER)
        for name in ("Gmail.SendEmail", "Gmail.SendEmail", "Slack.SendMessage")
    )
    sandbox.consent(denied.url, allow=False)
    sandbox.expire(USER, "gmail")
    statuses = [arcade.auth.status(id=flow.id).status for flow in (denied, expired, other)]
    assert statuses == ["failed", "failed", "pending"]


def test_grant_answers_pending_links(sandbox, arcade):
    pending = arcade.tools.authorize(tool_name="Gmail.SendEmail", user_id=USER)
    sandbox.grant(USER, "gmail")
    assert arcade.auth.status(id=pending.id).status == "completed"


@pytest.mark.parametrize("ending", ["revoke", "expire"])
def test_an_ended_grant_needs_consent_again(sandbox, arcade, ending):
    sandbox.grant(USER)
    getattr(sandbox, ending)(USER, "GMAIL")
    with pytest.raises(arcadepy.PermissionDeniedError):
        arcade.tools.execute(tool_name="Gmail.ListEmails", user_id=USER)
    assert arcade.tools.authorize(tool_name="Slack.SendMessage", user_id=USER).status == "completed"


def test_a_tool_with_no_provider_id_can_be_authorized(sandbox, arcade):
    sandbox.serve([item("Files.List", authorization={"provider_type": "oauth2", "oauth2": {"scopes": []}})])
    sandbox.consent(arcade.tools.authorize(tool_name="Files.List", user_id=USER).url)
    result = arcade.tools.execute(tool_name="Files.List", input={"any": [None]}, user_id=USER)
    assert result.output.value == {"tool": "Files.List", "arguments": {"any": [None]}}


def test_a_tool_without_authorization_needs_no_consent(sandbox, arcade):
    sandbox.serve([item("Math.Add")])
    assert arcade.tools.authorize(tool_name="Math.Add", user_id=USER).status == "completed"
    assert arcade.tools.execute(tool_name="Math.Add").success


def test_a_secret_that_is_marked_unmet_fails_the_call(sandbox, arcade):
    sandbox.serve([item("Web.Search", secrets=[{"key": "SEARCH_KEY", "met": False}])])
    error = arcade.tools.execute(tool_name="Web.Search", user_id=USER).output.error
    assert error.kind == "TOOL_REQUIREMENTS_NOT_MET"
    assert "SEARCH_KEY" in error.message
    assert sandbox.executions == []


def test_the_newest_version_is_listed_and_any_served_one_runs(sandbox, arcade):
    sandbox.serve([item("Math.Add", "10.0.0"), item("Math.Add", "9.0.0")])
    assert [tool.fully_qualified_name for tool in arcade.tools.list()] == ["Math.Add@10.0.0"]
    arcade.tools.execute(tool_name="Math.Add", tool_version="9.0.0")
    with pytest.raises(arcadepy.BadRequestError, match="tool_not_found"):
        arcade.tools.execute(tool_name="Math.Add", tool_version="8.0.0")
    assert [execution.version for execution in sandbox.executions] == ["9.0.0"]


@pytest.mark.parametrize(
    ("arguments", "named"),
    [({**MAIL, "cc": None}, "cc"), ({**MAIL, "urgent": True}, "urgent"), ({"subject": "Hello"}, "body")],
)
def test_built_in_tools_refuse_bad_arguments(sandbox, arcade, arguments, named):
    sandbox.grant(USER)
    result = arcade.tools.execute(tool_name="Gmail.SendEmail", input=arguments, user_id=USER)
    assert (result.success, result.output.error.kind) == (False, "TOOL_RUNTIME_BAD_INPUT_VALUE")
    assert named in result.output.error.message
    assert sandbox.executions == []


def test_connections_are_listed_by_user_and_deleted(sandbox, arcade, http):
    sandbox.grant(USER, "gmail")
    sandbox.grant("other")
    [connection] = arcade.admin.user_connections.list(user={"id": USER})
    assert connection.provider_id == "arcade-google"
    assert http.get("/v1/admin/user_connections", params={"user_id": "other"}).json()["total_count"] == 3

    arcade.admin.user_connections.delete(connection.id)
    with pytest.raises(arcadepy.PermissionDeniedError):
        arcade.tools.execute(tool_name="Gmail.ListEmails", user_id=USER)
    with pytest.raises(arcadepy.NotFoundError):
        arcade.admin.user_connections.delete(connection.id)
