import io

import pytest

from claw_core import Supervisor, ToolCall
from claw_core.adapter import Run, Turn


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.fixture
def supervisor():
    supervisor = Supervisor()
    for user in ("kim", "lee"):
        Turn(Run(user, "s", supervisor=supervisor)).authorize(ToolCall(name="delete_file", id="1"))
    return supervisor


def users_of(supervisor):
    return {entry.user_id for entry in (*supervisor.sessions(), *supervisor.pending())}


@pytest.mark.parametrize(
    ("stdin", "options", "left"),
    [
        (Terminal("y\n"), [], {"lee"}),
        (Terminal("\n"), [], {"kim", "lee"}),
        (io.StringIO("y\n"), [], {"kim", "lee"}),
        (io.StringIO(), ["--yes"], {"lee"}),
    ],
)
def test_it_erases_only_after_a_yes(claw, supervisor, monkeypatch, stdin, options, left):
    monkeypatch.setattr("sys.stdin", stdin)

    printed = claw("forget", "kim", *options)

    assert users_of(supervisor) == left
    assert (printed.code == 0) == ("Erased kim" in printed.out) == ("kim" not in left)
    assert claw("trace", "verify").code == 0


def test_a_mistyped_user_does_not_pass_for_erased(claw, supervisor):
    assert "had no session, approval or grant of 'Kim'" in claw("forget", "Kim", "--yes").out
    assert "user_id" in claw("forget", " ", "--yes").err
    assert users_of(supervisor) == {"kim", "lee"}
