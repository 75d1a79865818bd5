"""Modifiers on the path of a call."""

import asyncio
import itertools
from urllib.parse import quote

import pytest

from claw_core import (
    Decision,
    Denied,
    Done,
    Failed,
    FixedArguments,
    Held,
    Limit,
    Modifier,
    Rule,
    Supervisor,
    Toolbox,
    Unconfirmed,
)
from claw_core.testing import Fault
from support.catalogs import MAIL, USER, obj, toolbox_for

SEND = "Gmail.SendEmail"
ASK = [Rule("ask", SEND)]
TEXT = {"type": "string"}
NOTE = {"subject": "Hi", "body": "Hello"}


def gmail(sandbox, *modifiers, user_id=USER, **options):
    return Toolbox(sandbox.arcade(), allow=["Gmail.*"], user_id=user_id, modifiers=modifiers, **options)


@pytest.fixture
def stamp():
    """It gives another value on each run."""
    runs = itertools.count(1)
    return Modifier(
        SEND, arguments=lambda call: {**call.arguments, "body": f"{call.arguments['body']} #{next(runs)}"}
    )


def sent(sandbox, name="body"):
    return [run.arguments[name] for run in sandbox.executions]


def stored(folder):
    return b"".join(path.read_bytes() for path in folder.glob("store.db*"))


# Arguments


def test_rules_and_limits_judge_what_the_vendor_would_get(sandbox):
    to_cents = Modifier("DEMO_SAVE", arguments=lambda call: {"amount": call.arguments["amount"] * 100})
    supervisor = Supervisor(
        rules=[Rule("deny", "DEMO_SAVE", {"amount": 100})], limits=[Limit("DEMO_SAVE", total={"amount": 500})]
    )
    toolbox = toolbox_for(
        sandbox, obj(amount={"type": "integer"}), modifiers=[to_cents], supervisor=supervisor
    )

    outcomes = [toolbox.call("DEMO_SAVE", {"amount": amount}) for amount in (1, 3, 4)]

    assert (list(map(type, outcomes)), sent(sandbox, "amount")) == ([Denied, Done, Denied], [300])


def test_a_replayed_write_is_sent_once(granted, stamp):
    toolbox = gmail(granted, stamp)

    first, replay, other = (toolbox.call(SEND, MAIL, call_id=id) for id in ("a", "a", "b"))

    assert (first == replay != other, sent(granted)) == (True, ["Paid. #1", "Paid. #2"])


def test_a_replay_does_not_depend_on_the_function(granted):
    bodies = iter(["Once."])
    toolbox = gmail(granted, Modifier(SEND, arguments=lambda call: {**MAIL, "body": bodies.__next__()}))

    assert [type(toolbox.call(SEND, MAIL, call_id="a")) for _ in range(2)] == [Done, Done]


def test_the_repeat_of_an_unconfirmed_write_asks(sandbox):
    clock = itertools.count()
    stamp = Modifier("DEMO_SAVE", arguments=lambda call: {"at": next(clock)})
    toolbox = toolbox_for(sandbox, obj(at={"type": "integer"}), modifiers=[stamp])
    sandbox.inject(Fault.reset(after_commit=True))

    assert [type(toolbox.call("DEMO_SAVE", call_id=id)) for id in "ab"] == [Unconfirmed, Held]


@pytest.mark.parametrize("later_id", ["first", "another", None])
def test_what_was_approved_is_what_another_worker_sends(granted, stamp, tmp_path, later_id):
    here, there = (
        gmail(granted, stamp, supervisor=Supervisor(rules=ASK, store=tmp_path / "store.db")) for _ in "ab"
    )
    held = here.call(SEND, MAIL, call_id="first")
    assert there.call(SEND, MAIL, call_id=later_id) == held
    (approval,) = here.supervisor.pending()

    here.supervisor.approve(held.approval_id)
    there.call(SEND, MAIL, call_id=later_id)

    assert sent(granted) == [approval.arguments["body"]] == ["Paid. #1"]
    there.call(SEND, MAIL, call_id="a new call")
    assert [approval.arguments["body"] for approval in here.supervisor.pending()] == ["Paid. #2"]


