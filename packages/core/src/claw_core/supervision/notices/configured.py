"""The targets that the settings name."""

from collections.abc import Iterable

from claw_core.config.settings import Settings
from claw_core.errors import ClawError
from claw_core.supervision.notices.notifier import NoticeTarget
from claw_core.supervision.notices.slack import SlackWebhook
from claw_core.supervision.notices.webhook import Webhook


def configured_targets(
    settings: Settings, given: NoticeTarget | Iterable[NoticeTarget] | None = None
) -> list[NoticeTarget]:
    """Those that the settings name, and those that the program gave. An error never shows a faulty value."""
    url, secret, slack_url = (
        settings.find(f"notices.{name}") for name in ("webhook_url", "webhook_secret", "slack_url")
    )
    targets: list[NoticeTarget] = []
    if url.value and not secret.value:
        raise ClawError(
            f"notices.webhook_url is set ({url.source}), but there is no secret to sign with. "
            "Run `claw credentials setup --notices webhook`, or set CLAW_WEBHOOK_SECRET."
        )
    if url.value:
        try:
            targets.append(Webhook(url.value, secret.value))
        except ClawError as error:
            places = f"notices.webhook_url ({url.source}) or its secret ({secret.source})"
            raise ClawError(f"{places} is wrong. {error}") from None
    if slack_url.value:
        try:
            targets.append(SlackWebhook(slack_url.value))
        except ClawError as error:
            raise ClawError(f"notices.slack_url ({slack_url.source}) is wrong. {error}") from None
    if isinstance(given, Iterable):
        return [*targets, *given]
    return targets if given is None else [*targets, given]
