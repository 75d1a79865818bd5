"""A rule on an argument holds for whatever pydantic turns into the value that it names."""

import json
import subprocess
import sys
from datetime import date, datetime, timedelta
from decimal import Decimal
from ipaddress import IPv4Address, IPv6Address
from pathlib import PurePosixPath
from uuid import UUID

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import HttpUrl, Json, TypeAdapter, v1

from claw_core import Rule, ToolCall

ID = "a8098c1a-f86e-11da-bd1a-00112444be1e"

WORDS = ["true", "false", "yes", "no", "on", "off", "t", "f", "y", "n"]
PADDING = st.sampled_from(["", "", " ", "\n", "\t", "\N{NO-BREAK SPACE}"])
NUMERALS = st.from_regex(r"[+-]?[0_]{0,2}-?[017\u0667][07_]{0,2}(\.[059]{0,2})?([eE]-?[01])?", fullmatch=True)
TEXTS = NUMERALS | st.sampled_from([case(word) for word in WORDS for case in (str, str.upper, str.title)])
SENT = st.one_of(
    st.booleans(),
    st.integers(-2, 12),
    st.integers(),
    st.integers(-2, 12).map(float),
    st.floats(-1e6, 1e6),
    st.tuples(PADDING, TEXTS, PADDING).map("".join),
)
ADAPTERS = {kind: TypeAdapter(kind) for kind in (bool, int, float, Decimal)}


def matches(action, wanted, sent):
    return Rule(action, "act", {"value": wanted}).matches(ToolCall(name="act", arguments={"value": sent}))


def received(kind, sent):
    """What a tool with a parameter of this type gets, under pydantic 2 and under pydantic 1."""
    for validate in (ADAPTERS[kind].validate_python, lambda value: v1.parse_obj_as(kind, value)):
        try:
            value = validate(sent)
        except ValueError:
            continue
        if kind is Decimal:
            value = int(value) if value == int(value) else float(value)
        yield value


@settings(max_examples=600)
@given(SENT, st.sampled_from(["deny", "ask"]))
def test_a_rule_holds_for_what_pydantic_makes_of_a_value(sent, action):
    for kind in ADAPTERS:
        for value in received(kind, sent):
            if kind is float and abs(value) > 2**53:
                continue  # Rounded. The rule tells such ids apart.
            for shape in (sent, [sent], {"inner": [sent]}, json.dumps([sent])):
                assert matches(action, value, shape), (kind, value, shape)


@settings(max_examples=300)
@given(SENT, st.sampled_from([True, False, 0, 1, 7, 10, 0.5]))
def test_an_allow_rule_fits_only_its_own_value(sent, wanted):
    is_same = str(sent).strip().lower() == str(wanted).lower()

    assert matches("allow", wanted, sent) == is_same
    assert matches("allow", wanted, [wanted, sent]) == is_same


@pytest.mark.parametrize(
    ("kind", "wanted", "sent"),
    [
        (int, "7", 7.0),
        (int, "12*", "0_123"),
        (int, 2**53 + 1, f"{2**53 + 1}.0"),
        (bool, "true", "on"),
        (UUID, ID, ID.replace("-", "").upper()),
        (UUID, "a8098c1a-*", f"urn:uuid:{ID}"),
        (date, "2026-01-01", 1767225600),
        (date, "2026-01-01", "2026-01-01T00:00:00+02:00"),
        (date, "2026-01-*", "1767225600000"),
        (datetime, "2026-01-01T10:00:00", "2026-01-01 10:00"),
        (PurePosixPath, "/etc/passwd", "/etc/./passwd"),
        (PurePosixPath, "secrets/*", "./secrets//key"),
        (HttpUrl, "https://example.net/*", "https://EXAMPLE.net:443"),
        (HttpUrl, "https://example.net/admin", "https:\\\\exam\tple.net\\a\\..\\admin"),
        (HttpUrl, "https://example.net/*", "https://%65xample\N{IDEOGRAPHIC FULL STOP}net/a"),
        (IPv4Address, "192.0.2.1", 3221225985),
        (IPv6Address, "2001:db8::1", "2001:0db8:0:0:0:0:0:1"),
        (Json[str], "main", '"m\\u0061in"'),
    ],
)
def test_a_deny_rule_holds_for_other_types_and_an_allow_rule_is_not_widened(kind, wanted, sent):
    value = TypeAdapter(kind).validate_python(sent)
    written = value.isoformat() if isinstance(value, date) else str(value)

    assert matches("allow", wanted, written)
    assert matches("deny", wanted, sent)
    assert not matches("allow", wanted, sent)


@pytest.mark.parametrize(
    ("wanted", "others"),
    [
        (True, [False, 0, "no", "false", "", None, []]),
        (False, [True, 1, "yes", None]),
        (7, [8, 70, "17", "7a", -7, 0.7, True, [1, 2], "[8]", float("nan"), float("inf"), "1e999"]),
        (2**53 + 1, [2**53, str(2**53 + 2)]),
        ("1*", [5, "yes", 21]),
        ("main", ["maintenance", "", 0]),
        (
            "https://example.net/*",
            ["https://example.net.example.org/", "https://[", "https://example.net:8/"],
        ),
    ],
)
def test_a_deny_rule_leaves_other_values(wanted, others):
    assert [sent for sent in others if matches("deny", wanted, sent)] == []


@pytest.mark.parametrize("wanted", ["PT1H", 3600])
@pytest.mark.parametrize("sent", ["PT60M", "01:00:00", 3600.0])
def test_a_deny_rule_holds_for_each_way_to_write_a_duration(wanted, sent):
    assert TypeAdapter(timedelta).validate_python(sent) == timedelta(hours=1)

    assert matches("deny", wanted, sent)
    assert not matches("deny", wanted, "PT61M")
    assert not matches("allow", wanted, sent)


def test_pydantic_loads_only_for_a_rule_on_an_argument():
    program = """
import sys
from claw_core import Rule, Supervisor, ToolCall

rules = [Rule("ask", "*"), Rule("deny", "pay", {"amount": 7})]
session = Supervisor(store="memory", rules=rules).session("s")
for name in ("count", "pay"):
    session.review(ToolCall(name=name, arguments={"amount": "07"}))
    print("pydantic" in sys.modules)
"""

    assert subprocess.check_output([sys.executable, "-c", program], text=True).split() == ["False", "True"]


@pytest.mark.parametrize("sent", [2, "force", [1]])
def test_what_an_unvalidated_tool_takes_for_true_counts_as_true(sent):
    assert matches("deny", True, sent)


def test_a_deeply_nested_value_is_read():
    sent = 7
    for _ in range(5_000):
        sent = [sent]

    assert matches("deny", 7, sent)
    assert not matches("deny", 7, "[" * 200_000)
