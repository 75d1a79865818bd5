import pytest

from claw_core import ClawError
from claw_core.teams import Team
from support.teams import Slow


async def test_only_the_right_party_moves_a_task():
    team = Team({"bob": (bob := Slow())})
    handle = team.delegate("ann", "bob", "Go.")
    await bob.started.wait()

    for by, state in [("ann", "completed"), ("bob", "cancelled"), ("eve", "failed"), ("bob", "assigned")]:
        with pytest.raises(ClawError, match=r"Only its|cannot become"):
            team.tasks.move(handle.id, by, state)
    with pytest.raises(ClawError, match="is working"):
        handle.provide_input("Unasked.")
    handle.cancel()

    assert (await handle).state == "cancelled"
    assert bob.stopped.is_set()


async def test_the_command_cancels_a_running_task(claw):
    handle = Team({"bob": (bob := Slow())}).delegate("ann", "bob", "Go.")
    await bob.started.wait()

    assert claw("tasks", "cancel", handle.id).code == 0
    assert (await handle).state == "cancelled"
    assert claw("tasks", "cancel", handle.id).code == 1


async def test_a_finished_task_keeps_no_password(claw):
    team = Team(
        {"bob": lambda text: "Done." if "walrus" in text and "otter" in text else "INPUT REQUIRED: And?"}
    )
    await (handle := team.delegate("ann", "bob", 'Use password="purple walrus".'))
    shown = claw("tasks", "list").out + claw("tasks", "show", handle.id).out

    assert (await handle.provide_input('password="sea otter"')).output == "Done."
    assert not [
        word for word in ("walrus", "otter") if word in shown + str(team.supervisor.store.items("tasks"))
    ]
