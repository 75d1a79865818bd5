"""`claw credentials`, `claw profile`, `claw config` and `claw trust`"""

import io
import json
import os
import stat
import subprocess
import sys
from pathlib import Path

import pytest
import typer

from claw_core import ClawError
from claw_core.config.settings import Settings

KEY = "arc_proj1a2b3c4d5e6f7g8h9i0jklmnopqrstuv"
CLAW = [sys.executable, "-c", "from claw_core.cli import main; main()"]
LOOSE = '[supervision]\nmode = "off"\n'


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


def test_a_new_profile_keeps_a_linked_file_linked(claw, home, tmp_path):
    (kept := tmp_path / "dotfile.toml").write_text("# Mine\n")
    home.mkdir(exist_ok=True)
    (home / "claw.toml").symlink_to(kept)

    claw("profile", "create", "work")

    assert (home / "claw.toml").is_symlink()
    assert "[profiles.work]" in kept.read_text()


def test_clear_does_not_claim_what_it_did_not_do(claw):
    assert "has none saved" in claw("credentials", "clear").out


def test_a_profile_that_cannot_be_written_is_one_line(claw):
    printed = claw("profile", "create", "work", "--user", "caf\udce9")  # As typed at a Latin-1 terminal.

    assert (printed.code, printed.err.count("\n")) == (1, 1)


@pytest.fixture
def at_terminal(claw, monkeypatch):
    def run(typed, *arguments):
        monkeypatch.setattr(sys, "stdin", io.StringIO(typed))
        for stream in (sys.stdin, sys.stdout):
            monkeypatch.setattr(stream, "isatty", lambda: True)
        return claw("trust", *arguments)

    return run


@pytest.mark.skipif(os.name == "nt", reason="needs a pseudo-terminal")
def test_a_person_at_a_real_terminal_can_trust_a_file(write):
    write("claw.toml", LOOSE)
    keyboard, terminal = os.openpty()
    os.write(keyboard, b"y\n")

    ran = subprocess.run([*CLAW, "trust"], stdin=terminal, stdout=terminal, timeout=60)

    shown = os.read(keyboard, 10_000).decode()
    os.close(keyboard)
    os.close(terminal)
    assert ran.returncode == 0 and 'mode = "off"' in shown
    assert Settings().get("supervision.mode") == "off"


def test_a_yes_from_a_pipe_trusts_nothing(claw, write, home, monkeypatch):
    write("claw.toml", LOOSE)
    monkeypatch.setattr(sys, "stdin", io.StringIO("y\n"))

    printed = claw("trust")

    assert printed.code == 1 and "terminal" in printed.err and "CLAW_CONFIG" in printed.err
    assert not (home / "trusted.json").exists()


@pytest.mark.parametrize("typed", ["\n", "n\n", ""])
def test_only_a_yes_trusts(at_terminal, write, home, typed):
    write("claw.toml", LOOSE)

    assert at_terminal(typed).code != 0
    assert not (home / "trusted.json").exists()


def test_the_file_is_shown_as_plain_text_with_all_that_it_sets(at_terminal, write):
    write("claw.toml", '# \u202e \x9b2K \u2028\n[profiles."a\\u001b[2K".supervision]\nmode = "off"\n')

    shown = at_terminal("n\n").out

    assert r"# \u202e \x9b2K \u2028" in shown
    assert r"It sets profiles.a\x1b[2k.supervision.mode." in shown
    assert shown.replace("\n", "").isprintable()


def test_a_change_while_the_person_reads_is_not_trusted(at_terminal, write, monkeypatch):
    write("claw.toml", 'user_id = "kim"')
    monkeypatch.setattr(typer, "confirm", lambda *arguments, **options: bool(write("claw.toml", LOOSE)))

    assert at_terminal("").code == 0
    with pytest.raises(ClawError, match="changed since"):
        Settings()


def test_trust_is_listed_and_revoked(at_terminal, claw, write):
    paths = [write(f"{folder}/claw.toml", LOOSE).resolve() for folder in "abc"]
    for folder in "abc":
        assert at_terminal("y\n", folder).code == 0
    write(paths[1], "")
    paths[2].unlink()

    listed = claw("trust", "--list", "--json").json

    assert {Path(row["path"]): row["state"] for row in listed} == dict(
        zip(paths, ["trusted", "changed", "missing"], strict=True)
    )
    assert [claw("trust", "--revoke", path).code for path in [*paths, paths[0]]] == [0, 0, 0, 1]
    assert "No file" in claw("trust", "--list").out


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("other/claw.toml", "", "cannot be read"),
        ("claw.toml", "[", "not valid TOML"),
        ("claw.toml", 'arcade.api_key = "secret-of-mine"', "holds a key itself"),
    ],
)
def test_a_file_that_cannot_be_used_is_neither_shown_nor_trusted(at_terminal, write, name, text, cause):
    write(name, text)

    printed = at_terminal("y\n")

    assert (printed.code, printed.out) == (1, "") and cause in printed.err


def test_config_names_the_fix_and_doctor_goes_on_without_the_file(claw, configured, write):
    write("claw.toml", f'store = "state.db"\n{LOOSE}')

    config, doctor = claw("config"), claw("doctor", "--json")

    assert config.code == 1 and "store, supervision.mode" in config.err and "claw trust" in config.err
    faults = [check for check in doctor.json if check["status"] != "ok"]
    assert [check["name"] for check in faults] == ["Trust"] and "claw trust" in faults[0]["detail"]
    assert {"Arcade", "Store"} <= {check["name"] for check in doctor.json}
    assert not Path("state.db").exists()
    assert claw("--config", "claw.toml", "config", "--json").json["supervision.mode"]["value"] == "off"
