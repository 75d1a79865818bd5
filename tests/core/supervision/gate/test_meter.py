"""A limit counts each user's calls that ran or may have run, on all workers together."""

import re
import time
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from claw_core import ClawError, Denied, Done, Held, Limit, NeedsConsent, Rule, Supervisor, ToolCall
from claw_core.adapter import Permit, Run, Turn
from claw_core.supervision.policy.tally import Tally
from support.catalogs import USER
from support.stores import store_location
from support.supervision import TRASH, gmail
from support.workers import forks, race

PAY = [Limit("pay", total={"amount": 500})]
MAIL = "Gmail.SendEmail", {"recipient": "bob@example.com", "subject": "Hi", "body": "Hi."}


def supervisor_with(limits, **options):
    return Supervisor(**{"store": "memory", "rules": [Rule("allow", "pay*")], **options}, limits=limits)


def pay(supervisor, arguments, *, user="ada", id=None, name="pay", **fields):
    turn = Turn(Run(user_id=user, session_id="s", supervisor=supervisor))
    outcome = turn.authorize(ToolCall(id=id, name=name, arguments=arguments, **fields))
    return outcome.succeeded("Paid.") if isinstance(outcome, Permit) else outcome


@forks
@pytest.mark.parametrize("kind", ["sqlite", "redis", "postgres"])
def test_workers_that_race_never_pass_a_limit_and_leave_none_of_it_unused(kind, request):
    limits = [Limit("pay", calls=100), Limit("pay*", total={"amount": 130})]
    with store_location(kind, request) as store:

        def job(number):
            supervisor = supervisor_with(limits, store=store)
            outcomes = [pay(supervisor, {"amount": 10, "for": f"{number}.{n}"}, id=str(n)) for n in range(4)]
            return sum(isinstance(outcome, Done) for outcome in outcomes)

        assert sum(race(job)) == 13
        usage = supervisor_with(limits, store=store).usage("ada")
        assert [(used.calls, used.totals) for used in usage] == [(13, {}), (13, {"amount": 130})]


def test_the_refusal_says_when_the_limit_resets_and_it_then_does(monkeypatch):
    supervisor, clock = supervisor_with([Limit("pay", calls=2, per=3600)]), [1_900_000_000.0]
    monkeypatch.setattr(time, "time", lambda: clock[0])
    for _ in range(2):
        assert isinstance(pay(supervisor, {}), Done)
        clock[0] += 600

    assert pay(supervisor, {}).reason == (
        "This call would go over the limit of 2 calls of pay in 1 hour. "
        "It resets enough for this call in 40 minutes, at 2030-03-17 18:46:40 UTC."
    )
    assert isinstance(pay(supervisor, {}, user="bob"), Done)
    clock[0] += 2400
    assert [type(pay(supervisor, {})) for _ in range(2)] == [Done, Denied]


def test_only_what_ran_or_may_have_run_counts(sandbox):
    toolbox = gmail(sandbox, limits=[Limit("Gmail.*", calls=3)])

    def used():
        return toolbox.supervisor.usage(USER)[0].calls

    assert isinstance(toolbox.call(*MAIL, user_id=USER), NeedsConsent)
    sandbox.grant(USER)
    held = toolbox.call(*TRASH, user_id=USER)
    assert (type(held), used()) == (Held, 0)

    for _ in range(2):  # The second is a replay.
        assert isinstance(toolbox.call(*MAIL, user_id=USER, call_id="1"), Done)
    toolbox.call("Gmail.ListEmails", {}, user_id=USER)
    turn = Turn(Run(user_id=USER, supervisor=toolbox.supervisor))
    turn.authorize(ToolCall(name="gmail_note")).failed(TimeoutError())
    assert used() == 3

    toolbox.supervisor.approve(held.approval_id, remember="always")
    assert isinstance(toolbox.call(*TRASH, user_id=USER), Denied)
    assert len(sandbox.executions) == 2


@pytest.mark.parametrize(
    "amount", [-1, "1,000", "$5", "NaN", float("inf"), True, {"value": 5}, "1e999999999", None]
)
def test_an_amount_that_cannot_be_counted_is_denied(amount):
    assert re.search(
        "plain number|must give its amount", pay(supervisor_with(PAY), {"amount": amount}).reason
    )


