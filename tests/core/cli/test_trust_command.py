import io
import os
import subprocess
import sys
from pathlib import Path

import pytest
import typer

from claw_core import ClawError
from claw_core.config.settings import Settings

CLAW = [sys.executable, "-c", "from claw_core.cli import main; main()"]
LOOSE = '[supervision]\nmode = "off"\n'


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
