import pytest

from claw_relay.voting.document import Edit
from claw_relay.voting.limits import DOCUMENT_BYTES
from claw_relay.wire import InvalidMessage

TEXT = "# Known\n- aaa\n- Tea at 4"


@pytest.mark.parametrize(
    ("operation", "content", "old", "expected"),
    [
        ("append", "- New", "", f"{TEXT}\n- New\n"),
        ("update", "at 5", "at 4", "# Known\n- aaa\n- Tea at 5"),
        ("delete", "- aaa\n", "", "# Known\n- Tea at 4"),
        ("replace", "", "", ""),
    ],
)
def test_each_operation(operation, content, old, expected):
    assert Edit(operation, content, 1, old).apply(TEXT) == expected


@pytest.mark.parametrize(
    ("operation", "content", "old", "why"),
    [
        ("append", "", "", "would not change"),
        ("replace", TEXT, "", "would not change"),
        ("replace", "at 5", "at 4", "only with"),
        ("update", "x", "", "not in"),
        ("update", "x", "Coffee", "not in"),
        ("update", "x", "aa", "more than once"),
        ("delete", "- ", "", "more than once"),
        ("replace", "é" * (DOCUMENT_BYTES // 2 + 1), "", "65536 bytes"),
    ],
    ids=lambda value: value[:12],
)
def test_an_edit_that_does_not_fit_says_why(operation, content, old, why):
    with pytest.raises(InvalidMessage, match=why):
        Edit(operation, content, 1, old).apply(TEXT)
