from hypothesis import given
from hypothesis import strategies as st

from claw_core.redaction import redact_value
from claw_core.supervision.replay.hidden import hidden_arguments


def nested(depth):
    return [nested(depth - 1)] if depth else "x"


NAMES = st.sampled_from(["to", "password", "api_key=0123456789abcdef"])
VALUES = st.recursive(
    st.sampled_from([1, None, "plain", "token=abcdef123456"])
    | st.sampled_from([999, 1_000, 1_001, 5_000]).map(lambda length: "x" * length)
    | st.sampled_from([199, 200, 201]).map(lambda length: [1] * length)
    | st.sampled_from([199, 201]).map(lambda length: dict.fromkeys(map(str, range(length)), 1))
    | st.integers(9, 14).map(nested),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(NAMES, inner, max_size=2),
    max_leaves=3,
)


@given(VALUES)
def test_whatever_the_trace_changes_is_known_to_be_hidden(value):
    recorded = redact_value({"value": value})

    if recorded != {"value": value}:
        assert hidden_arguments(recorded) == ["value"]
    elif ", ".join(["1"] * 200) not in str(value):  # A list of just that length looks like one that was cut.
        assert hidden_arguments(recorded) == []
