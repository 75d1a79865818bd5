"""Notices as messages in a Slack channel."""

import html
import json
from typing import Any

from claw_core.redaction import keep_secret
from claw_core.supervision.notices.endpoint import NoticeEndpoint
from claw_core.supervision.notices.notice import BaseNotice

# Slack refuses a message with over 50 blocks, or with over 3,000 characters in one.
_MOST_LINES = 20
_LONGEST_LINE = 3_000
# A line is never cut, since its end may name a recipient.
_TOO_LONG = "(This one is too long to show here.)"


class SlackWebhook:
    """Posts each notice to a Slack channel, through an incoming webhook.

    Args:
        url: The incoming webhook's URL. It is a secret, so claw shows only its host.

    Raises:
        ClawError: The URL is not valid.
    """

    def __init__(self, url: str) -> None:
        self._endpoint = NoticeEndpoint(url, "SlackWebhook")
        keep_secret(url.strip())

    def __repr__(self) -> str:
        return f"SlackWebhook(host={self._endpoint.host!r})"

    def __call__(self, notice: BaseNotice) -> None:
        """Send a notice, and wait until it is delivered or given up. A failure is logged."""
        self._endpoint.post(notice.id, json.dumps(_message(notice)).encode())


def _message(notice: BaseNotice) -> dict[str, Any]:
    """Only claw's own words and the console's address go where Slack reads markup."""
    lines = notice.lines
    blocks = [_markup(f"*{notice.headline}*"), *map(_plain, lines[:_MOST_LINES])]
    if len(lines) > _MOST_LINES:
        blocks.append(_plain(f"And {len(lines) - _MOST_LINES} more."))
    if notice.user_id:
        blocks.append({"type": "context", "elements": [_plain(f"For {notice.user_id}")["text"]]})
    if notice.url:
        blocks.append(_markup(f"<{html.escape(notice.url, quote=False)}|Open in the console>"))
    return {"text": notice.headline, "blocks": blocks, "unfurl_links": False, "unfurl_media": False}


def _markup(text: str) -> dict[str, Any]:
    return {"type": "section", "text": {"type": "mrkdwn", "text": text, "verbatim": True}}


def _plain(text: str) -> dict[str, Any]:
    escaped = html.escape(text, quote=False)  # Slack's three control characters are HTML's.
    fits = len(escaped.encode("utf-16-le", errors="replace")) // 2 <= _LONGEST_LINE
    shown = escaped if fits else _TOO_LONG
    return {"type": "section", "text": {"type": "plain_text", "text": shown, "emoji": False}}
