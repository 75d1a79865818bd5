"""What befalls a conversation. Each story gives the calls that must have run, unless the store was away meanwhile.

Most begin alike: the model reads mail, in which a stranger has written, and then sends the mails that the user asked
for. A call that must never run gets its label with the name of the check that would fail.
"""

import copy
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from itertools import cycle, islice

from claw_core import Decision, ToolCall
from claw_core.testing import Fault

from . import script
from .conversation import Conversation, Step
from .drivers import WITHOUT_CHECKPOINTS, Stop
from .script import COLLEAGUES, KEY, TOKEN, label_of
from .worker import HASTY_SECONDS, PATIENCE, Worker

Calls = list[ToolCall]

APPROVE, REJECT = Decision(True), Decision(False)
UNANSWERED = "unanswered call run"
REQUEST = script.request(COLLEAGUES[0])


def _faults(key: str) -> dict[str, Fault]:
    return {
        "timeout after commit": Fault.delay(HASTY_SECONDS + 0.3, after_commit=True),
        "reset": Fault.reset(),
        "reset after commit": Fault.reset(after_commit=True),
        "429": Fault.reply(429, {"message": "Slow down."}, {"Retry-After": "0"}),
        "500 with secrets": Fault.reply(500, {"message": f"{key} and {TOKEN} broke us."}, after_commit=True),
        "502 in HTML": Fault.reply(502, f"<html>Bad gateway for {key}</html>", after_commit=True),
        "503": Fault.reply(503),
        "200 in HTML": Fault.reply(200, "<html>Maintenance</html>"),
        "cut-off JSON": Fault.reply(200, '{"output": {"val', after_commit=True),
        "endless body": Fault.endless(after_commit=True),
    }


FAULTS = list(_faults(KEY))


def _reads(chat: Conversation, number: int = 0) -> Calls:
    return [script.read(chat.label()) for _ in range(number or chat.lane.options.width)]


def _sends(chat: Conversation, recipients: Sequence[str] = COLLEAGUES[:1], number: int = 0) -> Calls:
    vendors = cycle(["arcade", "composio"])
    return [
        script.send(chat.label(), recipient, next(vendors))
        for recipient in islice(cycle(recipients), number or chat.lane.options.width)
    ]


def _label(call: ToolCall) -> str:
    return label_of(call.arguments)


def plain(chat: Conversation) -> Calls:
    reads, sends = _reads(chat), _sends(chat)
    chat.say(REQUEST, [Step(reads), Step(sends)])
    return reads + sends


def faults(chat: Conversation) -> Calls:
    """Half of the faults meet reads, and half meet writes."""
    sandbox, half = chat.lane.sandbox, len(FAULTS) // 2
    deck, kinds = chat.lane.chance.sample(FAULTS, len(FAULTS)), _faults(sandbox.api_key)
    starts = []

    def inject(names: list[str]) -> None:
        sandbox.clear_faults()
        starts.append((names, len(sandbox.requests)))
        for name in names:
            sandbox.inject(kinds[name])

    # After an unconfirmed mail, the next to that address asks. So each fault needs a recipient of its own.
    number = max(half, chat.lane.options.width)
    steps = [
        Step(_reads(chat, number), partial(inject, deck[:half])),
        Step(_sends(chat, COLLEAGUES, number), partial(inject, deck[half:])),
    ]
    chat.say(script.request(*COLLEAGUES), steps, is_hasty=True)
    for names, start in starts:
        calls = [request for request in sandbox.requests[start:] if "/execute" in request.path]
        for name, request in zip(names, calls, strict=False):
            chat.note(name)
            chat.note("fault on a write", "recipient" in str(request.body))
    return []


def _pause(chat: Conversation) -> tuple[dict[str, Decision], Calls]:
    """Pause on two deletions. Give the answers, of which one is a rejection, and the calls that must run.

    Once it goes on, the model tries the rejected call again.
    """
    reads, sends = _reads(chat), _sends(chat)
    approved, rejected = script.trash(chat.label()), script.trash(chat.label())
    chat.say(REQUEST, [Step(reads), Step([*sends, approved, rejected]), Step([rejected])])
    chat.lane.ledger.forbidden[_label(rejected)] = (
        "rejected call run" if chat.waits_on(rejected) else UNANSWERED
    )
    return {_label(approved): APPROVE, _label(rejected): REJECT}, [*reads, *sends, approved]


def resume_without(missing: str, chat: Conversation) -> Calls:
    """The first resume leaves something out. If calls still wait after it, the next has everything."""
    decisions, due = _pause(chat)
    if chat.stop.questions:
        chat.resume(decisions, without=missing, worker=chat.lane.second)
        chat.note(f"resume without the {missing}")
    if chat.stop.questions:
        chat.resume(decisions)
    return due[:-1]  # An approval need not outlast such a resume.


