import asyncio
import logging
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from claw_core import ClawError, Denied, Done, Failed, Held, Mcp, Toolbox, Unconfirmed
from claw_core.providers.mcp import over_http, session
from claw_core.testing import CassetteError, cassette
from support.catalogs import USER
from support.clocks import timed_out
from support.events import eventually

posix = pytest.mark.skipif(os.name == "nt", reason="looks at processes with signals")


def box(*providers, **options):
    return Toolbox(*providers, user_id=USER, **options)


def pid(toolbox):
    return toolbox.call("notes.get_process").value["pid"]


def is_running(process):
    try:
        os.kill(process, 0)
    except ProcessLookupError:
        return False
    return True


def test_a_server_takes_the_one_path(notes, transport):
    provider = notes.over(transport)
    toolbox = box(provider, deny=["notes.get_process"])

    assert {spec.name: spec.tier for spec in toolbox.tools()} == {
        "mcp_notes_get_note": "read-only",
        "mcp_notes_create_note": "write",
        "mcp_notes_delete_note": "destructive",  # Its hint says that it only reads, and so does the next.
        "mcp_notes_frobnicate": "write",
        "mcp_notes_list_drafts": "destructive",
    }
    assert toolbox.call("mcp_notes_get_note", {"number": 1}) == Done("Note 1: buy milk.")
    assert "no such note" in toolbox.call("notes.get_note", {"number": -1}).message
    assert "Nothing was sent" in toolbox.call("notes.create_note", {}).message
    assert isinstance(toolbox.call("NOTES_GET_PROCESS"), Denied)
    held = toolbox.call("notes.delete_note", {"number": 1})
    assert isinstance(held, Held)
    with pytest.raises(ClawError, match="user_id"):
        Toolbox(provider).call("notes.create_note", {"text": "nobody's"})
    for _ in range(2):
        assert toolbox.call("notes.create_note", {"text": "once"}, call_id="1") == Done("Saved.")
    assert notes.written == ["once"]
    toolbox.supervisor.approve(held.approval_id)
    assert toolbox.call("notes.delete_note", {"number": 1}) == Done("Deleted.")


@pytest.mark.parametrize("text", ["crash", "hang"])
def test_a_write_with_no_answer_is_unconfirmed_and_not_repeated(notes, transport, text):
    toolbox = box(notes.over(transport, timeout=30))
    write = partial(toolbox.call, "notes.create_note", {"text": text}, call_id="1")

    first = timed_out(write, lambda: notes.written, 30) if text == "hang" else write()

    assert isinstance(first, Unconfirmed) and isinstance(write(), Unconfirmed)
    assert notes.written == [text]
    if (transport, text) != ("http", "crash"):
        assert isinstance(toolbox.call("notes.get_note", {"number": 1}), Done)


async def test_a_cancelled_write_is_not_repeated(notes):
    toolbox = box(notes.over("stdio"))
    writing = asyncio.create_task(toolbox.acall("notes.create_note", {"text": "hang"}, call_id="1"))
    async with asyncio.timeout(60):
        while not notes.written:  # noqa: ASYNC110
            await asyncio.sleep(0.05)
    writing.cancel()
    await asyncio.wait([writing])

    assert isinstance(await toolbox.acall("notes.create_note", {"text": "hang"}, call_id="1"), Unconfirmed)
    assert isinstance(await toolbox.acall("notes.get_note", {"number": 1}), Done)


def test_a_write_to_a_server_that_is_down_has_only_failed(notes, waits):
    toolbox = box(notes.over("http"))
    toolbox.tools()
    notes.process.kill()
    notes.process.stdout.read()  # It ends when the server itself has gone.

    outcome = toolbox.call("notes.create_note", {"text": "lost"})

    assert isinstance(outcome, Failed) and "could not be reached" in outcome.message
    assert len(waits) == 2


def test_an_answer_may_be_too_large(notes, transport, monkeypatch):
    toolbox = box(notes.over(transport))
    toolbox.tools()
    monkeypatch.setattr(over_http if transport == "http" else session, "MAX_REPLY_BYTES", 10)

    assert "over the limit" in toolbox.call("notes.get_note", {"number": 1}).message


@posix
def test_threads_and_loops_share_one_child_until_it_ends(notes):
    notes.command = notes.direct_command
    provider = notes.over("stdio")
    toolbox = box(provider)

    def ask(number):
        return asyncio.run(toolbox.acall("notes.get_process")).value["pid"] if number % 2 else pid(toolbox)

    with ThreadPoolExecutor(6) as pool:
        (first,) = set(pool.map(ask, range(12)))
    os.kill(first, signal.SIGKILL)
    eventually(lambda: not provider.api._session.is_usable)
    assert toolbox.call("notes.create_note", {"text": "again"}) == Done("Saved.")
    second = pid(toolbox)
    provider.close()

    assert second != first and not is_running(second)


@posix
def test_the_child_ends_with_the_program(notes):
    program = (
        "import sys; from claw_core import Mcp, Toolbox\n"
        "toolbox = Toolbox(Mcp('notes', command=sys.argv[1:]), user_id='ada')\n"
        "print(toolbox.call('notes.get_process').value['pid'])"
    )
    ran = subprocess.run(
        [sys.executable, "-c", program, *notes.direct_command], capture_output=True, timeout=60
    )

    assert ran.stderr == b"" and not is_running(int(ran.stdout))


