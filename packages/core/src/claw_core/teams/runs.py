"""What the store holds of a plan's run."""

import secrets
import time
from dataclasses import asdict, dataclass, field
from typing import Any

from claw_core.auth.identity import agreed_user
from claw_core.errors import ClawError
from claw_core.serialization import digest
from claw_core.store import DAY, KEPT_FOR, Store, note_holding
from claw_core.teams.plan import Plan
from claw_core.teams.tasks import Tasks

# A run outlasts its tasks. Otherwise running the plan again would do all of it a second time.
_RUN_KEPT_FOR = 3_650 * DAY


@dataclass(frozen=True, slots=True)
class Progress:
    """How far the run of a plan has come.

    Attributes:
        name: The plan's name.
        state: One of "unfinished", "waiting" for a person, "completed", "failed" and "aborted".
        tasks: For each step's id, a dictionary with its `wave`, its `state` and its `detail`. The detail is
            the result once the state is "accepted".
    """

    name: str
    state: str
    tasks: dict[str, dict[str, Any]] = field(default_factory=dict)


class Runs:
    """The runs of plans in a store, one for each plan's name."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def open(self, plan: Plan, *, again: bool) -> str:
        """Give the id of the plan's run. An earlier run goes on, unless `again` is set."""
        waves = {step.id: number for number, wave in enumerate(plan.waves(), 1) for step in wave}
        identity = digest(asdict(plan), agreed_user())
        run = {
            "id": f"{plan.name}-{secrets.token_hex(3)}",
            "plan": identity,
            "user_id": agreed_user(),
            "state": "unfinished",
            "waves": waves,
            "started": time.time(),
        }
        if again and self._store.get("waves", plan.name):
            self.abort(plan.name)
            self._store.delete("waves", plan.name)
        self._store.add("waves", plan.name, run, _RUN_KEPT_FOR, synced=True)
        run = self._run(plan.name)
        if run["plan"] != identity:
            raise ClawError(
                f"{plan.name} has run with another plan or user. Rename it, or start it anew with --again."
            )
        if _has_expired(run):
            raise ClawError(
                f"{plan.name} started over {KEPT_FOR / DAY:g} days ago, and what it did is no longer kept. "
                "To do all of it again, start it anew with --again."
            )
        note_holding(self._store, agreed_user(), f"wave-steps:{run['id']}", None, _RUN_KEPT_FOR)
        return str(run["id"])

    def names(self) -> list[str]:
        return [name for name, run in self._store.items("waves").items() if not _has_expired(run)]

    def progress(self, name: str) -> Progress:
        run = self._run(name)
        noted = self._store.items(f"wave-steps:{run['id']}")
        tasks = {
            step: {"wave": wave, **noted.get(step, {"state": "pending", "detail": ""})}
            for step, wave in run["waves"].items()
        }
        for task in tasks.values():
            if run["state"] == "aborted" and task["state"] in ("working", "verifying"):
                task["state"] = "cancelled"
        return Progress(name, run["state"], dict(sorted(tasks.items(), key=lambda item: item[1]["wave"])))

    def is_open(self, name: str, run_id: str) -> bool:
        return _is_open(self._run(name), run_id)

    def note(self, run_id: str, step: str, state: str, detail: str) -> None:
        self._store.put(f"wave-steps:{run_id}", step, {"state": state, "detail": detail}, KEPT_FOR)

    def set_state(self, name: str, run_id: str, state: str) -> None:
        while _is_open(run := self._run(name), run_id):
            changed = {"started": time.time(), **run, "state": state}
            if self._store.swap("waves", name, run, changed, _RUN_KEPT_FOR):
                return

    def abort(self, name: str) -> None:
        run_id, tasks = self._run(name)["id"], Tasks(self._store)
        self.set_state(name, run_id, "aborted")
        for task in tasks.all():
            if task.id.startswith(f"{run_id}."):
                tasks.try_move(task.id, task.delegator, "cancelled")

    def _run(self, name: str) -> dict[str, Any]:
        run: dict[str, Any] | None = self._store.get("waves", name)
        if run is None:
            raise ClawError(f"No plan named {name[:80]!r} has run. See `claw waves status`.")
        return run


def _is_open(run: dict[str, Any], run_id: str) -> bool:
    return run["id"] == run_id and run["state"] in ("unfinished", "waiting")


def _has_expired(run: dict[str, Any]) -> bool:
    """A run that an earlier version of claw stored has no `started`."""
    return "started" in run and time.time() - run["started"] > KEPT_FOR
