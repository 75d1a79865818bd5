"""Lengths of time, as people type them in a file or after an option."""

import math
import re

_DAY = 86_400
_UNITS = {
    1: "s sec secs second seconds",
    60: "m min mins minute minutes",
    3600: "h hr hrs hour hours hourly",
    _DAY: "d day days daily",
    7 * _DAY: "w week weeks weekly",
    30 * _DAY: "mo month months monthly",
    365 * _DAY: "y year years yearly",
}
_SECONDS_IN = {name: seconds for seconds, names in _UNITS.items() for name in names.split()}
_NUMBER = r"[0-9]+(?:\.[0-9]+)?"
_PART = re.compile(rf"({_NUMBER}) ?([A-Za-z]+) ?")
_LONGEST_TEXT = 100

#: Completes "... must be".
DURATION_FORM = 'a number of seconds above 0, or a time such as "30m", "12h", "1d" or "week"'


def seconds_in(duration: object) -> float:
    """Read 90, "90", "1h30m", "2 days" or "day". Raises a `ValueError` that says what it must be."""
    is_readable = type(duration) in (str, int, float) and len(str(duration)) <= _LONGEST_TEXT
    seconds = _read(" ".join(str(duration).split())) if is_readable else 0
    if not 0 < seconds < math.inf:
        raise ValueError(DURATION_FORM)
    return seconds


def _read(text: str) -> float:
    """Gives 0 for text that is no duration."""
    if re.fullmatch(_NUMBER, text):
        return float(text)
    if text.isalpha():
        text = f"1{text}"
    parts = _PART.findall(text)
    if _PART.sub("", text) or any(unit.lower() not in _SECONDS_IN for _, unit in parts):
        return 0
    if any(unit == "M" for _, unit in parts):
        raise ValueError('written with "min" or "month", because "M" could mean either')
    return sum(float(number) * _SECONDS_IN[unit.lower()] for number, unit in parts)
