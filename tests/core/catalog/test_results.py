import json
from itertools import accumulate

from hypothesis import given
from hypothesis import strategies as st

from claw_core.binary import without_binary
from claw_core.catalog.results import fit

TEXTS = st.builds(lambda text, times: text * times, st.text(max_size=5), st.integers(0, 2000))
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | TEXTS,
    lambda values: (
        st.builds(lambda items, times: items * times, st.lists(values, max_size=3), st.integers(1, 20))
        | st.dictionaries(st.text(max_size=30), values, max_size=8)
    ),
    max_leaves=12,
)


def is_under_a_megabyte(value):
    """Repeated lists multiply, and a value of gigabytes would take minutes."""
    sizes = accumulate(map(len, json.JSONEncoder().iterencode(value)))
    return all(size < 1_000_000 for size in sizes)


@given(VALUES.filter(is_under_a_megabyte), st.integers(500, 5000))
def test_any_result_fits_as_json_with_its_cursor(value, budget):
    whole = {"data": value, "meta": {"next_page_token": "abc"}}

    text = fit(whole, budget)

    kept = json.loads(text)
    assert len(text) <= budget
    assert kept["meta"]["next_page_token"] == "abc"
    assert kept == without_binary(whole) or kept["_truncated"]["cut"]


def test_a_small_result_is_untouched():
    assert (fit("plain é", 500), fit({"a": ["é", None]}, 500)) == ("plain é", '{"a":["é",null]}')


def test_a_list_keeps_whole_leading_items_and_says_how_many():
    rows = [{"id": number, "text": "x" * 100} for number in range(1000)]

    text = fit({"rows": rows, "nextPageToken": "t" * 600}, 20_000)

    kept = json.loads(text)
    assert len(text) > 18_000
    assert kept["rows"] == rows[: len(kept["rows"])]
    assert kept["_truncated"]["cut"] == [f"$.rows: kept {len(kept['rows'])} of 1000 items"]
    assert kept["nextPageToken"] == "t" * 600


def test_a_cursor_at_the_end_of_a_list_is_kept_and_next_steps_are_no_cursor():
    assert json.loads(fit([{"t": "x" * 200}] * 99 + [{"next_cursor": "C"}], 2000))["result"][-1] == {
        "next_cursor": "C"
    }
    assert (
        json.loads(fit({**{f"next_step_{n}": "x" * 3000 for n in range(10)}, "cursor": "C"}, 2000))["cursor"]
        == "C"
    )


def test_one_long_mail_does_not_hide_the_next():
    kept = json.loads(fit([{"id": 1, "body": "x" * 50_000}, {"id": 2, "body": "short"}], 2_000))["result"]

    assert [mail["id"] for mail in kept] == [1, 2]
    assert kept[1]["body"] == "short"


def test_long_text_and_json_text_become_json():
    assert json.loads(fit("é\n" * 5_000, 500))["result"].startswith("é\né")
    assert json.loads(fit(json.dumps({"text": "x" * 5_000, "cursor": "c"}), 500))["cursor"] == "c"


def test_half_an_emoji_does_not_reach_the_model():
    assert fit({"text": "cut \ud83d"}, 500).encode() == b'{"text":"cut ?"}'
