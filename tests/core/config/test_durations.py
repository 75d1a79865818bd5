"""Lengths of time, as people type them."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from claw_core.config.durations import seconds_in


@pytest.mark.parametrize(
    ("typed", "seconds"),
    [
        (90, 90),
        (0.5, 0.5),
        (" 90 ", 90),
        ("30m", 1800),
        ("1h30m", 5400),
        ("1 hour 30 minutes", 5400),
        ("1.5H", 5400),
        ("1d", 86_400),
        (" Day", 86_400),
        ("daily", 86_400),
        ("2\N{NO-BREAK SPACE}weeks", 14 * 86_400),
        ("month", 30 * 86_400),
    ],
)
def test_a_duration_is_read(typed, seconds):
    assert seconds_in(typed) == seconds


@pytest.mark.parametrize(
    "typed",
    [0, -1, True, None, [1], float("inf"), float("nan"), "", "0d", "-1d", "1,5h", "1h30", "soon", "1ms"],
)
def test_anything_else_is_refused(typed):
    with pytest.raises(ValueError, match="a number of seconds above 0"):
        seconds_in(typed)


def test_a_capital_m_is_not_taken_for_minutes():
    with pytest.raises(ValueError, match='"min" or "month"'):
        seconds_in("1M")


@given(st.text("0123456789.-e mhdM"))
def test_any_text_gives_a_time_or_a_refusal(text):
    try:
        assert seconds_in(text) > 0
    except ValueError as error:
        assert "seconds above 0" in str(error) or "month" in str(error)