@pytest.mark.parametrize(
    "call",
    [
        {"arguments": {"Amount": " 501 "}},
        {"arguments": {"amount": 1, "AMOUNT": 500}},
        {"arguments": {"payments": [{"amount": 300}, {"amount": 300}]}},
        {"arguments": {}, "received": {"amount": 900}},
        {"arguments": {"$sum": 900}, "argument_aliases": {"amount": "$sum"}},
    ],
)
def test_no_spelling_gets_round_a_total(call):
    assert "alone is over" in pay(supervisor_with(PAY), **call).reason


def test_totals_are_exact_and_a_wildcard_passes_tools_without_the_argument():
    supervisor = supervisor_with([Limit("pay*", total={"amount": 0.3})])

    assert [type(pay(supervisor, {"amount": n})) for n in (0.1, 0.2, 0.01)] == [Done, Done, Denied]
    assert isinstance(pay(supervisor, {}, name="payments_list"), Done)


def test_a_persons_edit_is_held_to_the_limit():
    supervisor = supervisor_with(PAY, rules=[Rule("ask", "pay")])
    turn, call = (
        Turn(Run(user_id="ada", supervisor=supervisor)),
        ToolCall(name="pay", arguments={"amount": 5}),
    )
    supervisor.approve(turn.authorize(call).approval_id, arguments={"amount": 900})

    assert "limit" in turn.authorize(call, revise=dict).reason


def test_a_loop_of_ones_own_counts_what_it_records():
    session = supervisor_with([Limit("pay", calls=1)]).session("s", "ada")
    call = ToolCall(name="pay")
    assert [session.review(call).action for _ in range(2)] == ["allow", "allow"]

    session.record(call, "Paid.")

    assert session.review(call).action == "deny"


def test_a_limit_for_some_users_holds_for_a_run_that_names_none():
    supervisor = supervisor_with([Limit("pay", calls=0, users=["*@trial.example"])])

    outcomes = [type(pay(supervisor, {}, user=user)) for user in ("A@Trial.example", None, "b@paid.example")]

    assert (outcomes, supervisor.usage("b@paid.example")) == ([Denied, Denied, Done], [])


def test_a_mode_that_blocks_nothing_still_counts():
    supervisor = supervisor_with([Limit("pay", calls=1)], mode="log")

    assert [type(pay(supervisor, {})) for _ in range(2)] == [Done, Done]
    assert supervisor.usage("ada")[0].calls == 2


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({}, "caps nothing"),
        ({"calls": 1.5}, "whole number"),
        ({"total": 500}, "a total such as"),
        ({"total": {"amount": -1}}, "a total such as"),
        ({"calls": 1, "per": "day"}, "in seconds"),
        ({"calls": 1, "users": [3]}, "list of patterns"),
    ],
)
def test_a_bad_limit_says_what_is_wrong(options, words):
    with pytest.raises(ClawError, match=words):
        Limit("pay", **options)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.floats(0, 40), st.integers(0, 60)), max_size=60))
def test_no_period_holds_more_than_the_limit_and_a_refusal_is_never_far_off(calls):
    limit, tally, now, ran = Limit("pay", calls=6, total={"amount": 100}, per=100), Tally(), 0.0, []

    def fits(amount, period):
        recent = [earlier for at, earlier in ran if at + period > now]
        return len(recent) < 6 and sum(recent, Fraction()) + amount <= 100

    for pause, amount in calls:
        now += pause
        call = ToolCall(name="pay", arguments={"amount": amount})
        tally = Tally.from_data(tally.as_data(now))
        if tally.refusal([limit], call, now):
            assert not fits(amount, 100.5)
        else:
            assert fits(amount, 100)
            tally.add([limit], call, now)
            ran.append((now, amount))


@pytest.mark.parametrize("tool", ["pay", "pay*"])
def test_an_amount_in_a_json_text_counts(tool):
    supervisor = supervisor_with([Limit(tool, total={"amount": 500})])

    outcomes = [pay(supervisor, {"request_body": f'{{"amount": {amount}}}'}) for amount in (300, 300, 200)]

    assert list(map(type, outcomes)) == [Done, Denied, Done]
