"""A plan of tasks, and the waves that it falls into."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Self

from claw_core.config.files import read_toml
from claw_core.errors import ClawError
from claw_core.teams.team import checked_name

_MAX_STEPS = 1_000
_LONGEST_BRIEF = 10_000


def _given(source: object, names: Iterable[str]) -> dict[str, object]:
    return {name: getattr(source, name) for name in names}


def _names(given: Sequence[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(map(checked_name, given)))


@dataclass
class Step:
    """One task of a plan.

    Attributes:
        id: The task's name in the plan: up to 64 letters, digits, hyphens and underscores.
        assignee: The name of the team member who does the task.
        description: What the assignee is asked to do.
        depends_on: The ids of the tasks that must be accepted first. The assignee is given their results.
        constraints: Further requirements for this task alone.
    """

    id: str
    assignee: str
    description: str
    depends_on: Sequence[str] = ()
    constraints: Sequence[str] = ()

    def __post_init__(self) -> None:
        from claw_core.config.models import StepTable
        from claw_core.config.validation import validated

        self.id = checked_name(str(self.id))
        checked = validated(StepTable, _given(self, StepTable.model_fields), f"The task {self.id}")
        self.assignee = checked_name(checked.assignee)
        self.description = checked.description
        self.depends_on = _names(checked.depends_on)
        self.constraints = checked.constraints


@dataclass
class Plan:
    """Tasks that depend on each other, and the verifiers who accept or reject each result.

    A plan with a cycle, an unknown dependency or a task that nobody else verifies raises `ClawError`.

    Attributes:
        name: The name under which a run of the plan is stored, and resumed.
        tasks: The plan's steps, from 1 to 1,000 of them.
        verifiers: The names of the team members who check each result. Nobody checks their own.
        gate: Whether "all" of a task's verifiers must approve, or a "majority".
        attempts: How often a task is tried before it goes to a person, from 1 to 10.
        constraints: Requirements that are added to every task.
    """

    name: str
    tasks: Sequence[Step]
    verifiers: Sequence[str]
    gate: str = "all"
    attempts: int = 2
    constraints: Sequence[str] = ()

    def __post_init__(self) -> None:
        from claw_core.config.models import PlanOptions
        from claw_core.config.validation import validated

        self.name = checked_name(self.name)
        checked = validated(PlanOptions, _given(self, PlanOptions.model_fields), f"The plan {self.name}")
        self.gate = checked.gate
        self.verifiers = _names(checked.verifiers)
        self.constraints = checked.constraints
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
        """Read a plan from a TOML file, and raise `ClawError` if it is faulty.

        Args:
            path: The file. It has the plan's attributes as keys, and a `[[tasks]]` table for each step.
        """
        from claw_core.config.models import PlanFile
        from claw_core.config.validation import validated

        given = validated(PlanFile, read_toml(Path(path)), str(path)).model_dump(exclude_unset=True)
        try:
            steps = [Step(**step) for step in given.pop("tasks")]
            return cls(tasks=steps, **given)
        except ClawError as error:
            raise ClawError(f"{path}: {error}") from None

    def brief(self, step: Step) -> str:
        """Give a task's description, followed by the plan's constraints and its own.

        Args:
            step: One of the plan's tasks.
        """
        return step.description + "".join(
            f"\nConstraint: {text}" for text in (*self.constraints, *step.constraints)
        )

    def verifiers_of(self, step: Step) -> list[str]:
        """Give the verifiers who check a task, which are all but its assignee.

        Args:
            step: One of the plan's tasks.
        """
        return [name for name in self.verifiers if name != step.assignee]

    def waves(self) -> list[list[Step]]:
        """Group the tasks into waves. Each task depends only on tasks of earlier waves."""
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