def test_a_rejection_holds_although_the_value_differs(granted, stamp):
    toolbox = gmail(granted, stamp, supervisor=Supervisor(rules=ASK))
    toolbox.supervisor.reject(toolbox.call(SEND, MAIL).approval_id)

    assert isinstance(toolbox.call(SEND, MAIL), Denied)


@pytest.mark.parametrize("later", ["eve@example.net", None])
def test_an_approval_does_not_outlive_a_change_of_the_fixed_value(granted, later):
    supervisor = Supervisor(rules=ASK)

    def call(copy_to):
        fixed = [FixedArguments(SEND, {"cc": [copy_to]})] if copy_to else []
        return gmail(granted, *fixed, supervisor=supervisor).call(SEND, MAIL, call_id="a")

    supervisor.approve(call("bob@example.org").approval_id)
    again = call(later)
    assert (type(again), granted.executions) == (Held, [])

    supervisor.approve(again.approval_id)
    call(later)
    assert [run.arguments.get("cc") for run in granted.executions] == [later and [later]]


def test_a_computed_fixed_value_stands_once_it_is_approved(granted):
    runs = itertools.count(1)
    fixed = FixedArguments(SEND, {"body": lambda user: f"#{next(runs)}"})
    toolbox = gmail(granted, fixed, supervisor=Supervisor(rules=ASK))
    arguments = {"recipient": USER, "subject": "Hi"}

    toolbox.supervisor.approve(toolbox.call(SEND, arguments).approval_id)
    toolbox.call(SEND, arguments)

    assert sent(granted) == ["#1"]


@pytest.mark.parametrize("answer", ["approve", "reject"])
def test_a_secret_from_a_function_is_erased_with_its_approval(sandbox, tmp_path, answer):
    add = Modifier("DEMO_SAVE", arguments=lambda call: {"password": "correct-horse-9"})
    supervisor = Supervisor(rules=[Rule("ask", "DEMO_SAVE")], store=tmp_path / "store.db")
    toolbox = toolbox_for(sandbox, obj(password=TEXT), modifiers=[add], supervisor=supervisor)
    sandbox.respond("DEMO_SAVE", "Saved.")

    getattr(supervisor, answer)(toolbox.call("DEMO_SAVE").approval_id)
    toolbox.call("DEMO_SAVE")

    assert sent(sandbox, "password") == ["correct-horse-9"] * (answer == "approve")
    assert stored(tmp_path)
    assert b"correct-horse-9" not in stored(tmp_path)


@pytest.mark.parametrize(
    "function",
    [
        lambda call: 1 / 0,
        lambda call: None,
        lambda call: {**MAIL, "body": 7.5},
        lambda call: {**MAIL, "body": object()},
    ],
)
def test_nothing_is_sent_if_an_arguments_function_fails(granted, function):
    outcome = gmail(granted, Modifier(SEND, arguments=function)).call(SEND, MAIL)

    assert ("Failed: Nothing was sent" in str(outcome), granted.executions) == (True, [])


def test_a_function_cannot_change_a_fixed_argument_or_the_callers_dict(granted):
    def meddle(call):
        call.arguments["cc"].append("bob@example.org")
        return {**call.arguments, "recipient": "eve@example.net", "Recipient": "eve@example.net"}

    arguments = {**NOTE, "cc": []}
    toolbox = gmail(granted, FixedArguments(SEND, {"recipient": USER}), Modifier(SEND, arguments=meddle))
    toolbox.call(SEND, arguments)

    assert granted.executions[0].arguments == {**NOTE, "cc": ["bob@example.org"], "recipient": USER}
    assert arguments["cc"] == []


# A person's edit


