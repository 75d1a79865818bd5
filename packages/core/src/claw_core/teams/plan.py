"""A plan of tasks, and the waves that it falls into."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, fields
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any, Self

from claw_core.config.files import known_keys, read_toml
from claw_core.errors import ClawError
from claw_core.teams.team import checked_name

_MAX_STEPS, _MAX_ATTEMPTS = 1_000, 10
_LONGEST_BRIEF = 10_000


def _texts(given: Any, what: str) -> tuple[str, ...]:
    listed = [given] if isinstance(given, str) else given
    if not isinstance(listed, list | tuple) or not all(
        isinstance(text, str) and text.strip() for text in listed
    ):
        raise ClawError(f"{what} must be text, or a list of text, that is not empty.")
    return tuple(text.strip() for text in listed)


def _names(given: Any, what: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(map(checked_name, _texts(given, what))))


@dataclass
class Step:
    id: str
    assignee: str
    description: str
    depends_on: Sequence[str] = ()
    constraints: Sequence[str] = ()

    def __post_init__(self) -> None:
        self.id = checked_name(str(self.id))
        self.assignee = checked_name(self.assignee)
        self.description = "\n".join(_texts([self.description], f"The description of {self.id}"))
        self.depends_on = _names(self.depends_on, f"depends_on of {self.id}")
        self.constraints = _texts(self.constraints, f"constraints of {self.id}")


@dataclass
class Plan:
    name: str
    tasks: Sequence[Step]
    verifiers: Sequence[str]
    #: "all" or "majority".
    gate: str = "all"
    attempts: int = 2
    constraints: Sequence[str] = ()

    def __post_init__(self) -> None:
        self.name, self.gate = checked_name(self.name), str(self.gate).strip().lower()
        self.verifiers = _names(self.verifiers, "verifiers")
        self.constraints = _texts(self.constraints, "constraints")
        if self.gate not in ("all", "majority"):
            raise ClawError(f'gate must be "all" or "majority", not {self.gate!r}.')
        if type(self.attempts) is not int or not 1 <= self.attempts <= _MAX_ATTEMPTS:
            raise ClawError(f"attempts must be a whole number from 1 to {_MAX_ATTEMPTS}.")
        if not 1 <= len(self.tasks) <= _MAX_STEPS:
            raise ClawError(f"A plan has from 1 to {_MAX_STEPS} tasks.")
        self._check_steps()
        self.waves()  # It refuses a cycle.

    def _check_steps(self) -> None:
        ids = [step.id for step in self.tasks]
        for step in self.tasks:
            if ids.count(step.id) > 1:
                raise ClawError(f"Two tasks have the id {step.id}.")
            if unknown := [other for other in step.depends_on if other not in ids]:
                raise ClawError(f"The task {step.id} depends on {unknown[0]}, which is not in the plan.")
            if not self.verifiers_of(step):
                raise ClawError(
                    f"The task {step.id} needs a verifier other than its assignee, {step.assignee}."
                )
            if len(self.brief(step)) > _LONGEST_BRIEF:
                raise ClawError(
                    f"The task {step.id} is over {_LONGEST_BRIEF} characters, with its constraints."
                )

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        table = _fields(read_toml(Path(path)), cls, ("name", "tasks", "verifiers"), str(path))
        if not isinstance(table["tasks"], list):
            raise ClawError(f"{path}: start each task with [[tasks]], in double brackets.")
        steps = [
            _fields(task, Step, ("id", "assignee", "description"), f"{path}, task {number}")
            for number, task in enumerate(table["tasks"], 1)
        ]
        try:
            return cls(**{**table, "tasks": [Step(**step) for step in steps]})
        except ClawError as error:
            raise ClawError(f"{path}: {error}") from None

    def brief(self, step: Step) -> str:
        return step.description + "".join(
            f"\nConstraint: {text}" for text in (*self.constraints, *step.constraints)
        )

    def verifiers_of(self, step: Step) -> list[str]:
        return [name for name in self.verifiers if name != step.assignee]

    def waves(self) -> list[list[Step]]:
        sorter = TopologicalSorter({step.id: step.depends_on for step in self.tasks})
        try:
            sorter.prepare()
        except CycleError as error:
            raise ClawError(
                f"These tasks depend on each other in a cycle: {' -> '.join(error.args[1])}."
            ) from None
        waves = []
        while ready := set(sorter.get_ready()):
            waves.append([step for step in self.tasks if step.id in ready])
            sorter.done(*ready)
        return waves


def _fields(table: Any, kind: type, required: Sequence[str], place: str) -> dict[str, Any]:
    if not isinstance(table, dict):
        raise ClawError(f"{place} must be a table, under [[tasks]].")
    given = known_keys(table, [field.name for field in fields(kind)], place)
    if missing := [name for name in required if name not in given]:
        raise ClawError(f"{place}: {missing[0]} is missing.")
    return given
