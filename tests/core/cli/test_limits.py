import pytest

from claw_core import Denied, Done, Limit, Supervisor, Toolbox
from support.catalogs import MAIL, USER


def test_a_limit_that_is_added_holds_shows_its_usage_and_can_be_removed(
    claw, configured, granted, home, write
):
    write(home / "claw.toml", '# Mine.\nallow = ["Gmail.*"]\n')
    assert (
        "1 call of Gmail.SendEmail in 1 day"
        in claw("limits", "add", "Gmail.SendEmail", "--calls", 1, "--per", "day").out
    )
    claw("limits", "add", "pay*", "--total", " amount = 0.5", "--per", "2h", "--user", "*@other.example")
    toolbox = Toolbox.from_config()

    assert isinstance(toolbox.call("Gmail.SendEmail", MAIL), Done)
    assert isinstance(toolbox.call("Gmail.SendEmail", {**MAIL, "subject": "Again"}), Denied)
    mail, pay = claw("limits", "list", "--json").json
    assert (mail["usage"]["user_id"], mail["usage"]["calls"], pay["usage"]) == (USER, 1, None)
    assert (pay["total"], pay["per"], pay["users"]) == ({"amount": 0.5}, 7200, ["*@other.example"])
    assert "does not apply" in claw("limits", "list").out
    assert claw("limits", "list", "--user", "other", "--json").json[0]["usage"]["calls"] == 0

    claw("limits", "remove", 1)
    assert isinstance(Toolbox.from_config().call("Gmail.SendEmail", {**MAIL, "subject": "Again"}), Done)
    claw("limits", "remove", 1)
    assert (home / "claw.toml").read_text() == '# Mine.\nallow = ["Gmail.*"]\n'


def test_a_limit_of_no_calls_is_saved_as_such(claw):
    claw("limits", "add", "pay", "--calls", 0, "--per", 60, "--user", "${kim}")

    assert Supervisor.from_config().limits == [Limit("pay", calls=0, per=60, users=["${kim}"])]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["pay", "--per", "day"], "Give --calls"),
        (["pay", "--per", "1M", "--calls", 1], "could mean either"),
        (["pay", "--per", "day", "--total", "amount=1,000"], "as in amount=500"),
        (["pay", "--per", "day", "--total", "amount=nan"], "0 or more"),
        (["pay", "--per", "day", "--total", "=5"], "needs a total"),
        (["pay", "--per", "day", "--total", "a=1", "--total", "a=2"], "twice"),
        (["pay,refund", "--per", "day", "--calls", 1], "one name"),
        (["claw_execute", "--per", "day", "--calls", 1], "no effect"),
    ],
)
def test_a_faulty_limit_is_not_saved(claw, home, arguments, message):
    assert message in claw("limits", "add", *arguments).err
    assert not (home / "claw.toml").exists()


def test_removing_keeps_the_other_limits_and_comments(claw, home, write):
    first = '[[supervision.limits]]\ntool = "a"\nper = 1\n[supervision.limits.total]\namount = 5\n\n'
    second = '# For b.\n[[supervision.limits]]\ntool = "b"\nper = 1\ncalls = 2\n'
    write(home / "claw.toml", first + second)

    assert "on a" in claw("limits", "remove", 1).out
    assert (home / "claw.toml").read_text() == second


def test_a_limit_that_cannot_be_cut_out_stays(claw, home, write):
    inline = 'supervision.limits = [{ tool = "a", calls = 1, per = 1 }]'
    write(home / "claw.toml", inline)
    project = write("claw.toml", inline).absolute()

    assert "by hand" in claw("limits", "remove", 1).err
    assert str(project) in claw("limits", "remove", 2).err
    assert "no limit 3" in claw("limits", "remove", 3).err
    assert "by hand" in claw("limits", "add", "b", "--calls", 1, "--per", 1).err
    assert (home / "claw.toml").read_text() == inline
