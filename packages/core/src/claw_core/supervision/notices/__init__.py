"""Telling people and programs that a call waits, and that it has been answered."""

from claw_core.supervision.notices.background import flush_notices
from claw_core.supervision.notices.notice import ApprovalNotice, NoticedCall
from claw_core.supervision.notices.notifier import NoticeTarget, Notifier
from claw_core.supervision.notices.slack import SlackWebhook
from claw_core.supervision.notices.trigger_notice import TriggerNotice
from claw_core.supervision.notices.webhook import Webhook

__all__ = [
    "ApprovalNotice",
    "NoticeTarget",
    "NoticedCall",
    "Notifier",
    "SlackWebhook",
    "TriggerNotice",
    "Webhook",
    "flush_notices",
]
