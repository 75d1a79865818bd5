"""What a session costs as it grows. Each figure is a ratio within one run, of CPU time or of bytes.

python benchmarks/sessions.py [cpu] [memory] [growth] [--turns 2000] [--read 20000]
"""

import argparse
import gc
import json
import os
import tempfile
import time
import tracemalloc
from pathlib import Path
from statistics import mean, median

from mail import Mailbox

from claw_core import Supervisor, ToolCall

EARLY = 20
TIMED = 100


def cpu_time(function, *arguments):
    start = time.process_time()
    function(*arguments)
    return time.process_time() - start


def reply_to(mail, mailbox):
    arguments = {"to": mail["from"], "subject": "Re: " + mail["subject"], "body": mailbox.words(20)}
    return ToolCall(id=f"send-{mail['id']}", name="send_email", arguments=arguments)


def play_turn(session, mailbox, inbox):
    """The user has the agent read some mail, and answer one. Gives the action on that answer."""
    session.message(f"Check my new mail, and reply to {inbox[0]['from']} that {mailbox.words(4)}.")
    read, send = ToolCall(id=f"list-{inbox[0]['id']}", name="list_emails"), reply_to(inbox[0], mailbox)
    session.review(read)
    session.record(read, result=inbox)
    action = session.review(send).action
    session.record(send, result={"id": f"sent-{inbox[0]['id']}"})
    session.audit("I sent the reply.")
    return action


def cpu(home, options):
    from langchain.agents import create_agent

    from claw_langchain import SupervisionMiddleware
    from claw_langchain.testing import ScriptedModel

    mailbox, inbox = Mailbox(1), ""

    def list_emails() -> str:
        """List mails."""
        return inbox

    def script(prompt):
        return "You have new mail." if prompt[-1].role == "tool" else ToolCall(name="list_emails")

    supervision = SupervisionMiddleware(Supervisor(store=home / "cpu"))
    agents = [create_agent(ScriptedModel(script), [list_emails], middleware=m) for m in ([], [supervision])]
    times = [[], []]
    for number in range(120):
        inbox = json.dumps(mailbox.inbox(options.read))
        config = {"configurable": {"thread_id": str(number), "user_id": "ada"}}
        for agent, own in zip(agents, times, strict=True):
            own.append(cpu_time(agent.invoke, {"messages": [("user", "What is new in my mail?")]}, config))
    bare, supervised = (median(own[20:]) for own in times)
    print(f"CPU added to a LangChain turn: {supervised / bare - 1:.1f}x the bare turn's {bare * 1e3:.1f} ms")


def memory(home, options):
    """What is freed when a worker's supervisor goes. The process's own caches, such as the stemmer's, stay."""
    for turns in (5, 50):
        mailbox, read = Mailbox(2), 0
        tracemalloc.start()
        session = Supervisor(store=home / f"memory-{turns}").session("s", user_id="ada")
        for _ in range(turns):
            inbox = mailbox.inbox(options.read)
            read += len(json.dumps(inbox))
            play_turn(session, mailbox, inbox)
        gc.collect()
        held = tracemalloc.get_traced_memory()[0]
        del session
        gc.collect()
        held -= tracemalloc.get_traced_memory()[0]
        tracemalloc.stop()
        print(f"Memory of a session: {held / read:.2f}x the {read / 1e6:.1f} MB that it read")


def growth(home, options):
    """The long session's last turns are timed by turns with a young one's, so that a busy machine slows both."""
    mailbox = Mailbox(3)

    def new_worker(name):
        return Supervisor(store=home / name).session("s", user_id="ada")

    def play(name, turns=1):
        for _ in range(turns):
            inbox = mailbox.inbox(options.read)
            seconds = cpu_time(play_turn, sessions[name], mailbox, inbox)
            replies[name] = reply_to(inbox[0], mailbox)
        return seconds

    def first_review(name):
        return cpu_time(new_worker(name).review, replies[name])

    sessions, replies = {name: new_worker(name) for name in ("short", "young", "long")}, {}
    for name, turns in zip(sessions, (EARLY, EARLY, options.turns - TIMED), strict=True):
        play(name, turns)
    young, long, at_early, at_end = [], [], [], []
    for number in range(TIMED):
        young.append(play("young"))
        long.append(play("long"))
        if number % 7 == 0:  # Its cost depends on the age of the checkpoint.
            at_early.append(first_review("short"))
            at_end.append(first_review("long"))
    early = median(at_early)
    print(
        f"A new worker's first review near {options.turns} turns: {median(at_end) / early:.1f}x "
        f"({min(at_end) / early:.1f} to {max(at_end) / early:.1f}) the {early * 1e3:.0f} ms at {EARLY} turns"
    )
    for name, average in (("median", median), ("mean", mean)):
        ratio = average(long) / average(young)
        print(f"The {name} turn there: {ratio:.2f}x the {average(young) * 1e3:.1f} ms of a young session's")


def main():
    measures = {measure.__name__: measure for measure in (cpu, memory, growth)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("measures", nargs="*", help=f"run only these, of {', '.join(measures)}")
    parser.add_argument("--turns", type=int, default=2_000, help="the length of the long session, over 100")
    parser.add_argument("--read", type=int, default=20_000, help="the characters of mail that a turn reads")
    options = parser.parse_args()
    if options.turns <= TIMED or not measures.keys() >= set(options.measures):
        parser.error(f"Choose from {', '.join(measures)}, and give more than {TIMED} turns.")
    with tempfile.TemporaryDirectory() as home:
        os.environ.update(CLAW_HOME=home, LANGSMITH_TRACING="false")
        for name in options.measures or measures:
            measures[name](Path(home), options)


if __name__ == "__main__":
    main()
