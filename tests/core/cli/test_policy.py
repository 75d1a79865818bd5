import pytest

from claw_core import Supervisor, Toolbox
from support.catalogs import MAIL, USER
from support.supervision import TRASH

STRICTER = """
[[rules]]
action = "allow"
tool = "Gmail.TrashEmail"

[[rules]]
action = "deny"
tool = "Gmail.SendEmail"
arguments = { body = "*merger*" }

[[limits]]
tool = "Gmail.ListEmails"
calls = 1
per = "day"

[tiers]
"Gmial.*" = "destructive"
"""


@pytest.fixture
def traffic(granted):
    toolbox = Toolbox(granted.arcade(), allow=["Gmail.*"], user_id=USER, supervisor=Supervisor())
    toolbox.call("Gmail.ListEmails", session_id="a")
    toolbox.call("Gmail.ListEmails", session_id="b")
    toolbox.call("Gmail.SendEmail", {**MAIL, "body": "\x1b[2J" + "Long. " * 200})
    toolbox.call(*TRASH)
    return toolbox.supervisor


def test_it_lists_what_changes_and_what_the_trace_hides(claw, traffic, write):
    before = [traffic.trace.records(session.key) for session in traffic.sessions()]

    out = claw("policy", "try", write("stricter.toml", STRICTER)).out

    assert "allow -> deny  Gmail.ListEmails" in out and "over the limit of 1 call" in out
    assert "allow -> allow or ask or deny" not in out
    assert "allow -> allow or deny  Gmail.SendEmail" in out and "depends on body" in out
    assert "ask -> allow  Gmail.TrashEmail" in out
    assert "Calls replayed: 4. Changed: 2. Hidden: 1. The same: 1." in out
    assert "'Gmial.*' matches no traced call" in out
    assert "\x1b" not in out
    assert [traffic.trace.records(session.key) for session in traffic.sessions()] == before
    assert len(traffic.pending()) == 1


def test_json_and_the_options(claw, traffic, write):
    def tried(*options):
        return claw("policy", "try", write("stricter.toml", STRICTER), "--json", *options).json

    assert [change["after"] for change in tried()["changes"]] == [["deny"], ["allow", "deny"], ["allow"]]
    assert tried("--limit", 1) == {"changes": tried()["changes"][:1], "summary": tried()["summary"]}
    assert tried("--user", "other")["summary"]["calls"] == 0
    assert tried("--since", "2200-01-01")["changes"] == []
    assert "2 more are not listed" in claw("policy", "try", "stricter.toml", "--limit", 1).out


def test_a_claw_toml_is_tried_with_its_profile_and_further_files(claw, traffic, write):
    write("new.toml", 'allow = ["Gmail.*"]\n[profiles.work.supervision.tiers]\n"*.List*" = "destructive"')
    write("more.toml", '\ufeff[[Rules]]\r\naction = "Deny"\r\ntool = "*trash*"\r\n')

    assert claw("policy", "try", "new.toml", "--json").json["changes"] == []
    printed = claw(
        "--config", "new.toml", "--profile", "work", "policy", "try", "new.toml", "more.toml", "--json"
    )
    assert [change["after"] for change in printed.json["changes"]] == [["ask"], ["ask"], ["deny"]]


def test_a_faulty_file_or_an_empty_trace_is_named(claw, write):
    assert "cannot be read" in claw("policy", "try", "missing.toml").err
    assert "Did you mean rules" in claw("policy", "try", write("p.toml", "[[rule]]")).err
    assert "holds no call" in claw("policy", "try", write("p.toml", "")).out
