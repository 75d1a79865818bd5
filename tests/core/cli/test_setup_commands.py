import io
import json
import shlex
import stat
import sys

import pytest

from claw_core.config.settings import Settings

KEY = "arc_proj1a2b3c4d5e6f7g8h9i0jklmnopqrstuv"


def test_setup_saves_a_private_file_and_no_command_prints_the_key(claw, home, sandbox, monkeypatch):
    monkeypatch.setenv("ARCADE_BASE_URL", sandbox.url)
    monkeypatch.setattr(sys, "stdin", io.StringIO(f" {KEY} \nkim\n"))

    printed = [claw("credentials", "setup")]
    for command in ("credentials show", "config", "health", "doctor", "tools list"):
        printed += [claw(*command.split()), claw(*command.split(), "--json")]
    printed.append(claw("credentials", "setup", KEY))

    assert (Settings().get("arcade.api_key"), Settings().user_of("arcade").value) == (KEY, "kim")
    assert [stat.S_IMODE(path.stat().st_mode) for path in (home, home / "credentials.json")] == [0o700, 0o600]
    assert KEY[4:] not in repr(printed)


@pytest.mark.parametrize(
    "text",
    [
        f'{{"apiKey": "{KEY}", "userId": "kim"}}',
        f'\ufeff{{\r\n "API_KEY": " {KEY} ",\r\n "user_id": "kim "\r\n}}\r\n',
        f'{{"Arcade": {{"apiKey": "{KEY}", "userId": "kim"}}}}',
    ],
)
def test_setup_from_a_file(claw, write, text):
    assert claw("credentials", "setup", "--from", write("key.json", text)).code == 0
    assert (Settings().get("arcade.api_key"), Settings().user_of("arcade").value) == (KEY, "kim")


@pytest.mark.parametrize(
    "text", [KEY, "[]", '{"userId": "kim"}', f'{{"apiKey": "{KEY}",}}', f'{{"{KEY}": ""}}']
)
def test_a_bad_file_is_one_line_and_loses_nothing(claw, write, text):
    claw("credentials", "setup", "--from", write("good.json", '{"apiKey": "the-first-key"}'))

    printed = claw("credentials", "setup", "--from", write("bad.json", text))

    assert (printed.code, printed.err.count("\n")) == (1, 1)
    assert "bad.json" in printed.err
    assert KEY not in printed.err
    assert Settings().get("arcade.api_key") == "the-first-key"


def test_clear_takes_one_vendor_or_both(claw, write, home):
    both = {"arcade": {"apiKey": "first-of-two"}, "composio": {"apiKey": "second-of-two"}}
    claw("credentials", "setup", "--from", write("key.json", json.dumps(both)))

    claw("credentials", "clear", "--vendor", "arcade")
    assert Settings().vendors() == ["composio"]
    claw("credentials", "clear")
    assert not (home / "credentials.json").exists()


def test_profiles(claw, write, home):
    write(home / "claw.toml", '# Mine.\nuser_id = "kim"\n')

    assert claw("profile", "create", "Work", "--user", 'lee "at" work', "--mode", "log").code == 0
    assert claw("profile", "create", "work").code == 1
    assert claw("profile", "create", "bad", "--mode", "strict").code == 1
    assert claw("profile", "use", "wrok").code == 1
    claw("profile", "use", "work")

    assert claw("profile", "list", "--json").json == [
        {"name": "default", "active": False},
        {"name": "work", "active": True},
    ]
    assert claw("config", "--json").json["user_id"] == {
        "value": 'lee "at" work',
        "source": f"{home / 'claw.toml'}, profile work",
    }
    assert claw("profile", "show", "default", "--json").json["user_id"]["value"] == "kim"
    assert (home / "claw.toml").read_text().startswith("# Mine.")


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


def test_a_new_profile_keeps_a_linked_file_linked(claw, home, tmp_path):
    (kept := tmp_path / "dotfile.toml").write_text("# Mine\n")
    home.mkdir(exist_ok=True)
    (home / "claw.toml").symlink_to(kept)

    claw("profile", "create", "work")

    assert (home / "claw.toml").is_symlink()
    assert "[profiles.work]" in kept.read_text()


def test_clear_does_not_claim_what_it_did_not_do(claw):
    assert "has none saved" in claw("credentials", "clear").out


@pytest.mark.parametrize("name", [".env", "mcp-token"])
def test_doctors_fix_for_an_open_file_can_be_pasted(claw, write, tmp_path, monkeypatch, name):
    monkeypatch.setenv("CLAW_HOME", str(home := tmp_path / "Application Support"))
    write(home / name, "").chmod(0o644)

    [detail] = [check["detail"] for check in claw("doctor", "--json").json if check["name"] == "File modes"]

    assert shlex.split(detail.partition("Run: ")[2]) == ["chmod", "600", str(home / name)]


def test_doctor_warns_of_a_store_in_memory(claw, monkeypatch):
    monkeypatch.setenv("CLAW_STORE", ":memory:")

    assert [c["status"] for c in claw("doctor", "--json").json if c["name"] == "Store"] == ["warning"]


def test_a_profile_that_cannot_be_written_is_one_line(claw):
    printed = claw("profile", "create", "work", "--user", "caf\udce9")  # As typed at a Latin-1 terminal.

    assert (printed.code, printed.err.count("\n")) == (1, 1)
