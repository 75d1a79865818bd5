import asyncio
import re
import sys
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
import vcr
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from langchain.agents import create_agent
from langchain_openai import ChatOpenAI

from claw_core import Arcade, ClawError, ClawWarning, Composio, Denied, Done, Supervisor, Toolbox, Unconfirmed
from claw_core.testing import CassetteError, Fault, cassette
from claw_langchain import ClawToolkit, SupervisionHandler
from support.catalogs import MAIL, USER, composio_tool, obj
from support.console import ANN, BOB
from support.harness import call
from support.oauth_server import account, quiet
from support.openai_server import openai_server


def gmail(kind=Arcade, **options):
    return Toolbox(kind(), **{"allow": ["Gmail.*"], "user_id": USER, **options})


def send(mail=MAIL):
    return gmail().call("Gmail.SendEmail", mail)


@pytest.fixture(autouse=True)
def consent(sandbox):
    sandbox.grant(USER)


def test_equal_calls_replay_in_order_and_one_more_is_a_miss(recording, replaying):
    with recording():
        recorded = [send(), send()]
    with replaying():
        assert [send(), send()] == recorded
    assert recorded[0] != recorded[1]
    with pytest.raises(CassetteError, match="more often"), replaying():
        [send(), send(), send()]


async def test_parallel_calls_get_their_own_answers(recording, replaying):
    ids = [f"msg-{number}" for number in range(1, 5)]

    with recording():
        toolbox = gmail()
        recorded = await asyncio.gather(*(toolbox.acall("Gmail.GetEmail", {"email_id": id}) for id in ids))
    with replaying(), ThreadPoolExecutor(4) as pool:
        replayed = list(pool.map(lambda id: toolbox.call("Gmail.GetEmail", {"email_id": id}), ids[::-1]))

    assert replayed[::-1] == recorded
    assert [outcome.value["id"] for outcome in recorded] == ids


@pytest.mark.parametrize("ignore", ["subject", re.compile(r"\d{4}-\d\d-\d\d")])
def test_what_varies_can_be_ignored(recording, replaying, ignore):
    with recording():
        send({**MAIL, "subject": "On 2026-01-01"})
    with replaying(ignore=[ignore]):
        assert isinstance(send({**MAIL, "subject": "On 2027-02-02"}), Done)
    with pytest.raises(CassetteError), replaying(ignore=[ignore]):
        send({**MAIL, "subject": "On 2026-01-01", "body": "Another."})


def test_a_miss_shows_a_diff_even_if_it_is_swallowed(recording, replaying):
    with recording():
        send({**MAIL, "subject": "Far", "body": "off"})
        send()

    with pytest.raises(CassetteError) as miss, replaying(), pytest.raises(CassetteError):
        send({**MAIL, "body": "Unpaid."})

    assert re.search(
        r'Gmail.SendEmail.*\n- +"body": "Paid."\n\+ +"body": "Unpaid."', str(miss.value), re.DOTALL
    )


def test_a_changed_filter_is_a_miss(recording, replaying):
    with recording():
        gmail().tools()
    with pytest.raises(CassetteError, match=r"Slack.*recorded as.*Gmail"), replaying():
        gmail(allow=["Slack.*"]).tools()


@pytest.mark.parametrize(
    ("before", "now"),
    [
        ({"disabled_toolkits": ["Slack"]}, {}),
        ({"default_tools": False}, {}),
        ({}, {"api_toolkits": True}),
    ],
)
def test_a_providers_changed_choice_of_tools_is_a_miss(recording, replaying, path, before, now):
    def tools(options):
        return Toolbox(Arcade(**options), allow=["Gmail.*", "Slack.*"]).tools()

    with recording():
        recorded = tools(before)
    with pytest.raises(CassetteError, match=next(iter(before | now))), replaying():
        tools(now)

    older = yaml.safe_load(path.read_text())
    del older["catalogs"][0]["toolbox"]["options"]
    path.write_text(yaml.safe_dump(older))
    with replaying():
        assert tools(before) == recorded


