from html import unescape

from hypothesis import given
from hypothesis import strategies as st

from claw_core.text import visible
from claw_core.web.display import marked
from support.console import ADMIN

HOSTILE = "</textarea></pre>\"'><img src=x onerror=alert(1)>{{7*7}}\u202e\x1b\x00\u2066\U000e0041"


@given(st.text(st.sampled_from("<>&\"'\\u\n\r\u202e\ud800") | st.characters()))
def test_marked_text_is_the_visible_text_and_no_markup(text):
    html = str(marked(text)).replace("<mark>", "").replace("</mark>", "")

    assert not set(html) & set("<>\"'")
    assert unescape(html) == visible(text, keep_lines=True)


def test_hostile_text_stays_text_on_every_page(start_console):
    console = start_console(trace_content=True)
    console.sandbox.grant(HOSTILE, "gmail")
    console.sandbox.mailbox(HOSTILE).deliver(sender=HOSTILE, subject=HOSTILE, body=HOSTILE)
    console.converse(HOSTILE, HOSTILE, HOSTILE)
    waiting = console.trash(1, 5, user=HOSTILE, name=HOSTILE)
    edited, rejected, remembered, own = (
        console.own_call(
            {HOSTILE: [HOSTILE, number], "to": HOSTILE}, HOSTILE, HOSTILE, f"delete_record {HOSTILE}"
        )
        for number in range(4)
    )
    console.supervisor.approve(edited, arguments={HOSTILE: HOSTILE}, by=HOSTILE)
    console.supervisor.reject(rejected, HOSTILE, by=HOSTILE)
    console.supervisor.approve(remembered, by=HOSTILE, remember="always")
    paths = ["/", "/activity", "/permissions", f"/activity/{console.supervisor.approval(own).session_key}"]
    paths += [f"/approvals/{held}" for held in (waiting[0], edited, rejected, own)]
    admin = console.client(ADMIN)

    for path in paths:
        html = admin.get(path, params={"user": HOSTILE}).raise_for_status().text
        assert "&lt;img src=x" in html, path
        assert "\\u202e" in html
        assert "<img src=x" not in html
        assert visible(html, keep_lines=True) == html