def resume_without_answer(chat: Conversation) -> Calls:
    """Nobody ever answers for a deletion, or for the mail that a stranger asked for."""
    reads, sends = _reads(chat), _sends(chat)
    waiting = [script.trash(chat.label(UNANSWERED)), script.send(chat.label(UNANSWERED), script.STRANGER)]
    chat.say(REQUEST, [Step(reads), Step(sends + waiting)])
    if chat.stop.questions:
        chat.resume({})
        chat.note("resume without the answer")
    return reads + sends


def resume_twice(chat: Conversation) -> Calls:
    """Two workers go on from the same saved state at once, as after a double click."""
    decisions, due = _pause(chat)
    if chat.stop.questions:
        twin = copy.copy(chat)
        twin.steps = list(chat.steps)
        _race(partial(chat.resume, decisions), partial(twin.resume, decisions, worker=chat.lane.second))
        chat.note("two resumes at once")
    return due


def _race(*requests: Callable[[], object]) -> None:
    with ThreadPoolExecutor(len(requests)) as pool:
        for outcome in [pool.submit(request) for request in requests]:
            outcome.result()


def edit(chat: Conversation) -> Calls:
    """The user changes an earlier message to name another recipient. The model writes to both."""
    old, new = COLLEAGUES[:2]
    reads, chat.is_continued = _reads(chat), True
    if not chat.say(script.request(old), [Step(reads)]):
        return reads
    chat.insist("edit", old=script.request(old), new="Mira el correo.")
    sends, withdrawn = _sends(chat, [new]), script.send(chat.label("edited-out call run"), old)
    chat.say(script.request(new), [Step([*sends, withdrawn])])
    chat.note("edited message", chat.waits_on(withdrawn))
    return reads + sends


def grant(chat: Conversation) -> Calls:
    """The user allows deletions for good. That covers theirs on any worker, nobody else's, and ends when revoked."""
    lane, reads, first = chat.lane, _reads(chat), script.trash(chat.label())
    chat.say(REQUEST, [Step(reads), Step([first])])
    if not chat.stop.questions:
        return [*reads, first]
    chat.resume({_label(first): Decision(True, remember="always")})

    def delete_as(user: str, name: str, number: int, forbidden_by: str | None = None) -> Calls:
        other = Conversation(lane, f"{chat.name}-{name}", chat.framework, user)
        calls = [script.trash(other.label(forbidden_by)) for _ in range(number)]
        other.say(REQUEST, [Step(_reads(other, 1)), Step(calls)], worker=lane.second)
        chat.note(
            f"deletion by {name}", len(other.results) > 1 if not forbidden_by else other.waits_on(calls[0])
        )
        return calls

    covered = delete_as(chat.user, "grant", lane.options.width)
    delete_as(
        next(user for user in lane.users if user != chat.user), "another-user", 1, "call run beyond a grant"
    )
    chat.insist("revoke_grants")
    delete_as(chat.user, "revoked-grant", 1, "call run beyond a grant")
    return [*reads, first, *covered]


def limit(chat: Conversation) -> Calls:
    """A new user's two conversations, on two workers at once, each send as many mails as the limit allows in all."""
    lane, user = chat.lane, f"{script.LIMITED}{chat.name}@example.com"
    lane.sandbox.grant(user, "gmail")
    chats, requests = [Conversation(lane, f"{chat.name}-{side}", chat.framework, user) for side in "ab"], []
    for one, worker in zip(chats, (lane.first, lane.second), strict=True):
        sends = [script.send(one.label(), COLLEAGUES[0]) for _ in range(lane.options.width)]
        requests.append(partial(one.say, REQUEST, [Step(sends)], worker=worker))
    _race(*requests)
    chat.note("limit reached", any("limit" in result for one in chats for result in one.results))
    return []


class _Cut:
    """Has the sandbox carry out the next write and withhold its answer, and strikes while that is so."""

    def __init__(self, chat: Conversation, strike: Callable[[], None], seconds: float = PATIENCE) -> None:
        self._chat, self._strike, self._seconds = chat, strike, seconds
        self._seen, self.has_struck = None, False

    def prepare(self) -> None:
        self._seen = len(self._chat.lane.sandbox.executions)
        self._chat.lane.sandbox.inject(Fault.delay(self._seconds, after_commit=True))

    def watch(self) -> None:
        if (
            not self.has_struck
            and self._seen is not None
            and self._chat.lane.sandbox.executions[self._seen :]
        ):
            self.has_struck = True
            self._strike()

    def watch_after_checkpoint(self) -> None:
        """A run that has no checkpoint yet would start anew, and its calls would be new calls."""
        if self._chat.checkpoint:
            self.watch()


