"""Telling the supervisor what a LlamaIndex conversation holds, and who said it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from llama_index.core.llms import ChatMessage
from workflows import Context

from claw_core import Verdict, sans_io
from claw_core.serialization import digest
from claw_core.supervision.conversation.history import History, HistoryMessage, reconcile
from claw_core.supervision.conversation.session import Session
from claw_llamaindex.messages import translate, translate_results

#: In the Context: the `tip` of the session, the `message` that began the turn, and the turn's finished `steps`.
_TURN_KEY = "claw_turn"


async def catch_up(
    session: Session,
    context: Context,
    source: str,
    *,
    prompt: Sequence[ChatMessage] | None = None,
    is_guarded: bool = True,
) -> Verdict | None:
    """Compare the Context's history with the session. Gives the verdict on a message that starts a turn now.

    `prompt` is given before a model step. It holds what the memory adds to the history, such as its blocks.
    """
    memory = await context.store.get("memory", default=None)
    text = await context.store.get("user_msg_str", default=None)
    if memory is None or text is None:
        return None
    turn: dict[str, Any] = await context.store.get(_TURN_KEY, default=None) or {}
    messages = list(translate(await memory.aget_all()))
    has_state = bool(await context.store.get("state", default=None))

    def is_runs_message(message: HistoryMessage) -> bool:
        # LlamaIndex writes the agent's state into the user's message.
        return message.role == "user" and (text in message.text if has_state else text == message.text)

    positions = [at for at, message in enumerate(messages) if is_runs_message(message)]
    name = digest(len(positions), text)
    if is_guarded and await context.store.get("num_iterations", default=0):
        # A memory may be trimmed in mid-run. A run that is restored without a turn is from claw 0.1.
        starts_turn = prompt is not None and turn.get("text") != digest(text)
    else:
        starts_turn = turn.get("message") != name or (prompt is not None and bool(turn["steps"]))
    new_message = None
    if starts_turn:
        # Whatever a new Context starts with, the application gave it.
        messages = [replace(message, is_passed_in=not turn) for message in messages]
        stored_as = messages[positions[-1]].text if positions else None
        # Without guards each call looks for the message, and parallel ones must agree on its id.
        new_message = HistoryMessage(
            role="user", text=text, stored_as=stored_as, id=None if is_guarded else name
        )
        position = positions[-1] if positions else len(messages)
        messages[position : position + 1] = [new_message]
    messages += translate_results(await context.store.get("current_tool_calls", default=[]))
    past_ends = len(messages) if not turn else 0
    messages += translate(await context.store.get("scratchpad", default=[]))
    added = (message for message in translate(prompt or ()) if message.role in ("user", "system"))
    messages += (replace(message, role="context") for message in added if not is_runs_message(message))
    if not is_guarded:  # Nothing has watched the model, so its words cannot be told from others'.
        for position, message in enumerate(messages[past_ends:], past_ends):
            if message.role == "assistant" and not message.results:
                messages[position] = replace(message, is_models_own=True)
    finished_steps = [] if starts_turn else turn.get("steps", [])
    messages += (HistoryMessage(role="assistant", text="", id=step) for step in finished_steps)

    session.tip = None if starts_turn else turn.get("tip")
    session.is_resumed = not starts_turn  # A restored Context looks like any other.
    history = History(messages, new_message, source, has_past=bool(turn) or not starts_turn)
    verdict = await sans_io.arun(session.supervisor.consult(lambda: reconcile(session, history)))
    if starts_turn or turn.get("tip") != session.tip:
        began = {"message": name, "text": digest(text), "steps": []} if starts_turn or not turn else turn
        await context.store.set(_TURN_KEY, began | {"tip": session.tip})
    return verdict


async def note_finished_step(context: Context, step: str) -> None:
    """A Context that lacks one of its turn's steps was saved before it, and is being run a second time."""
    if turn := await context.store.get(_TURN_KEY, default=None):
        await context.store.set(_TURN_KEY, turn | {"steps": [*turn["steps"], step]})
