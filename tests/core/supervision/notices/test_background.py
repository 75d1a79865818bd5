"""Real processes that end as soon as they have announced something."""

import os
import subprocess
import sys

import pytest

START = """
import asyncio, multiprocessing, sys, threading, time
from claw_core import Approval, SlackWebhook, Tier
from claw_core.store import open_store
from claw_core.supervision.notices import Notifier, background, notifier

notifier.QUIET_SECONDS = notifier.LONGEST_GATHERING = 600

def waiting(id="ap_1"):
    return Approval(id, "ann", "chat", "delete_page", {}, Tier.DESTRUCTIVE, [], 0, 0, group="pages")

def to(target):
    return Notifier(open_store("memory"), target)
"""


def run(script, *arguments):
    command = [sys.executable, "-c", START + script, *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=60, check=True)


def test_a_script_delivers_before_it_exits_and_may_still_use_thread_pools(receiver):
    receiver.replies = [(503, {})]
    script = """
async def callback(notice):
    await asyncio.to_thread(print, notice.headline)

async def main():
    to([callback, SlackWebhook(sys.argv[1])]).announce(waiting())

asyncio.run(main())
"""
    ended = run(script, receiver.url)

    assert (ended.stdout, ended.stderr, len(receiver.requests)) == ("A call waits for approval\n", "", 2)


def test_a_callback_that_the_end_of_a_script_s_loop_cuts_off_starts_over():
    script = """
async def main():
    notifier.QUIET_SECONDS, began, loop = 0, asyncio.Event(), asyncio.get_running_loop()

    async def callback(notice):
        if asyncio.get_running_loop() is loop:
            began.set()
            await asyncio.sleep(600)
        print(notice.headline)

    to(callback).announce(waiting())
    await began.wait()

asyncio.run(main())
"""
    assert run(script).stdout == "A call waits for approval\n"


def test_a_thread_that_outlives_the_main_one_delivers_too():
    script = """
late = to(lambda notice: print(notice.headline))
threading.Thread(target=lambda: (threading.main_thread().join(), late.announce(waiting()))).start()
"""
    assert run(script).stdout == "A call waits for approval\n"


def test_a_target_that_hangs_does_not_keep_the_process_alive():
    ended = run("background.EXIT_SECONDS = 0.1; to(lambda notice: time.sleep(600)).announce(waiting())")

    assert ended.stderr.count("ends with notices undelivered") == 1


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork")
def test_a_forked_child_delivers_its_own_notices_and_not_its_parent_s():
    script = """
shared = to(lambda notice: print(*(call.approval_id for call in notice.calls), flush=True))
shared.announce(waiting("parent"))
child = multiprocessing.get_context("fork").Process(target=shared.announce, args=[waiting("child")])
child.start()
child.join()
"""
    assert run(script).stdout == "child\nparent\n"