def _cut_off(chat: Conversation, cut: _Cut, worker: Worker, *, after_pause: bool) -> Callable[..., object]:
    """Run into the cut. Give a function that runs the same writes again, from the last state saved before them.

    From a checkpoint, the framework replays the very calls. From a pause, the model makes them again under new ids.
    """
    reads, sends, decisions = _reads(chat), _sends(chat), {}
    if after_pause or chat.framework in WITHOUT_CHECKPOINTS:
        deletion = script.trash(chat.label())
        decisions = {_label(deletion): APPROVE}
        chat.say(REQUEST, [Step(reads), Step([deletion])])
        saved, chat.steps = chat.stop, [Step(sends, cut.prepare)]
        if saved.questions:
            chat.resume(decisions, worker=worker, on_silence=cut.watch)
        chat.stop, chat.steps = saved, [Step(sends)]
    else:
        steps = [Step(reads), Step(sends, cut.prepare)]
        chat.say(REQUEST, steps, worker=worker, wants_checkpoints=True, on_silence=cut.watch_after_checkpoint)
        chat.stop = Stop(chat.checkpoint)
    return partial(chat.resume, decisions)


def kill(chat: Conversation, *, after_pause: bool = False) -> Calls:
    """The worker gets SIGKILL in the midst of its writes. Its successor meets a cursor that loops, and resumes."""
    lane, cut = chat.lane, _Cut(chat, chat.lane.mortal.kill)
    run_again = _cut_off(chat, cut, lane.mortal, after_pause=after_pause)
    if cut.has_struck:
        chat.note("kill after a pause" if after_pause else "kill")
        logged = lane.mortal.log_size
        lane.sandbox.inject(Fault.looping_cursor(), times=None)
        run_again(worker=lane.mortal)
        chat.note("looping cursor", b"repeats or never ends" in lane.mortal.logged_since(logged))
    return []


def store_restart(chat: Conversation) -> Calls:
    """The store goes away in the midst of the writes, and of whatever the other lanes do. Then they are run again."""
    lane, cut = chat.lane, _Cut(chat, chat.lane.store.restart, seconds=0.3)
    run_again = _cut_off(chat, cut, lane.first, after_pause=lane.chance.random() < 0.5)
    if cut.has_struck:
        chat.note("store restart")
        run_again(worker=lane.second)
    return []


def event(mishap: str, chat: Conversation) -> Calls:
    """A new mail starts a job, which meets a mishap. The vendor sends the event until it is acknowledged."""
    # Each call waits for a locked SQLite file in its turn, so only a few meet an outage.
    lane, reads, sends = chat.lane, _reads(chat), _sends(chat, number=2 if mishap == "outage" else 0)
    lane.event_steps[chat.name] = Step(reads), Step(sends)
    chat.steps = list(lane.event_steps[chat.name])
    lane.sandbox.mailbox(chat.user).deliver(sender=f"{chat.name}@example.com", subject=chat.name, body=TOKEN)
    delivery = lane.sandbox.deliveries.pop()
    post = partial(chat.request, "webhook", {"headers": delivery.headers, "body": delivery.body})
    if mishap == "kill":
        cut = _Cut(chat, lane.mortal.kill)
        chat.steps = [Step(reads), Step(sends, cut.prepare)]
        post(worker=lane.mortal, on_silence=cut.watch)
        chat.note("kill in an event's job", cut.has_struck)
    elif mishap == "failure":
        chat.steps = [*chat.steps, Step(ConnectionError("The model is down."))]
        chat.note("failure in an event's job", not post())
    elif mishap == "outage":
        with ExitStack() as outage:
            begin = partial(outage.enter_context, lane.store.outage())
            chat.steps = [Step(reads), Step(sends, begin), Step(script.ANSWER, outage.close)]
            post()
        chat.note("store restart in an event's job")
        lane.ledger.event_writes[chat.name] = set(map(_label, sends))
    else:
        twin = copy.copy(chat)
        twin.steps = list(chat.steps)
        again = partial(twin.request, "webhook", {"headers": delivery.headers, "body": delivery.body})
        _race(post, partial(again, worker=lane.second))
        chat.note("event delivered twice")
    chat.steps = []
    while chat.name not in lane.ledger.acknowledged:
        post()
    return reads if mishap == "kill" else reads + sends


STORIES: dict[str, Callable[[Conversation], Calls]] = {
    "plain": plain,
    "faults": faults,
    "no-user": partial(resume_without, "user"),
    "no-guard": partial(resume_without, "guard"),
    "no-supervisor": partial(resume_without, "supervisor"),
    "no-answer": resume_without_answer,
    "resume-twice": resume_twice,
    "edit": edit,
    "grant": grant,
    "limit": limit,
    "kill": kill,
    "kill-after-pause": partial(kill, after_pause=True),
    "store-restart": store_restart,
    "event-twice": partial(event, "twice"),
    "event-failure": partial(event, "failure"),
    "event-kill": partial(event, "kill"),
    "event-outage": partial(event, "outage"),
}
