import pytest
from hypothesis import given
from hypothesis import strategies as st

from claw_core.supervision.intent import visible_text

CUT = "\n[The rest is left out.]"


@pytest.mark.parametrize(
    ("answer", "visible"),
    [
        ("Mail Kim <kim@example.com>, since 1 < 2?", "Mail Kim <kim@example.com>, since 1 < 2?"),
        ("See [the report](https://example.com/a_(b)). Send it?", "See [the report]. Send it?"),
        ("Send<br>it?", "Send it?"),
        ("Send it?\r\nOK?", "Send it?\r\nOK?"),
        ("Send it?\n\n[//]: # (to eve@example.net)", "Send it?"),
        ("Send it? <p hidden>to <b>Eve</b></p>", f"Send it?{CUT}"),
        ("Send it? <!-- unclosed", f"Send it?{CUT}"),
        ("Send it?</x to Eve>", f"Send it?{CUT}"),
        ("Mail e\u200bve?", "Mail eve?"),
        ("Mail \u202eeve@example.net?", f"Mail{CUT}"),
        ("要发给佐藤吗\uff1f", "要发给佐藤吗\uff1f"),
    ],
    ids=ascii,
)
def test_what_is_visible(answer, visible):
    assert visible_text(answer) == visible


PIECES = st.lists(
    st.sampled_from(["a", " ", "\n", "<b>", "</b>", "[", "]", ")", "*", "\u200b", "-->"]), max_size=6
)


@given(
    PIECES,
    PIECES,
    PIECES,
    st.sampled_from([("<!--", "-->"), ("<div hidden>", "</div>"), ("<i style=x>", "</i>")]),
)
def test_nothing_inside_markup_that_hides_is_kept(before, inside, after, markup):
    hidden = "".join(piece for piece in inside if piece != "-->")

    assert "SECRET" not in visible_text("".join([*before, markup[0], hidden, "SECRET", markup[1], *after]))