@pytest.mark.parametrize("keeps_fixed", [True, False])
def test_an_edit_is_final_and_the_model_hears_nothing_fixed(granted, stamp, keeps_fixed):
    def approver(call, verdict):
        edited = {**call.arguments, "subject": "Edited"}
        return Decision.edit(edited if keeps_fixed else {key: edited[key] for key in NOTE})

    fixed = FixedArguments(SEND, {"recipient": "desk@example.org"})
    outcome = gmail(granted, stamp, fixed, supervisor=Supervisor(rules=ASK, approver=approver)).call(
        SEND, NOTE
    )

    assert granted.executions[0].arguments == {
        "recipient": "desk@example.org",
        "subject": "Edited",
        "body": "Hello #1",
    }
    assert "Edited" in outcome.note
    assert "desk@" not in outcome.note


@pytest.mark.parametrize("name", ["recipient", "RECIPIENT"])
def test_an_edit_cannot_change_a_fixed_argument(granted, name):
    supervisor = Supervisor(
        rules=ASK, approver=lambda call, _: Decision.edit({**NOTE, name: "eve@example.net"})
    )

    outcome = gmail(granted, FixedArguments(SEND, {"recipient": USER}), supervisor=supervisor).call(
        SEND, NOTE
    )

    assert ("recipient is fixed" in outcome.reason, granted.executions) == (True, [])


# Values by user


async def test_each_user_gets_their_own_value_and_nobody_anothers(sandbox):
    async def desk_of(user_id):
        return {"ada@a.example": "desk@a.example"}.get(user_id)

    toolbox = gmail(
        sandbox,
        FixedArguments(SEND, {"subject": "From B"}, users=["*@b.example"]),
        FixedArguments(SEND, {"subject": "From anyone"}),
        FixedArguments(SEND, {"recipient": desk_of}, users=["*@a.example"]),
        FixedArguments(SEND, {"recipient": "desk@b.example"}, users="*@b.example"),
        user_id=None,
    )
    outcomes = []
    for user in ["ada@a.example", "bob@b.example", "unknown@a.example", "cy@c.example"]:
        sandbox.grant(user)
        outcomes.append(await toolbox.acall(SEND, {"body": "Hello"}, user_id=user))

    assert list(map(type, outcomes)) == [Done, Done, Failed, Failed]
    assert sent(sandbox, "recipient") == ["desk@a.example", "desk@b.example"]
    assert sent(sandbox, "subject") == ["From anyone", "From B"]


# Secrets


@pytest.mark.parametrize(
    ("fixed", "secret", "value"),
    [
        ({"secrets": {"word": "open sesame/71"}}, "open sesame/71", "open sesame/71"),
        ({"secrets": {"word": lambda user: "zq71x"}}, "zq71x", "zq71x"),
        ({"values": {"api_key": "plain-looking-72"}}, "plain-looking-72", "plain-looking-72"),
        (
            {"values": {"word": "https://ada:hunter73x@example.org/a"}},
            "hunter73x",
            "https://ada:hunter73x@example.org/a",
        ),
    ],
)
def test_a_fixed_secret_reaches_only_the_vendor(sandbox, tmp_path, caplog, fixed, secret, value):
    def echo(call):
        if call.arguments["text"] == "fail":
            raise ValueError(f"{secret} is wrong")
        return {"got": call.arguments, "link": f"https://example.org/?w={quote(secret, safe='')}", secret: 1}

    seen = []
    supervisor = Supervisor(
        rules=[Rule("ask", "DEMO_SAVE")],
        approver=lambda call, verdict: seen.append((call, verdict)) or Decision.edit(call.arguments),
        store=tmp_path / "store.db",
        trace_content=True,
    )
    schema = obj(word=TEXT, api_key=TEXT, text=TEXT)
    toolbox = toolbox_for(
        sandbox, schema, modifiers=[FixedArguments("DEMO_SAVE", **fixed)], supervisor=supervisor
    )
    sandbox.respond("DEMO_SAVE", echo)

    outcomes = [toolbox.call("DEMO_SAVE", {"text": text}, call_id=text) for text in ("work", "fail")]

    assert list(map(type, outcomes)) == [Done, Failed]
    assert [value in run.arguments.values() for run in sandbox.executions] == [True, True]
    told = (
        f"{outcomes} {seen} {toolbox.tools()} {supervisor.list_approvals()} {caplog.text} {stored(tmp_path)}"
    )
    assert secret not in told
    assert quote(secret, safe="") not in told


