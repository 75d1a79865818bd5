import io

import pytest

from claw_core import ClawError, Supervisor, Toolbox, Webhook, flush_notices
from support.receiver import SECRET
from support.supervision import TRASH

SLACK_PATH = "/services/T0/B0/private-part-of-slack"


@pytest.fixture
def save(claw, monkeypatch):
    def save(kind, typed):
        monkeypatch.setattr("sys.stdin", io.StringIO(f"{typed}\r\n"))
        return claw("credentials", "setup", "--notices", kind)

    return save


@pytest.fixture
def set_up(configured, granted, home, write, receiver, save):
    notices = f'[notices]\nconsole_url = "https://app.example/"\nwebhook_url = "{receiver.url}/private-hook"'
    write(home / "claw.toml", f'allow = ["Gmail.*"]\n{notices}')
    save("webhook", SECRET)
    save("slack", receiver.url + SLACK_PATH)


def test_the_configured_targets_hear_of_a_call_and_of_the_commands_answer(set_up, claw, receiver):
    own = []
    held = Toolbox.from_config(supervisor=Supervisor.from_config(notify=own.append)).call(*TRASH)
    flush_notices()
    claw("approvals", "approve", held.approval_id, "--by", "kim")
    flush_notices()

    signed = [request for request in receiver.requests if request.path == "/private-hook"]
    waiting, answered = (Webhook(receiver.url, SECRET).verify(r.headers, r.body) for r in signed)
    assert waiting.url == f"https://app.example/approvals/{held.approval_id}"
    assert answered.calls[0].answered_by == "kim"
    assert [notice.id for notice in own] == [waiting.id]
    assert sum(request.path == SLACK_PATH for request in receiver.requests) == 2


def test_no_command_shows_a_secret_or_sends_a_notice(set_up, claw, receiver):
    commands = [["config"], ["config", "--json"], ["credentials", "show"], ["doctor"]]
    printed = "".join(claw(*command).out for command in commands)
    flush_notices()

    assert "private-" not in printed and SECRET[6:-1] not in printed
    assert claw("config", "--json").json["notices.webhook_url"]["value"] == f"{receiver.url}/..."
    assert "SlackWebhook(host='127.0.0.1')" in printed
    assert receiver.requests == []


def test_the_default_supervisor_follows_the_variables(
    configured, granted, write, receiver, monkeypatch, claw
):
    write("claw.toml", 'allow = ["Gmail.*"]')
    Toolbox.from_config().call(*TRASH)
    monkeypatch.setenv("CLAW_SLACK_URL", receiver.url + SLACK_PATH)
    Toolbox.from_config().call(TRASH[0], {"email_id": "msg-2"})
    flush_notices()

    assert len(receiver.requests) == 1
    assert "hold no link" in claw("doctor").out


def test_a_webhook_whose_secret_is_cleared_is_an_error_that_names_the_fix(set_up, claw):
    claw("credentials", "clear", "--notices")

    with pytest.raises(ClawError, match="claw credentials setup --notices webhook"):
        Supervisor.from_config()
    assert "Notices" in claw("doctor").err


@pytest.mark.parametrize("key", ["webhook_secret", "slack_url"])
def test_a_secret_is_refused_in_the_file(write, key):
    with pytest.raises(ClawError, match="holds a key itself") as error:
        Supervisor.from_config(write("named.toml", f'notices.{key} = "private-words"'))
    assert "private-words" not in str(error.value)


@pytest.mark.parametrize("kind", ["webhook", "slack"])
def test_a_faulty_secret_is_neither_saved_nor_shown(save, home, kind):
    printed = save(kind, "private-words")

    assert printed.code == 1 and "private-words" not in printed.err
    assert not (home / "credentials.json").exists()


def test_a_faulty_variable_is_named(monkeypatch):
    monkeypatch.setenv("CLAW_SLACK_URL", "private-words")

    with pytest.raises(ClawError, match=r"slack_url \(CLAW_SLACK_URL\) is wrong") as error:
        Supervisor.from_config()
    assert "private-words" not in str(error.value)
