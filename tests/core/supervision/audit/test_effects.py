import pytest

from claw_core.supervision.audit import reads_as_error


@pytest.mark.parametrize(
    "result",
    [
        "Error: no such user",
        "ValueError: bad date",
        "Failed to send the mail",
        {"error": "quota"},
        {"error": {"code": 4}, "data": None},
        {"success": False, "id": 3},
        '{"ok": false}',
        {"status": "error", "message": "no"},
    ],
)
def test_a_returned_failure_reads_as_an_error(result):
    assert reads_as_error(result)


@pytest.mark.parametrize(
    "result",
    [
        "Hi Ann, the build says Error: disk full",
        "Error handling in Rust, part 2",
        {"error": None, "id": 1},
        {"subject": "Error: disk full"},
        {"build": 7, "status": "failed"},
        [{"error": "a line of a log"}],
        "{not json",
        None,
    ],
)
def test_data_about_a_failure_does_not(result):
    assert not reads_as_error(result)