@quiet
@pytest.mark.parametrize("oauth", [True, False])
def test_each_user_of_an_mcp_server_gets_their_own_answer(wiki, recording, replaying, path, oauth):
    def headers_of(user_id):
        return {"Authorization": f"Bearer {wiki.static_token(user_id.partition('@')[0])}"}

    if oauth:
        toolbox = wiki.connect(wiki.toolbox(path.parent.parent / "store"), ANN, BOB)
    else:
        toolbox = wiki.toolbox(oauth=False, redirect_url=None, user_headers=headers_of)
    with recording():
        recorded = [account(toolbox, ANN), account(toolbox, BOB)]
    with replaying():
        assert [account(toolbox, BOB), account(toolbox, ANN)] == [Done("bob"), Done("ann")]
    assert ANN not in path.read_text()

    older = yaml.safe_load(path.read_text())
    older["interactions"].sort(key=lambda one: "bob" in str(one["response"]))
    for one in older["interactions"]:
        one["request"].pop("user", None)
    path.write_text(yaml.safe_dump(older))
    with replaying():
        assert [account(toolbox, ANN), account(toolbox, BOB)] == recorded


def test_unplayed_recordings_are_reported(recording, replaying):
    with recording():
        send()
    with pytest.warns(ClawWarning, match="not played: Gmail.SendEmail"), replaying():
        pass


def test_retries_and_timeouts_replay_without_sleeping(sandbox, recording, replaying, waits):
    with recording():
        sandbox.inject(Fault.reply(503), times=2)
        read = gmail().call("Gmail.ListEmails")
        sandbox.inject(Fault.reset())
        lost = send()
    assert all(waits)
    waits.clear()

    with replaying():
        assert (gmail().call("Gmail.ListEmails"), send()) == (read, lost)

    assert waits == [0, 0]
    assert isinstance(lost, Unconfirmed)


@pytest.mark.parametrize(("kind", "read"), [(Arcade, "Gmail.ListEmails"), (Composio, "GMAIL_FETCH_EMAILS")])
def test_consent_and_connections_replay(sandbox, recording, replaying, kind, read):
    def story(click):
        toolbox = gmail(
            kind, user_id="new@example.com", wait_for_consent=lambda user, links: click(links[0].url)
        )
        outcome = toolbox.call(read)
        [connection] = toolbox.auth.connections()
        return outcome, connection.toolkits, toolbox.auth.status(read), toolbox.auth.revoke(connection.id)

    with recording():
        recorded = story(sandbox.consent)
    with replaying() as playing:
        assert story(lambda url: None) == recorded

    assert isinstance(recorded[0], Done)
    assert playing.unplayed == []


def test_an_upload_replays(sandbox, recording, replaying, write, path):
    sandbox.serve([composio_tool("DEMO_SAVE", obj(file={"type": "object", "file_uploadable": True}))])
    report = write("out/report.txt", "The contents.")

    def save():
        toolbox = Toolbox(Composio(upload_folders="out"), allow=["DEMO_*"], user_id=USER)
        return toolbox.call("DEMO_SAVE", {"file": str(report.absolute())})

    with recording():
        save()
    with replaying():
        assert isinstance(save(), Done)
    assert list(sandbox.uploads.values()) == [b"The contents."]
    assert sandbox.url not in path.read_text()


@pytest.mark.filterwarnings("ignore:.*matches no tool")
def test_a_refresh_replays(sandbox, recording, replaying):
    def story(change):
        gmail().tools()
        toolbox = gmail()
        toolbox.tools()
        change([composio_tool("GMAIL_NEW")])
        return toolbox.refresh()

    with recording():
        recorded = story(sandbox.serve)
    with replaying():
        assert story(lambda tools: None) == recorded
    assert recorded.removed


