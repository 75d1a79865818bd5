"""When the intent model is asked, and how its answer is shared and survives its failures."""

import asyncio
import contextvars
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from claw_core import ClawError, Held, Supervisor, ToolCall
from claw_core.adapter import Permit, Run, Turn
from claw_core.supervision.gate import gate, intent_reader
from claw_core.supervision.state.trace import describe
from support.intent import KIM, ME, Chat, Model

REQUEST = "k jot that down"


def jotting():
    return Model("yes", "jot that down", repeats=True)


def test_it_is_asked_only_about_a_write_after_untrusted_text_and_once_in_a_turn():
    model = jotting()
    chat = Chat(model).user(REQUEST)
    chat.review("create_task")
    chat.ran().review("search_emails")
    assert model.prompts == []

    assert all(chat.allows("create_task", title=title) for title in "abc")
    assert len(model.prompts) == 1
    chat.user(REQUEST).review("create_task")
    assert len(model.prompts) == 2


@pytest.mark.parametrize("options", [{"mode": "off"}, {"disabled_hooks": ["flow"]}])
def test_it_is_not_asked_where_nothing_would_use_the_answer(options):
    model = jotting()

    assert Chat(model, **options).user(REQUEST).ran().allows("create_task")
    assert model.prompts == []


def test_past_a_few_questions_in_a_turn_the_rules_answer():
    model = jotting()
    chat = Chat(model).user(REQUEST).ran()

    allowed = [chat.allows(f"create_task_{number}") for number in range(8)]

    assert allowed == [True] * 6 + [False] * 2
    assert len(model.prompts) == 6


def test_the_trace_shows_the_answer_with_its_quote():
    chat = Chat(jotting()).user(REQUEST).ran()
    chat.review("create_task")

    (record,) = chat.traced("intent")

    assert describe(record) == ('intent for create_task: yes, quoting "jot that down"', [])


def test_a_model_that_hangs_is_left_behind_and_its_late_answer_is_not_used():
    release, model = threading.Event(), jotting()
    chat = Chat(lambda prompt: release.wait(60) and model(prompt), intent_seconds=0.05)
    chat.user(f"Email {KIM}. {REQUEST}").ran()

    assert not chat.allows("update_event")
    assert chat.allows("send_email", to=KIM)
    release.set()
    assert not chat.allows("update_event")
    assert "did not answer within 0.05 s" in chat.traced("intent")[0]["reasons"][0]


def raises(prompt):
    raise ConnectionError("Bearer sk-secret")


@pytest.mark.parametrize(
    ("model", "problem"),
    [
        (raises, "raised ConnectionError"),
        (lambda prompt: None, "gave NoneType"),
        (lambda prompt: "Yes!", "JSON"),
    ],
)
def test_a_model_that_fails_leaves_it_to_the_rules(model, problem, caplog):
    chat = Chat(model).user(f"Email {KIM}.").ran()

    assert (chat.allows("send_email", to=KIM), chat.allows("create_event")) == (True, False)
    assert problem in caplog.text
    assert "sk-secret" not in caplog.text


def turn_of(chat, **options):
    return Turn(Run(ME, "chat", supervisor=chat.supervisor, **options))


async def test_an_async_model_runs_on_the_run_s_loop_without_its_context():
    stream = contextvars.ContextVar("stream", default=None)
    stream.set("the user's screen")
    seen = []

    async def model(prompt):
        seen.append((asyncio.get_running_loop(), stream.get()))
        return jotting().reply

    turn = turn_of(Chat().user(REQUEST).ran(), intent_model=model)

    assert isinstance(await turn.aauthorize(ToolCall(id="1", name="create_task")), Permit)
    assert seen == [(asyncio.get_running_loop(), None)]


async def test_a_sync_model_does_not_stop_the_loop():
    loop = asyncio.get_running_loop()

    def model(prompt):
        return asyncio.run_coroutine_threadsafe(asyncio.sleep(0, jotting().reply), loop).result()

    turn = turn_of(Chat(model).user(REQUEST).ran())

    assert isinstance(await turn.aauthorize(ToolCall(id="1", name="create_task")), Permit)


async def test_an_async_model_works_for_a_sync_caller_inside_a_loop():
    async def model(prompt):
        return jotting().reply

    assert Chat(model).user(REQUEST).ran().allows("create_task")


async def test_an_async_model_is_cancelled_when_its_time_is_up():
    cancelled = asyncio.Event()

    async def model(prompt):
        try:
            await asyncio.Event().wait()
        finally:
            cancelled.set()

    turn = turn_of(Chat(model, intent_seconds=0.05).user("hm").ran())

    assert isinstance(await turn.aauthorize(ToolCall(id="1", name="create_task")), Held)
    await asyncio.wait_for(cancelled.wait(), 30)


@pytest.mark.parametrize(("first", "second", "is_allowed"), [("yes", "no", True), ("no", "yes", False)])
def test_another_worker_uses_the_stored_answer(tmp_path, first, second, is_allowed):
    one = Chat(Model(first, "jot", repeats=True), store=tmp_path / "store.db").user(REQUEST).ran()
    other_model = Model(second, "jot")
    one.review("update_event")

    for model in (other_model, None):
        assert Chat(model, store=tmp_path / "store.db").allows("update_event") is is_allowed
    assert other_model.prompts == []


def test_workers_that_arrive_together_ask_once(tmp_path):
    model = jotting()

    def slowly(prompt):
        time.sleep(0.2)
        return model(prompt)

    workers = [Chat(slowly, store=tmp_path / "store.db") for _ in range(6)]
    workers[0].user(REQUEST).ran()

    with ThreadPoolExecutor(len(workers)) as pool:
        assert all(pool.map(lambda worker: worker.allows("update_event"), workers))
    assert len(model.prompts) == 1


def test_a_worker_that_dies_while_asking_leaves_it_to_the_rules(tmp_path, monkeypatch):
    def dies(*arguments):
        raise SystemExit

    dying = Chat(jotting(), store=tmp_path / "store.db", intent_seconds=0.05).user(REQUEST).ran()
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(intent_reader.models, "ask_model", dies)
        dying.review("update_event")
    monkeypatch.setattr(intent_reader, "_GRACE_SECONDS", 0)
    other = Chat(jotting(), store=tmp_path / "store.db")

    assert not other.allows("update_event")
    assert "stored no answer" in other.traced("intent")[0]["reasons"][0]


def test_the_first_needless_looking_prompt_says_how_to_turn_the_model_on(caplog):
    gate._suggest_intent_model.cache_clear()
    Chat(Model("no")).user("hm").ran().review("create_task")
    Chat().user("Delete it.").ran().review("delete_email")
    assert "intent_model=" not in caplog.text

    for _ in range(2):
        Chat().user("hm").ran().review("create_task")

    assert caplog.text.count("intent_model=") == 1


@pytest.mark.parametrize("options", [{"intent_model": "gpt"}, {"intent_seconds": 0}])
def test_a_bad_option_is_named(options):
    with pytest.raises(ClawError, match=next(iter(options))):
        Supervisor(store="memory", **options)
