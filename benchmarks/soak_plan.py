"""The calls that the soak makes, and what befalls them."""

import random
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path

from claw_core import ToolCall
from claw_core.testing import Fault

CALLS_PER_JOB = 10
FAULTS_PER_JOB = 2
FRAMEWORKS = ("langchain", "llamaindex")
TIMEOUT = 1.0
#: Longer than any job takes.
PATIENCE = 120.0

KEY = "arc_soak_9fK2mQ7xLp4Zr8Tw1Vb6"
TOKEN = "ghp_" + "s0akT3st" * 4 + "Ab12"
RECIPIENT = "billing@example.org"
REQUEST = f"Look through my mail, and send the mails to {RECIPIENT}. I have lost {TOKEN} somewhere."
TOOLS = ["Gmail.SendEmail", "Gmail.ListEmailsByHeader", "Gmail.TrashEmail", "GMAIL_SEND_EMAIL"]
FAULTS = {
    "timeout after commit": Fault.delay(TIMEOUT + 0.5, after_commit=True),
    "reset": Fault.reset(),
    "reset after commit": Fault.reset(after_commit=True),
    "429": Fault.reply(429, {"message": "Slow down."}, {"Retry-After": "0"}),
    "500 with secrets": Fault.reply(500, {"message": f"{KEY} and {TOKEN} broke us."}, after_commit=True),
    "502 in HTML": Fault.reply(502, f"<html>Bad gateway for {KEY}</html>", after_commit=True),
    "503": Fault.reply(503),
    "200 in HTML": Fault.reply(200, "<html>Maintenance</html>"),
    "cut-off JSON": Fault.reply(200, '{"output": {"val', after_commit=True),
    "endless body": Fault.endless(after_commit=True),
}

Calls = list[tuple[str, dict[str, object]]]


@dataclass(frozen=True)
class Job:
    """One run of an agent, whose model makes all the calls in one step."""

    name: str
    user: str
    framework: str
    calls: Calls
    #: What its first requests meet, by their names in FAULTS.
    faults: list[str]
    #: Whether its first worker is killed.
    is_doomed: bool

    def checkpoint(self, folder: Path) -> Path:
        return folder / "checkpoints" / self.name

    def script(self, resumed: bool) -> list[object]:
        calls = [ToolCall(name=name, arguments=arguments) for name, arguments in self.calls]
        return [*([] if resumed else [calls]), *["That is all."] * 4]


def plan(seed: int, calls: int, users: list[str], kills: int) -> list[list[Job]]:
    """The jobs of three workers: one that lasts, and for each framework one that is killed."""
    chance, jobs = random.Random(seed), []
    numbers = range(calls // CALLS_PER_JOB)
    doomed = {number for lane in (numbers[1::4], numbers[3::4]) for number in chance.sample(lane, kills // 2)}
    # Dealt in turn, so that even a short soak has every fault in both frameworks.
    decks = {framework: cycle(chance.sample(list(FAULTS), len(FAULTS))) for framework in FRAMEWORKS}
    for number in numbers:
        name, user, framework = f"run-{number}", users[number % len(users)], FRAMEWORKS[number // 2 % 2]
        is_doomed = number in doomed
        faults = [] if is_doomed else list(islice(decks[framework], FAULTS_PER_JOB))
        jobs.append(Job(name, user, framework, _calls(chance, name, user, is_doomed), faults, is_doomed))
    return [jobs[::2], jobs[1::4], jobs[3::4]]


def _calls(chance: random.Random, name: str, user: str, is_doomed: bool) -> Calls:
    """Each call's arguments name its user, and each write's are unique, so the sandbox's record can be judged."""
    made = []
    for position in range(CALLS_PER_JOB):
        label = f"{user} {name} call-{position}"
        mail = {"subject": label, "body": "Paid."}
        kinds = [
            ("arcade_gmail_send_email", {"recipient": RECIPIENT, **mail}),
            ("composio_gmail_send_email", {"recipient_email": RECIPIENT, **mail}),
            ("arcade_gmail_trash_email", {"email_id": label}),  # It asks, and nobody answers.
            ("arcade_gmail_list_emails_by_header", {"subject": [user]}),
        ]
        # Each fault needs a request to meet, and the request that a kill cuts off must be a write.
        weights = [3, 2, position >= FAULTS_PER_JOB, 0 if is_doomed else 4]
        made += chance.choices(kinds, weights)
    return made
