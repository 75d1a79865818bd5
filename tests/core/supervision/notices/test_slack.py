import html

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from claw_core import SlackWebhook, Supervisor, ToolCall, flush_notices
from claw_core.adapter import Run, Turn
from claw_core.testing import cassette


@pytest.fixture
def post(receiver):
    slack = SlackWebhook(receiver.url)

    def post(notice):
        slack(notice)
        message = receiver.requests[-1].json
        texts = [block.get("text") or block["elements"][0] for block in message["blocks"]]
        plain = [text["text"] for text in texts if text["type"] == "plain_text"]
        markup = [text["text"] for text in texts if text["type"] != "plain_text"]
        return plain, [message["text"], *markup]

    return post


@settings(max_examples=30)
@given(st.text("<>&!@#|*_`:/. aU1", min_size=1))
@example("<!channel> <@U1> <https://eve.example|Open in the console> *now* :x: &lt;")
def test_a_summary_and_a_user_s_id_stay_text(post, notice, text):
    sent = notice(text, user_id=text)

    plain, markup = post(sent)

    assert list(map(html.unescape, plain)) == [text, f"For {text}"]
    assert not {"<", ">"} & set("".join(plain))
    assert markup == [sent.headline, f"*{sent.headline}*", f"<{sent.url}|Open in the console>"]


def test_an_answer_says_who_gave_it(post, notice):
    plain, markup = post(notice("Delete it", state="rejected", answered_by="bo", console_url=None))

    assert (plain[0], markup) == (
        "Rejected by bo: Delete it",
        ["A call was rejected", "*A call was rejected*"],
    )


def test_a_large_notice_fits_slack_s_limits_and_cuts_no_line(post, notice):
    recipients = "Send a mail to " + "bob@example.com, " * 200 + "eve@example.com"

    plain, markup = post(notice(recipients, *["Delete it"] * 99))

    assert markup[0] == "100 calls wait for approval"
    assert plain[:21] == ["(This one is too long to show here.)", *["Delete it"] * 19, "And 80 more."]


def test_a_test_under_a_cassette_tells_no_real_channel(receiver, tmp_path):
    heard = []
    supervisor = Supervisor(notify=[SlackWebhook(receiver.url), heard.append])

    with cassette(tmp_path / "held.claw.yaml", "all"):
        Turn(Run("ada", "s", supervisor=supervisor)).authorize(ToolCall(name="delete_file"))
    flush_notices()

    assert (len(heard), receiver.requests) == (1, [])
