import pytest
from hypothesis import given
from hypothesis import strategies as st

from claw_core import ClawError
from claw_core.web.arguments import argument_rows, edited_arguments
from claw_core.web.display import has_hidden

VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=6,
)


@given(VALUES)
def test_a_field_shows_every_character_and_gives_its_value_back(value):
    (row,) = argument_rows({"value": value})

    assert not has_hidden(row.editor_text)
    assert edited_arguments({"value": value}, {row.field: row.editor_text}) is None
    if row.is_edited_as_json:
        assert edited_arguments({"value": value}, {row.field: f" {row.editor_text}"}) == {"value": value}


def test_fields_are_changed_emptied_and_added():
    arguments = {"to": "a", "amount": 5, "bcc": ["eve"], "kept": "as it is"}
    form = {"argument-0": "7", "argument-1": "7", "argument-2": " ", "further-arguments": '{"cc": []}'}

    assert edited_arguments(arguments, form) == {"to": "7", "amount": 7, "kept": "as it is", "cc": []}


@pytest.mark.parametrize(
    ("form", "complaint"),
    [({"argument-0": "five"}, "amount is not valid JSON"), ({"further-arguments": "[]"}, "a JSON object")],
)
def test_a_bad_field_is_named(form, complaint):
    with pytest.raises(ClawError, match=complaint):
        edited_arguments({"amount": 5}, form)


def test_a_value_that_is_cut_cannot_be_edited():
    (row,) = argument_rows({"body": "x" * 30}, longest=10)

    assert (row.text, row.characters_left_out, row.editor_text) == ("x" * 10, 20, None)