def test_a_cassette_neither_reads_nor_changes_the_cache_or_the_store(sandbox, recording, replaying, home):
    supervisor = Supervisor()
    toolbox = gmail(supervisor=supervisor)
    toolbox.call("Gmail.SendEmail", MAIL, call_id="1")
    before = {file: file.read_bytes() for file in home.rglob("*") if file.is_file()}

    for block in (recording, replaying, replaying):
        with block() as running:
            toolbox.call("Gmail.SendEmail", MAIL, call_id="1")
            toolbox.call("Gmail.TrashEmail", {"email_id": "msg-1"})
            assert (len(supervisor.pending()), running.unplayed) == (1, [])

    assert {file: file.read_bytes() for file in home.rglob("*") if file.is_file()} == before
    assert (len(sandbox.executions), supervisor.pending()) == (2, [])


def test_a_toolbox_with_no_provider_takes_the_recorded_ones(recording, replaying):
    with recording():
        recorded = Toolbox(allow=["Gmail.*"]).tools()
    with replaying():
        assert Toolbox(allow=["Gmail.*"]).tools() == recorded


def test_only_allowed_definitions_are_kept_and_a_refusal_replays(recording, replaying, path):
    def trash():
        return gmail(deny=["Gmail.Trash*"]).call("Gmail.TrashEmail", {"email_id": "1"})

    with recording():
        recorded = trash()
    with replaying():
        assert trash() == recorded

    assert isinstance(recorded, Denied)
    assert "Gmail.SendEmail" in path.read_text()
    assert "TrashEmail" not in path.read_text()


async def test_recording_again_gives_the_same_file(sandbox, tmp_path):
    reads = [(tool, user) for tool in ("Gmail.ListEmails", "GMAIL_FETCH_EMAILS") for user in (USER, "new")]
    for name, order in (("first", reads), ("second", reads[::-1])):
        with cassette(tmp_path / name):
            toolbox = Toolbox(sandbox.arcade(), sandbox.composio(), allow=["Gmail.*"])
            await asyncio.gather(*(toolbox.acall(tool, user_id=user) for tool, user in order))

    assert (tmp_path / "first").read_text() == (tmp_path / "second").read_text()
    assert "recorded_from:\n- claw's sandbox" in (tmp_path / "first").read_text()


@pytest.mark.parametrize("streaming", [False, True])
def test_a_models_calls_can_go_into_the_cassette(recording, replaying, path, streaming):
    def run(url, key, request="List my mail."):
        model = ChatOpenAI(model="scripted", base_url=url, api_key=key, streaming=streaming, max_retries=0)
        agent = create_agent(model, ClawToolkit(gmail()).get_tools()).with_config(
            callbacks=[SupervisionHandler()]
        )
        return agent.invoke({"messages": request})["messages"][-1].text

    script = [call("arcade_gmail_list_emails"), call("arcade_gmail_trash_email", email_id="msg-1"), "Four."]
    with openai_server(script) as (url, _), recording(model="record"):
        run(url, "ModelKey-12345")
    with replaying(model="record"):
        assert run(url, "none") == "Four."
    with pytest.raises(CassetteError, match=r"\+.*List it all"), replaying(model="record"):
        run(url, "none", "List it all.")
    assert "ModelKey" not in path.read_text()


