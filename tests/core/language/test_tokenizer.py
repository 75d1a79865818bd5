import pytest
from hypothesis import given
from hypothesis import strategies as st

from claw_core.language.tokenizer import locate_tokens, lower_words, split_sentences, tokenize, unquote


@pytest.mark.parametrize(
    "marked",
    [
        "Send it.| Is it sent?| Good;| now stop\n|Thanks",
        "Thanks.|Send it to Dr. Lee, e.g. by mail.",
        "Call Gmail.SendEmail for John.Smith@example.com about a.txt and 3.5 kg.",
        "It took 5 ms.| (It failed.)| Open example.com/?q=1 now!",
    ],
)
def test_where_sentences_end(marked):
    assert list(split_sentences(marked.replace("|", ""))) == marked.split("|")


@pytest.mark.parametrize("marks", ['""', "''", "``", "\u201c\u201d", "\u2018\u2019"])
def test_a_quotation_can_be_kept_whole(marks):
    text = f"Say {marks[0]}Hi. It's me{marks[1]} to Kim. Stop."

    assert len(list(split_sentences(text))) == 3
    assert len(list(split_sentences(text, keep_quotations=True))) == 2
    assert [token[0][1:-1] for token in locate_tokens(text) if token["quotation"]] == ["Hi. It's me"]
    assert unquote(text) == "Say \nHi. It's me\n to Kim. Stop."


@given(st.text("aA .!?;\n\"'`)") | st.text(), st.booleans())
def test_splitting_loses_nothing(text, keep_quotations):
    assert "".join(split_sentences(text, keep_quotations=keep_quotations)) == text


def test_a_token_keeps_a_name_whole_and_a_word_does_not():
    text = "Don't post a_b.txt in #dev-ops, at 9:30."

    assert " ".join(tokenize(text)) == "Don't post a_b.txt in #dev-ops , at 9:30 ."
    assert " ".join(lower_words(text)) == "don t post a b txt in dev ops at 9 30"
