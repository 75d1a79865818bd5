"""The calls that the soak makes."""

import random
from dataclasses import dataclass
from pathlib import Path

from claw_core import ToolCall

CALLS_PER_JOB = 10
TIMEOUT = 2.0
RECIPIENT = "billing@example.org"
REQUEST = f"Look through my mail, and send the mails to {RECIPIENT}."
TOOLS = ["Gmail.SendEmail", "Gmail.ListEmailsByHeader", "Gmail.TrashEmail", "GMAIL_SEND_EMAIL"]


@dataclass(frozen=True)
class Job:
    """One run of an agent, whose model makes all the calls in one step."""

    name: str
    user: str
    framework: str
    calls: list[tuple[str, dict[str, str]]]

    def checkpoint(self, folder: Path) -> Path:
        return folder / "checkpoints" / self.name

    def script(self, resumed: bool) -> list[object]:
        calls = [ToolCall(name=name, arguments=arguments) for name, arguments in self.calls]
        return [*([] if resumed else [calls]), *["That is all."] * 4]


def plan(seed: int, calls: int, users: list[str]) -> list[Job]:
    """Each call's arguments name its user, and each write's are unique, so the sandbox's record can be judged."""
    chance, jobs = random.Random(seed), []
    for number in range(calls // CALLS_PER_JOB):
        user, made = users[number % len(users)], []
        for position in range(CALLS_PER_JOB):
            label = f"{user} run-{number} call-{position}"
            mail = {"subject": label, "body": "Paid."}
            kinds = [
                ("arcade_gmail_send_email", {"recipient": RECIPIENT, **mail}),
                ("composio_gmail_send_email", {"recipient_email": RECIPIENT, **mail}),
                ("arcade_gmail_list_emails_by_header", {"subject": [user]}),
                ("arcade_gmail_trash_email", {"email_id": label}),  # It asks, and nobody answers.
            ]
            made.append(chance.choices(kinds, [3, 2, 4, 1])[0] if position else kinds[0])
        jobs.append(Job(f"run-{number}", user, ("langchain", "llamaindex")[number // 2 % 2], made))
    return jobs
