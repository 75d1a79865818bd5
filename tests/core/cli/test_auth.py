import json

from support.catalogs import MAIL, USER, arcade_tool


def test_from_no_consent_to_a_first_call_and_back(claw, configured):
    assert "claw auth login" in claw("tools", "execute", "Gmail.ListEmails").err
    assert claw("auth", "status", "--tool", "Gmail.ListEmails").code == 1

    configured.consent(claw("auth", "login-toolkit", "gmail", "--timeout", "0").out.strip())

    assert "already" in claw("auth", "login", "Gmail.SendEmail").out
    assert claw("tools", "execute", "Gmail.SendEmail", "-i", json.dumps(MAIL)).code == 0
    assert [(run.user_id, run.arguments) for run in configured.executions] == [(USER, MAIL)]
    [connection] = claw("auth", "status", "--json").json
    assert claw("auth", "revoke", connection["id"], "--user", "other").code == 1
    assert claw("auth", "revoke", connection["id"]).code == 0
    assert "Nothing is connected" in claw("auth", "status").out


def test_a_login_takes_a_return_address(claw, configured):
    for command in (("login", "Gmail.SendEmail"), ("login-toolkit", "slack")):
        printed = claw("auth", *command, "--return-url", "https://app.example.com/", "--timeout", "0")

        assert configured.consent(printed.out.strip()) == "https://app.example.com/"


def test_login_stops_when_nobody_comes(claw, configured):
    printed = claw("auth", "login", "Gmail.SendEmail", "--timeout", "0.1")

    assert printed.code == 1
    assert configured.url in printed.err


def test_a_missing_secret_is_named(claw, configured, write):
    needs = {"met": False, "secrets": [{"key": "NOTES_TOKEN", "met": False}]}
    configured.serve([arcade_tool("Notes.List") | {"requirements": needs}])
    write("claw.toml", 'allow = ["*"]')

    for command in (("auth", "status", "--tool"), ("auth", "login"), ("tools", "execute")):
        assert "NOTES_TOKEN" in claw(*command, "Notes.List").err
