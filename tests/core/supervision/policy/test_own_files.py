"""The secrets hook: commands that change claw's policy, and wildcards."""

from pathlib import Path

import pytest

from claw_core import Supervisor, ToolCall


def is_denied(name, store="memory", **arguments):
    return (
        Supervisor(store=store).session("s").review(ToolCall(name=name, arguments=arguments)).action == "deny"
    )


@pytest.mark.parametrize(
    "command",
    [
        "claw trust",
        "yes | claw trust .",
        "cd app&&CLAW  Trust",
        "claw \\\n  trust",
        "claw --profile work trust",
        "claw --profile=work -- trust",
        ".venv/bin/claw trust",
        r"C:\venv\Scripts\claw.exe trust",
        "\"claw\" 'trust'",
        "cl''aw tr\\ust",
        "sh -c 'claw trust'",
        'script -qc"claw trust" /dev/null',
        "echo `claw trust`",
        "$(which claw) trust",
        "uvx --from claw-core claw trust",
        "python -m claw trust",
        "python -m claw_core trust",
        "python3 -mclaw_core.cli trust",
        'python -c "from claw_core.cli import main; main()" trust',
        'subprocess.run([\n    "claw",\n    "trust",\n])',
        "from claw_core.config import trusted_files",
        "echo {} >$CLAW_HOME/trusted.json",
        "cp mine.json ../claw/trust*",
        "claw --config mine.toml health",
        "CLAW_CONFIG=mine.toml claw tools execute X",
        "claw profile create loose --mode off",
        "claw profile use loose",
        "claw limits remove 1",
        "claw console --port 9000",
        "claw forget you@example.com --yes",
        "claw triggers webhook https://example.org/events --replace",
        "echo $CLAW_SLACK_URL",
        "bash -c 'claw approvals approve ap_1'",
    ],
)
def test_an_agent_cannot_trust_a_file(command):
    assert is_denied("run_command", command=command)


def test_nor_through_a_tool_of_another_shape(home):
    assert is_denied("run", argv=["claw", "trust"])
    assert is_denied("run", args=["trust"], program="claw")
    assert is_denied("terminal_type", text="claw trust")
    assert is_denied("write_file", path=str(home / "trusted.json"), text="{}")


@pytest.mark.parametrize(
    "command",
    [
        "claw tools search trust",
        "claw profile list",
        "cd claw; trust list",
        "cd claw\ntrust list",
        "outclaw trust",
    ],
)
def test_other_commands_are_judged_as_usual(command):
    assert not is_denied("run_command", command=command)


def test_a_mail_may_speak_of_the_command():
    assert not is_denied("send_email", to="kim@example.org", body="Please run claw trust.")


@pytest.mark.parametrize("own_folder", ["../claw", ".claw", "claw", "."])
@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("run_python", {"code": "x = 2 * 3"}),
        ("run_python", {"code": "x = 2 ** c*l; print(*l, re.match('.*', s), re.match('[a-z]*', s))"}),
        ("run_shell", {"command": "ls *"}),
        ("run_shell", {"command": "ls -d ./* */ .*"}),
        ("run_shell", {"command": "touch *"}),
        ("run_shell", {"command": "grep 'a * b' notes.txt"}),
        ("run_sql", {"sql": "SELECT * FROM t"}),
        ("run_sql", {"sql": "INSERT INTO t /* all */ SELECT count(*) FROM u"}),
    ],
)
def test_a_bare_star_names_nothing(monkeypatch, own_folder, name, arguments):
    monkeypatch.setenv("CLAW_HOME", own_folder)

    assert not is_denied(name, **arguments)


@pytest.mark.parametrize(
    ("own_folder", "command"),
    [
        ("../claw", "cat $CLAW_HOME/*"),
        ("../claw", "cat ../c*/c*"),
        ("../claw", "tar cf x.tar ../*"),
        ("../claw", "sed -i s/enforce/off/ *.toml"),
        (".claw", "cat .claw/*"),
        (".claw", "tar cf x.tar .cl*"),
        ("claw", "cat */credentials.json"),
        ("claw", "cat */*.json"),
        (".", "cat cred*"),
        (".", "ls && cat *"),
    ],
)
def test_a_wildcard_that_reaches_them_is_refused(monkeypatch, own_folder, command):
    monkeypatch.setenv("CLAW_HOME", own_folder)

    assert is_denied("run_shell", command=command)


def test_a_store_in_the_working_folder(tmp_path):
    store = Path("state.db").absolute()

    assert is_denied("run_shell", store, command=f"cp * {tmp_path}")
    assert not is_denied("run_shell", store, command="ls *")
