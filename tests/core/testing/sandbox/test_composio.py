import hashlib

import composio_client
import pytest

USER = "user@example.com"


def item(slug, version="20260101_00", **members):
    toolkit = {"slug": slug.partition("_")[0].lower(), "name": "", "logo": ""}
    versions = {"version": version, "available_versions": [version], "is_deprecated": False}
    return {
        "slug": slug,
        "name": slug,
        "description": "",
        "toolkit": toolkit,
        "input_parameters": {},
        "output_parameters": {},
        "no_auth": True,
        "scopes": [],
        "tags": [],
        "deprecated": {"displayName": slug, "toolkit": {"logo": ""}, **versions},
        **versions,
        **members,
    }


def refusal(call, *args, **options):
    with pytest.raises(composio_client.APIStatusError) as caught:
        call(*args, **options)
    return caught.value.status_code, caught.value.response.json()["error"]["code"]


@pytest.fixture
def fetch(composio):
    return lambda **options: composio.tools.execute("GMAIL_FETCH_EMAILS", **{"user_id": USER, **options})


@pytest.fixture
def link(composio):
    created = composio.auth_configs.create(
        toolkit={"slug": "gmail"}, auth_config={"type": "use_composio_managed_auth"}
    )
    return lambda: composio.link.create(auth_config_id=created.auth_config.id, user_id=USER)


@pytest.fixture
def status(composio):
    return lambda link: composio.connected_accounts.retrieve(link.connected_account_id).status


def test_another_key_is_refused(http):
    reply = http.get("/api/v3.1/tools", headers={"x-api-key": "ak_other"})
    assert (reply.status_code, reply.json()["error"]["code"]) == (401, 801)


def test_listing_pages_by_20(sandbox, composio, composio_tools):
    slugs = [f"MANY_TOOL_{number}" for number in range(45)]
    sandbox.serve(item(slug) for slug in slugs)
    page = composio.tools.list()
    assert (len(page.items), page.total_pages, page.total_items) == (20, 3, 45)
    assert [tool.slug for tool in composio_tools()] == slugs


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ({"toolkit_slug": "b,C"}, ["B_ONE", "C_ONE"]),
        ({"toolkit_slug": "unknown"}, []),
        ({"toolkit_slug": "a"}, ["A_FEATURED", "A_OLD"]),
        ({"toolkit_slug": "a", "include_deprecated": False}, ["A_FEATURED"]),
        ({"important": "true"}, ["A_FEATURED"]),
        ({"tags": ["readOnlyHint"]}, ["B_ONE"]),
        ({"query": "weather"}, ["C_ONE"]),
        ({"tool_slugs": "A_OLD,B_ONE,NO_SUCH", "toolkit_slug": "c"}, ["A_OLD", "B_ONE"]),
    ],
)
def test_listing_filters(sandbox, composio_tools, filters, expected):
    sandbox.serve(
        [item("A_FEATURED", tags=["important"]), item("A_OLD", is_deprecated=True)],
        [item("B_ONE", tags=["readOnlyHint"]), item("C_ONE", description="Tells the weather.")],
    )
    assert [tool.slug for tool in composio_tools(**filters)] == expected


def test_versions_are_pinned_and_checked(sandbox, composio, composio_tools):
    sandbox.serve([item("A_ONE", "20260202_00"), item("A_ONE", "00000000_00")])
    assert [tool.version for tool in composio_tools(toolkit_versions="latest")] == ["20260202_00"]
    assert [tool.version for tool in composio_tools(toolkit_versions={"a": "00000000_00"})] == ["00000000_00"]
    assert composio.tools.retrieve("A_ONE", version="00000000_00").version == "00000000_00"
    for version in ("latest", "00000000_00"):
        composio.tools.execute("A_ONE", version=version)
    assert refusal(composio.tools.execute, "A_ONE", version="20250101_00") == (404, 2401)
    assert [execution.version for execution in sandbox.executions] == ["20260202_00", "00000000_00"]


def test_tools_and_toolkits_are_retrieved(composio):
    assert [toolkit.slug for toolkit in composio.toolkits.list().items] == ["github", "gmail", "slack"]
    assert composio.toolkits.retrieve("slack").meta.tools_count == 2
    assert "destructiveHint" in composio.tools.retrieve("GMAIL_DELETE_MESSAGE").tags
    assert refusal(composio.tools.retrieve, "GMAIL_NOTHING") == (404, 2401)
    assert refusal(composio.toolkits.retrieve, "nothing")[0] == 404


def test_a_call_works_after_consent_and_only_for_that_user(sandbox, fetch, link, status):
    assert refusal(fetch) == (404, 1810)
    pending = link()
    assert status(pending) == "INITIATED"
    assert refusal(fetch) == (404, 1810)

    sandbox.consent(pending.redirect_url)
    assert status(pending) == "ACTIVE"
    assert fetch().successful
    assert refusal(fetch, user_id="other") == (404, 1810)
    assert refusal(fetch, user_id="other", connected_account_id=pending.connected_account_id) == (400, 1812)
    assert [(e.vendor, e.tool, e.user_id) for e in sandbox.executions] == [
        ("composio", "GMAIL_FETCH_EMAILS", USER)
    ]


def test_denied_and_expired_links(sandbox, link, status):
    denied, expired = link(), link()
    sandbox.consent(denied.redirect_url, allow=False)
    sandbox.expire(USER)
    assert [status(denied), status(expired)] == ["FAILED", "EXPIRED"]


def test_an_expired_account_is_replaced_by_a_new_link(sandbox, fetch, link):
    sandbox.grant(USER)
    sandbox.expire(USER, "Gmail")
    assert refusal(fetch) == (410, 1820)
    sandbox.consent(link().redirect_url)
    assert fetch().successful


