import pytest

from claw_core.language.tools import opening, shell_arguments


def test_an_opening_has_no_signature_label_or_wrapping():
    description = "tidy(days: int)\nDeprecated: Deletes\r\n  old files\n\nUse with care."

    assert opening(description) == "deletes old files\nuse with care."


@pytest.mark.parametrize(
    ("name", "description", "expected"),
    [
        ("terminal", "", {"command", "input"}),
        ("run_it", "Runs a shell command.", {"command", "input"}),
        ("start_job", "", {"command"}),
        ("python_shell", "", {"command"}),
        ("lint_shell", "", set()),
    ],
)
def test_the_arguments_that_a_shell_may_get(name, description, expected):
    assert shell_arguments(name, description) & {"command", "input", "body"} == expected
