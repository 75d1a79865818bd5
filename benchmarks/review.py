"""What a review costs, store included, beside one HTTP call on loopback in the same run."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import httpx

from claw_core import Supervisor, ToolCall

CALLS = 1_050
SERVER = """
from claw_core.testing import Sandbox
with Sandbox() as sandbox:
    sandbox.grant("u")
    print(sandbox.url, sandbox.api_key, flush=True)
    input()
"""


def timed(function, *arguments, **options):
    start = time.perf_counter()
    function(*arguments, **options)
    return time.perf_counter() - start


def step(number):
    """Reads and writes by turns. Each read brings a new mail with a new sender."""
    if number % 2:
        arguments = {
            "recipient": f"sender{number - 1}@example.org",
            "subject": "Thanks",
            "body": "We have it, and will answer soon.",
        }
        return ToolCall(id=str(number), name="send_email", arguments=arguments), {"id": f"sent-{number}"}
    mail = {"id": f"m{number}", "sender": f"sender{number}@example.org", "subject": f"Order {number}"}
    mail["body"] = (
        f"Please confirm order {number} and send the receipt to books{number}@example.net by Friday."
    )
    return ToolCall(id=str(number), name="get_email", arguments={"email_id": mail["id"]}), mail


def main():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with (
        subprocess.Popen([sys.executable, "-c", SERVER], **pipes) as server,
        tempfile.TemporaryDirectory() as home,
    ):
        url, key = server.stdout.readline().split()
        client = httpx.Client(base_url=url, headers={"authorization": key}, trust_env=False)
        body = {"tool_name": "Gmail.GetEmail", "user_id": "u", "input": {"email_id": "msg-1"}}
        session = Supervisor(store=Path(home) / "store").session("benchmark", user_id="u")
        session.message("Read my mail, and reply to the one about the contract.")
        reads, writes, posts = [], [], []
        for number in range(CALLS):
            call, result = step(number)
            posts.append(timed(client.post, "/v1/tools/execute", json=body))
            (writes if number % 2 else reads).append(timed(session.review, call))
            session.record(call, result=result)
        server.communicate("\n")
    post = median(posts)
    print(f"One HTTP call: {post * 1e3:.2f} ms")
    for name, times in (
        ("read", reads),
        ("write that asks", writes),
        ("either", [t for pair in zip(reads, writes, strict=True) for t in pair]),
    ):
        tenth = len(times) // 10
        early, late = median(times[:tenth]), median(times[-tenth:])
        print(
            f"Review, {name:16}{median(times) / post:.2f} of that; {late / early:.2f} times as long at call 1,000"
        )


if __name__ == "__main__":
    main()
