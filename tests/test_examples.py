import subprocess
from pathlib import Path

import pytest

from support.catalogs import USER
from support.harness import call
from support.openai_server import openai_server

EXAMPLES = Path(__file__).parent.parent / "examples"
INBOXES = {
    "inbox_agent.py": "openai:gpt-4o",
    "inbox_agent_llamaindex.py": "gpt-4o",
    "inbox_agent_pydantic_ai.py": "openai-chat:gpt-4o",
}


@pytest.fixture
def run(preloaded_python):
    """The `packaging` session runs the inbox examples in a new interpreter too."""
    python = preloaded_python(
        "langchain.agents",
        "claw_langchain.testing",
        "claw_llamaindex.testing",
        "claw_pydantic_ai.testing",
        "openai",
    )

    def run(example, *arguments, typed=""):
        command = [*python, EXAMPLES / example, *arguments]
        return subprocess.run(command, input=typed, capture_output=True, text=True, check=False)

    return run


@pytest.mark.parametrize("example", INBOXES)
def test_the_inbox_example_tells_its_story(run, example):
    finished = run(example)

    places = [
        finished.stdout.index(part)
        for part in ("SCRIPTED", "NEEDS CONSENT", "done", "HELD", "1 sent, 0 deleted")
    ]
    assert places == sorted(places)
    assert (finished.returncode, finished.stderr) == (0, "")


@pytest.mark.parametrize("example", INBOXES)
def test_the_inbox_example_takes_a_model_and_keys(run, example, granted, monkeypatch):
    with openai_server([call("arcade_gmail_list_emails"), "You have four mails."]) as (url, _):
        settings = {
            "OPENAI_BASE_URL": url,
            "OPENAI_API_BASE": url,
            "OPENAI_API_KEY": "none",
            "ARCADE_USER_ID": USER,
        }
        for name, value in {**settings, "ARCADE_BASE_URL": granted.url}.items():
            monkeypatch.setenv(name, value)
        without_key = run(example, "--model", INBOXES[example])
        monkeypatch.setenv("ARCADE_API_KEY", granted.api_key)
        finished = run(example, "--model", INBOXES[example], typed="List my mail.\n")

    assert (
        without_key.stderr
        == "Arcade needs an API key. Run `claw credentials setup`, or set ARCADE_API_KEY.\n"
    )
    assert "You have four mails." in finished.stdout
    assert [execution.tool for execution in granted.executions] == ["Gmail.ListEmails"]


@pytest.mark.parametrize("example", INBOXES)
def test_the_inbox_example_takes_a_local_model_and_no_key(run, example):
    trash = call("arcade_gmail_trash_email", email_id="msg-1")
    script = [call("arcade_gmail_list_emails"), "Please open the link.", trash, "It waits for you."]
    with openai_server(script) as (url, bodies):
        finished = run(example, "--model", "llama3.2:1b", "--base-url", url, "--sandbox")

    assert (finished.returncode, finished.stderr) == (0, "")
    assert "HELD" in finished.stdout
    assert "SCRIPTED" not in finished.stdout
    assert {body["model"] for body in bodies} == {"llama3.2:1b"}


def test_the_openai_agents_example_pauses_twice(run, monkeypatch):
    monkeypatch.delenv("OPENAI_AGENTS_DISABLE_TRACING", raising=False)  # It would warn of a missing key.
    finished = run("inbox_agent_openai_agents.py")

    parts = ("SCRIPTED", "PAUSED: Connect Gmail", "gardening", "No, keep it", "1 sent, 0 deleted")
    places = [finished.stdout.index(part) for part in parts]
    assert places == sorted(places)
    assert (finished.returncode, finished.stderr) == (0, "")


def test_the_unattended_agent_gets_by_on_its_rules(run):
    lines = [line.split() for line in run("unattended_agent.py").stdout.splitlines()[2:]]

    assert [line[1:] for line in lines[:3]] == [
        ["Gmail.ListEmails"],
        ["Gmail.SendEmail", "team@example.com"],
        ["Gmail.TrashEmail"],
    ]
    assert lines[3][:3] == ["held", "arcade_gmail_send_email:", "archive@example.net"]


def test_two_agents_solve_a_task_over_the_relay(run):
    finished = run("relay_agents.py")

    assert "1 sent: Invoice 1042 comes to 180 euros." in finished.stdout, finished.stderr
    assert "not allowed the agent assistant to use delete_invoice" in finished.stdout


def test_agents_on_two_relays_use_topics_federation_voting_and_the_document(run):
    finished = run("relay_network.py")

    assert finished.stdout.splitlines()[1:] == [
        "Topics: of two broadcasts, the buyer hears: The stock of paper is low.",
        "Federation: sales@supplier answers: 4 euros",
        "Voting: 'Order 40 reams at 4 euros each?' is approved by accountant and buyer.",
        "KNOWN.md: version 1 has the votes of accountant and clerk.",
        "The accountant, which was given the document, answers: Paper costs 4 euros a ream from sales@supplier.",
    ], finished.stderr
    assert (finished.returncode, finished.stderr) == (0, "")


def test_a_team_discusses_delegates_and_resumes_a_killed_plan(run):
    finished = run("team.py")

    parts = (
        "Consensus: 0.8",
        "completed: SSE needs",
        "is killed",
        "Resumed: completed",
        "facts 1, outline 1, post 1",
    )
    assert [part for part in parts if part not in finished.stdout] == [], finished.stderr
