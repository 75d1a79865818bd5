"""Follows the tutorial and the testing guide as a reader does: it saves their files, and types their commands.

Their `sh` blocks, which install packages and start servers, are left out. The test has its own sandbox.
"""

import os
import re
import shlex
import subprocess
from pathlib import Path

import httpx
import pytest

DOCS = Path(__file__).parent.parent / "docs"
FILE_OR_SESSION = re.compile(
    r"Save\sthis\sas\s`(?P<name>\S+)`:\n\n```\w+\n(?P<text>.*?)```|```console\n(?P<session>.*?)```", re.DOTALL
)
# A line that is indented continues the command before it, unless the output has begun.
COMMAND = re.compile(r"^\$ (?P<command>.*(?:\n {4}.*)*)\n(?P<output>(?:(?!\$ ).*\n)*)", re.MULTILINE)
# A forked Python does not put the script's folder on the path.
RUN_SCRIPT = "import runpy, sys; sys.path.insert(0, ''); runpy.run_path(sys.argv[1], run_name='__main__')"
MODULES = ("langchain.agents", "claw_langchain.testing", "claw_core.toolbox.toolbox", "pytest", "vcr")


class Terminal:
    def __init__(self, sandbox, claw, python, monkeypatch):
        self.sandbox, self.claw, self.python, self.monkeypatch = sandbox, claw, python, monkeypatch

    def follow(self, page):
        text = (DOCS / page).read_text(encoding="utf-8")
        text = text.replace("http://127.0.0.1:8765", self.sandbox.url)
        text = text.replace("arc_sandbox_key", self.sandbox.api_key)
        for step in FILE_OR_SESSION.finditer(text):
            if step["name"]:
                Path(step["name"]).write_text(step["text"], encoding="utf-8")
                continue
            for command, expected in COMMAND.findall(step["session"]):
                printed = self.run(
                    *shlex.split(command.replace("\\\n", "").replace("$PWD", Path.cwd().as_posix()))
                )
                assert shows(printed, expected), f"$ {command}\n{printed}"

    def run(self, program, *arguments):
        match program:
            case "export":
                for assignment in arguments:
                    self.monkeypatch.setenv(*assignment.split("=", 1))
            case "unset":
                for name in arguments:
                    self.monkeypatch.delenv(name)
            case "claw":
                return self.run_claw(arguments)
            case "curl":
                url, _, header, _, body = arguments
                return httpx.post(url, headers=[header.split(": ")], content=body).raise_for_status().text
            case "python":
                return self.run_python("-c", RUN_SCRIPT, *arguments)
            case "pytest":
                return self.run_python("-m", "pytest", "-p", "claw", "--basetemp=temp", *arguments)
            case _:
                pytest.fail(f"The test cannot run {program}.")
        return ""

    def run_claw(self, arguments):
        is_login = arguments[0] == "auth"
        printed = self.claw(*arguments, *(["--timeout", "0"] if is_login else []))
        if is_login:
            self.sandbox.consent(re.search(r"http\S+", printed.out)[0])
        else:
            assert printed.code == 0, printed.err
        return printed.out

    def run_python(self, *arguments):
        environment = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
        done = subprocess.run(
            [*self.python, *arguments], input="y\n", env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout.replace("[y/N] ", "[y/N] y\n")  # A terminal echoes the answer.


def shows(printed, expected):
    """Whether the expected text was printed, with any spacing, and with any text in place of `...`."""
    parts = [r"\s*".join(map(re.escape, part.split())) for part in expected.split("...")]
    return re.search(".*".join(parts), printed, re.DOTALL) is not None


@pytest.fixture
def terminal(sandbox, claw, preloaded_python, monkeypatch):
    return Terminal(sandbox, claw, preloaded_python(*MODULES), monkeypatch)


def test_the_tutorial(terminal, sandbox):
    terminal.follow("tutorial.md")

    mailbox = sandbox.mailbox("you@example.com")
    assert [mail.to for mail in mailbox.sent] == [["billing@example.org"]]
    assert [mail.id for mail in mailbox.trash] == ["msg-1"]


def test_the_testing_guide(terminal, configured):
    configured.grant("you@example.com", "gmail")

    terminal.follow("guides/testing.md")

    assert list(Path("cassettes").glob("*/*.claw.yaml"))
    assert len(configured.executions) == 1  # The replay did not reach it.