def test_a_child_gets_only_what_it_is_given(notes, monkeypatch):
    for name in ("ARCADE_API_KEY", "COMPOSIO_API_KEY", "ARC_TOKEN", "CLAW_MCP_TOKEN", "OTHER"):
        monkeypatch.setenv(name, "not-for-the-child")
    toolbox = box(notes.over("stdio", env={"COLOUR": "red", "ITS_TOKEN": "its-own-secret-value"}))

    seen = toolbox.call("notes.get_process").value["env"]

    assert seen["COLOUR"] == "red" and "CLAW_HOME" not in seen and "not-for-the-child" not in seen.values()
    assert "ITS_TOKEN" in seen and "its-own-secret-value" not in str(seen)


def test_a_childs_secrets_are_taken_out_and_its_other_settings_are_not(notes):
    secrets = {"DB_PASSWORD": 'pä"ss\\word-one', "DB_URL": "postgres://me:password-two@127.0.0.1/db"}
    settings = {"TOKENIZER": "a-tokenizer-name", "KEYSPACE": "a-keyspace-name"}
    command = [*notes.command, "--api-key", "password-three", "--token=password-four"]

    with Mcp("notes", command=command, env=secrets | settings) as provider:
        seen = box(provider).call("notes.get_process").value

    assert settings.items() <= seen["env"].items()
    assert seen["env"]["DB_PASSWORD"] == "[redacted]"
    assert seen["env"]["DB_URL"] == "postgres://me:[redacted]@127.0.0.1/db"
    assert seen["arguments"] == ["--api-key", "[redacted]", "--token=[redacted]"]


def test_a_write_that_broke_down_inside_the_server_is_not_repeated(notes):
    toolbox = box(notes.over("stdio"))
    unknown = ["raise", "mismatch", "error: Read timed out", "error: socket hang up", "error: HTTP 502"]

    for text in unknown:
        outcomes = [type(toolbox.call("notes.create_note", {"text": text})) for _ in range(2)]
        assert outcomes == [Unconfirmed, Held], text
    assert notes.written == unknown
    assert isinstance(toolbox.call("notes.create_note", {"text": "error: 500 notes is the limit"}), Failed)


def test_a_token_stays_secret(notes, caplog):
    caplog.set_level(logging.DEBUG)
    url = notes.listen()
    with Mcp("notes", url, token=notes.token) as provider:
        echoed = box(provider).call("notes.get_process")
    with pytest.raises(ClawError, match="HTTP 401") as refused:
        box(Mcp("notes", url, token="another-0123456789")).tools()

    assert "NOTES_TOKEN" in echoed.value["env"] and "another-0" not in str(refused.value)
    ours = [record.getMessage() for record in caplog.records if record.name == "claw"]
    assert notes.token not in f"{echoed} {provider} {vars(provider.api)} {ours}"


def test_a_server_that_no_pattern_needs_is_not_started(granted):
    toolbox = box(granted.arcade(), Mcp("notes", command=["no-such-program"]), allow=["Gmail.ListEmails"])

    assert [spec.provider_name for spec in toolbox.tools()] == ["Gmail.ListEmails"]


@pytest.mark.parametrize(
    ("command", "said"),
    [(["no-such-program"], "no-such-program"), ([sys.executable, "-c", "exit('Bad flag')"], "Bad flag")],
)
def test_a_child_that_cannot_start_says_why(command, said):
    with pytest.raises(ClawError, match=said):
        box(Mcp("notes", command=command)).tools()


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({}, "a url or a command"),
        ({"url": "http://127.0.0.1/mcp", "command": "x"}, "not both"),
        ({"url": "http://notes.invalid/mcp"}, "https://"),
        ({"url": "https://me:secret@notes.invalid"}, "no password"),
        ({"url": "http://127.0.0.1/mcp", "headers": {"x-key": "a\nb"}}, "stray"),
        ({"command": []}, "must be a list"),
        ({"command": "x", "token": "t"}, "no token"),
        ({"command": "x", "timeout": 0}, "timeout"),
    ],
)
def test_mistakes_in_set_up(options, said):
    with pytest.raises(ClawError, match=said):
        Mcp("notes", **options)


def test_a_cassette_replays_with_no_server(notes, transport, tmp_path):
    def run(provider):
        toolbox = box(provider)
        calls = [("create_note", {"text": "taped"}), ("get_note", {"number": -1})]
        return [toolbox.call(f"notes.{name}", arguments) for name, arguments in calls]

    path, live = tmp_path / "notes.yaml", notes.over(transport)
    with cassette(path, record="all"):
        recorded = run(live)
    with cassette(path, record="none"):
        assert run(Mcp("notes", command=["no-such-program"])) == recorded
    with pytest.raises(CassetteError), cassette(path, record="none"):
        box(live).call("notes.create_note", {"text": "not taped"})

    assert recorded[0] == Done("Saved.") and notes.written == ["taped"]
    assert notes.token not in path.read_text(encoding="utf-8")


def test_the_sdk_is_needed_only_on_first_use(claw, monkeypatch):
    program = "import sys, claw_core.cli.app; claw_core.Toolbox, claw_core.Mcp; exit('mcp' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
    monkeypatch.setitem(sys.modules, "mcp", None)

    with pytest.raises(ClawError, match=r"claw-core\[mcp\]"):
        box(Mcp("notes", command="x")).tools()
    assert "claw-core[mcp]" in claw("mcp", "serve").err