def test_a_grant_revoked_at_the_provider_leaves_the_account_active(sandbox, fetch, link, status):
    first = link()
    sandbox.consent(first.redirect_url)
    sandbox.revoke(USER)
    result = fetch()
    assert (result.successful, result.data["status_code"], status(first)) == (False, 401, "ACTIVE")
    assert sandbox.executions == []

    sandbox.consent(link().redirect_url)
    assert fetch().successful
    assert not fetch(connected_account_id=first.connected_account_id).successful


def test_accounts_are_filtered_revoked_and_deleted(sandbox, composio, fetch):
    for user in (USER, USER, "other"):
        sandbox.grant(user)
    accounts = composio.connected_accounts
    assert accounts.list().total_items == 6
    [account] = accounts.list(user_ids=[USER], toolkit_slugs=["gmail"], statuses=["ACTIVE"]).items

    assert accounts.revoke(account.id).connected_account.status == "REVOKED"
    assert accounts.retrieve(account.id).status == "REVOKED"
    assert refusal(fetch) == (404, 1810)
    assert refusal(accounts.revoke, account.id)[0] == 409
    assert accounts.delete(account.id).success
    assert refusal(accounts.retrieve, account.id)[0] == 404


def test_auth_configs(sandbox, composio, link):
    own = sandbox.auth_config("Gmail")
    assert len(composio.auth_configs.list(toolkit_slug="gmail").items) == 2
    assert [config.id for config in composio.auth_configs.list(is_composio_managed=False).items] == [own]
    assert composio.auth_configs.list(toolkit_slug="slack").items == []
    assert composio.auth_configs.retrieve(own).toolkit.slug == "gmail"
    assert refusal(composio.link.create, auth_config_id="ac_unknown", user_id=USER)[0] == 404
    retired = composio.connected_accounts.create
    assert refusal(retired, auth_config={"id": own}, connection={"user_id": USER}) == (400, 600)


def test_a_file_is_uploaded_and_attached(sandbox, composio, http):
    content = b"\x00\xff report"
    upload = composio.files.create_presigned_url(
        toolkit_slug="gmail",
        tool_slug="GMAIL_SEND_EMAIL",
        filename="report.pdf",
        mimetype="application/pdf",
        md5=hashlib.md5(content, usedforsecurity=False).hexdigest(),
    )

    def put(data, mimetype):
        return http.put(
            upload.new_presigned_url, content=data, headers={"content-type": mimetype}
        ).status_code

    assert put(content, "text/plain") == 403
    assert put(b"other", "application/pdf") == 400
    assert put(content, "application/pdf") == 200
    assert sandbox.uploads == {upload.key: content}

    sandbox.grant(USER)
    attachment = {"name": "report.pdf", "mimetype": "application/pdf", "s3key": upload.key}
    arguments = {"recipient_email": "billing@example.org", "body": "Attached.", "attachment": attachment}
    composio.tools.execute("GMAIL_SEND_EMAIL", arguments=arguments, user_id=USER)
    assert sandbox.mailbox(USER).sent[0].attachments == [attachment]


@pytest.mark.parametrize("scheme", ["API_KEY", "BEARER_TOKEN", "BASIC"])
def test_a_user_types_a_key_for_a_toolkit_without_managed_auth(sandbox, http, composio, scheme):
    sandbox.auth_scheme("Slack", scheme)
    toolkit, create = composio.toolkits.retrieve("slack"), composio.auth_configs.create
    (detail,) = toolkit.auth_config_details
    assert (toolkit.composio_managed_auth_schemes, detail.mode) == ([], scheme)
    assert detail.fields.auth_config_creation.required == []
    for refused in (
        {"type": "use_composio_managed_auth"},
        {"type": "use_custom_auth", "authScheme": "OAUTH2"},
    ):
        assert refusal(create, toolkit={"slug": "slack"}, auth_config=refused)[0] == 400

    options = {"type": "use_custom_auth", "authScheme": scheme, "credentials": {}}
    config = create(toolkit={"slug": "slack"}, auth_config=options).auth_config
    link = composio.link.create(auth_config_id=config.id, user_id=USER)
    typed = {field.name: "what-was-typed" for field in detail.fields.connected_account_initiation.required}
    assert all(f'name="{name}"' in http.get(link.redirect_url).text for name in typed)
    assert http.post(link.redirect_url, data={"answer": "allow"}).status_code == 400
    http.post(link.redirect_url, data={"answer": "allow", **typed})

    account = composio.connected_accounts.retrieve(link.connected_account_id)
    assert (account.status, account.auth_config.auth_scheme) == ("ACTIVE", scheme)
    assert "what-was-typed" not in repr(account)
    assert refusal(composio.connected_accounts.revoke, nanoid=account.id)[0] == 400


def test_an_own_oauth_app_needs_its_credentials_and_can_be_disabled(sandbox, composio):
    sandbox.auth_scheme("slack", "OAUTH2")
    needed = composio.toolkits.retrieve("slack").auth_config_details[0].fields.auth_config_creation.required
    create, own = composio.auth_configs.create, {"type": "use_custom_auth", "authScheme": "OAUTH2"}
    assert refusal(create, toolkit={"slug": "slack"}, auth_config=own)[0] == 400

    create(
        toolkit={"slug": "slack"}, auth_config={**own, "credentials": {field.name: "x" for field in needed}}
    )
    sandbox.auth_config("slack", enabled=False)

    assert len(composio.auth_configs.list().items) == 1
    assert [c.status for c in composio.auth_configs.list(show_disabled=True).items] == ["ENABLED", "DISABLED"]