def test_by_default_a_models_calls_go_to_the_other_cassette_and_claws_do_not(recording, path, tmp_path):
    other = tmp_path / "other.yaml"

    with openai_server(["Hello."]) as (url, _), vcr.use_cassette(other), recording():
        ChatOpenAI(model="scripted", base_url=url, api_key="none").invoke("Hi.")
        send()

    assert ["Hello." in file.read_text() for file in (path, other)] == [False, True]
    assert ["SendEmail" in file.read_text() for file in (path, other)] == [True, False]


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: "", "empty"),
        (lambda text: text[: text.index("catalogs:")], "cut off"),
        (lambda text: f"<<<<<<< HEAD\n{text}", "line"),
        (lambda text: text.replace("status: 200", "state_: 200"), "interaction 1"),
        (lambda text: text.replace("claw_cassette: 1", "claw_cassette: 2"), "Upgrade"),
        (lambda text: "a: &a [1]\nb: *a", "alias"),
        (lambda text: "[" * 300 + "]" * 300, "nests"),
    ],
)
def test_a_damaged_cassette_names_the_file_and_the_cause(recording, path, damage, cause):
    with recording():
        send()
    path.write_text(damaged := damage(path.read_text()))

    with pytest.raises(CassetteError, match=rf"one\.yaml.*{cause}"), cassette(path):
        pass
    assert path.read_text() == damaged


def test_a_cassette_as_windows_saves_it_replays(recording, replaying, path):
    mail = {**MAIL, "body": "Two\nlines"}
    with recording():
        send(mail)
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))

    with replaying():
        assert isinstance(send(mail), Done)


def test_a_failed_recording_leaves_the_old_file(recording, path):
    with recording():
        send()
    before = path.read_text()

    with pytest.raises(ZeroDivisionError), recording():
        gmail().call("Gmail.ListEmails").value["emails"][1 // 0]

    assert path.read_text() == before


def test_in_ci_a_missing_cassette_fails(path, monkeypatch):
    monkeypatch.setenv("CI", "true")

    with pytest.raises(CassetteError, match="outside CI"), cassette(path):
        pass


def test_misuse_is_named(path):
    with pytest.raises(ClawError, match="once, none, all"):
        cassette(path, "twice")
    with cassette(path), pytest.raises(ClawError, match="Another cassette"), cassette(path):
        pass


@settings(max_examples=30)
@given(st.text() | st.sampled_from(["null", "2026-01-01", "a\r\n b\n\n", " \x85\u2028", "1e3", "\ufeff"]))
def test_any_text_replays_as_it_was_recorded(sandbox, recording, replaying, text):
    sandbox.serve([composio_tool("DEMO_ECHO", obj(text={"type": "string"}))])

    def echo():
        return Toolbox(Composio(), allow=["DEMO_*"], user_id=USER).call("DEMO_ECHO", {"text": text})

    with recording():
        recorded = echo()
    with replaying():
        assert echo() == recorded


def test_a_prompt_matches_whichever_parallel_step_it_names(sandbox, recording, replaying):
    for step, block in enumerate((recording, replaying), 1):
        with block(model="record"):
            httpx.post(f"{sandbox.url}/chat", json={"prompt": f"Held: untrusted text (read in step {step})."})


def test_no_submodule_takes_the_functions_name(recording):
    with recording():
        assert callable(sys.modules["claw_core.testing.cassettes"].cassette)


@pytest.mark.parametrize(
    "result",
    [
        lambda id, text: {"role": "tool", "tool_call_id": id, "content": text},
        lambda id, text: {"type": "function_call_output", "call_id": id, "output": text},
        lambda id, text: {"type": "tool_result", "tool_use_id": id, "content": text},
        lambda id, text: {"functionResponse": {"name": id, "response": {"result": text}}},
        lambda id, text: {"role": "user", "parts": [{"functionResponse": {"name": id, "response": text}}]},
        lambda id, text: {"toolResult": {"toolUseId": id, "content": text}},
    ],
)
def test_a_prompt_matches_in_whichever_order_parallel_calls_ended(sandbox, recording, replaying, result):
    def ask(*messages):
        httpx.post(f"{sandbox.url}/chat", json={"messages": messages})

    request, first, second = {"role": "user", "content": "Read both."}, result("a", "1"), result("b", "2")
    with recording(model="record"):
        ask(request, second, first)
    with replaying(model="record"):
        ask(request, first, second)
    for changed in ([second, request, first], [request, result("a", "2"), result("b", "1")]):
        with pytest.raises(CassetteError), replaying(model="record"):
            ask(*changed)