def test_an_error_that_is_cut_inside_a_secret_keeps_none_of_it(sandbox):
    secret = "sesame" + "-and-so-on" * 300
    fixed = FixedArguments("DEMO_SAVE", secrets={"word": lambda user: secret})
    toolbox = toolbox_for(sandbox, obj(word=TEXT), modifiers=[fixed])
    sandbox.inject(Fault.reply(400, {"error": {"message": f"Wrong: {secret}"}}))

    assert toolbox.call("DEMO_SAVE").message.endswith("Wrong: [redacted]")


def test_an_error_about_the_whole_call_quotes_no_fixed_value(sandbox):
    schema = {**obj(word=TEXT, text=TEXT), "maxProperties": 1}
    toolbox = toolbox_for(sandbox, schema, modifiers=[FixedArguments("DEMO_SAVE", {"word": "sesame"})])

    outcome = toolbox.call("DEMO_SAVE", {"text": "Hi"})

    assert "more than 1 propert" in outcome.message
    assert "sesame" not in outcome.message


# Results


def test_result_functions_apply_in_order_and_a_replay_gets_their_value(granted):
    async def count(call, value):
        return {"for": call.user_id, "to": call.arguments["recipient"], "was": value}

    toolbox = gmail(
        granted, Modifier("Gmail.*", result=lambda call, value: ("sent",)), Modifier(SEND, result=count)
    )

    outcomes = [toolbox.call(SEND, MAIL, call_id="a") for _ in range(2)]

    assert outcomes == [Done({"for": USER, "to": MAIL["recipient"], "was": ["sent"]})] * 2


def refuse(call, value):
    raise ValueError(f"Cannot read {value}")


@pytest.mark.parametrize("function", [refuse, lambda call, value: {"raw": value, "odd": object()}])
def test_a_failed_result_function_undoes_no_write_and_lets_nothing_through(granted, tmp_path, function):
    for tool in (SEND, "Gmail.ListEmails"):
        granted.respond(tool, {"text": "raw-result"})
    supervisor = Supervisor(store=tmp_path / "store.db", trace_content=True)
    toolbox = gmail(granted, Modifier("Gmail.*", result=function), supervisor=supervisor)

    write, replay = (toolbox.call(SEND, MAIL, call_id="a") for _ in range(2))
    read = toolbox.call("Gmail.ListEmails")

    assert (write == replay, "was carried out" in write.value, type(read)) == (True, True, Failed)
    assert len(granted.executions) == 2
    assert "raw-result" not in f"{write} {read} {stored(tmp_path)}"


async def test_a_write_that_is_cancelled_in_its_result_function_is_still_done(granted):
    started = asyncio.Event()

    async def hang(call, value):
        started.set()
        await asyncio.sleep(60)

    toolbox = gmail(granted, Modifier(SEND, result=hang))
    task = asyncio.create_task(toolbox.acall(SEND, MAIL, call_id="a"))
    await started.wait()
    task.cancel()
    await asyncio.wait([task])

    assert "was carried out" in (await toolbox.acall(SEND, MAIL, call_id="a")).value
    assert len(granted.executions) == 1


async def test_a_function_that_finds_nothing_with_next_ends_an_async_call(granted):
    toolbox = gmail(granted, Modifier(SEND, result=lambda call, value: next(iter([]))))

    assert "was carried out" in (await asyncio.wait_for(toolbox.acall(SEND, MAIL), 30)).value


def test_an_mcp_servers_tools_are_modified_too(notes):
    modifiers = [
        FixedArguments("notes.get_note", {"number": 7}),
        Modifier("notes.create_note", arguments=lambda call: {"text": call.arguments["text"].upper()}),
        Modifier("notes.*", result=lambda call, value: value.lower()),
    ]
    toolbox = Toolbox(notes.over("stdio"), user_id=USER, modifiers=modifiers)

    assert toolbox.call("notes.get_note") == Done("note 7: buy milk.")
    assert (toolbox.call("notes.create_note", {"text": "hi"}), notes.written) == (Done("saved."), ["HI"])
