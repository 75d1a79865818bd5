import shlex

import pytest

KEY = "arc_proj1a2b3c4d5e6f7g8h9i0jklmnopqrstuv"


def test_health_tells_a_wrong_key_from_no_answer(claw, configured, monkeypatch):
    assert claw("health").code == 0
    monkeypatch.setenv("ARCADE_API_KEY", "a-wrong-key")
    assert "credentials setup" in claw("health", "--json").json[0]["detail"]
    configured.stop()
    printed = claw("health", "--json")
    assert printed.code == 1
    assert "Check the network" in printed.json[0]["detail"]


def test_health_with_no_key_says_how_to_give_one(claw):
    printed = claw("health")

    assert printed.code == 1
    assert "claw credentials setup" in printed.err


def test_doctor_finds_nothing_in_a_sound_setup(claw, configured, write):
    write("claw.toml", 'allow = ["Gmail.*"]')

    assert [check for check in claw("doctor", "--json").json if check["status"] != "ok"] == []


def test_doctor_names_each_fault_and_its_fix(claw, configured, write, home):
    write(home / ".env", "").chmod(0o644)
    write("app/.env", f"COMPOSIO_API_KEY={KEY}")
    rule = '[[supervision.rules]]\ntool = "Gmial.*"\naction = "deny"'
    write("claw.toml", f'allow = ["Gmail.*"]\ndeny = ["Gmail.Nothing*"]\n{rule}')

    printed = claw("doctor", "--json")

    faults = {check["name"]: check["detail"] for check in printed.json if check["status"] != "ok"}
    assert printed.code == 1
    assert "chmod 600" in faults["File modes"]
    assert "app/.env" in faults["Keys in the project"]
    assert "Gmail.Nothing*" in faults["Tools"]
    assert "gmial" in faults["Rules"].lower()
    assert KEY not in printed.out


def test_doctor_goes_on_past_a_broken_file_or_store(claw, configured, write, monkeypatch):
    monkeypatch.setenv("CLAW_STORE", str(write("damaged.db", "not a database " * 50)))
    assert "Store" in claw("doctor").err
    write("claw.toml", "[")
    assert [check["status"] for check in claw("doctor", "--json").json][:2] == ["error", "ok"]


@pytest.mark.parametrize("name", [".env", "mcp-token"])
def test_doctors_fix_for_an_open_file_can_be_pasted(claw, write, tmp_path, monkeypatch, name):
    monkeypatch.setenv("CLAW_HOME", str(home := tmp_path / "Application Support"))
    write(home / name, "").chmod(0o644)

    [detail] = [check["detail"] for check in claw("doctor", "--json").json if check["name"] == "File modes"]

    assert shlex.split(detail.partition("Run: ")[2]) == ["chmod", "600", str(home / name)]


def test_doctor_warns_of_a_store_in_memory(claw, monkeypatch):
    monkeypatch.setenv("CLAW_STORE", ":memory:")

    assert [c["status"] for c in claw("doctor", "--json").json if c["name"] == "Store"] == ["warning"]


def test_doctor_finds_a_limit_on_an_argument_that_no_tool_takes(claw, configured):
    claw("limits", "add", "Gmail.List*", "--total", "n_emails=50", "--total", "amuont=5", "--per", "day")

    [fault] = [check for check in claw("doctor", "--json").json if check["status"] != "ok"]

    assert fault["name"] == "Limits" and "'amuont'" in fault["detail"]
