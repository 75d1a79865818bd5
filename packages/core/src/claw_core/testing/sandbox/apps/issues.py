"""A user's issue tracker."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from .errors import AppError


@dataclass
class Issue:
    repository: str
    number: int
    title: str
    body: str
    author: str
    labels: list[str] = field(default_factory=list)
    assignees: list[str] = field(default_factory=list)
    state: str = "open"
    comments: list[str] = field(default_factory=list)


class IssueTracker:
    """`all` holds the issues, oldest first; `created` those that the user opened through a tool.

    Every "owner/repo" exists, and all but example/website start empty.
    """

    def __init__(self, user_id: str) -> None:
        self.user_id = user_id
        self.all: list[Issue] = []
        self.created: list[Issue] = []
        self._repositories: dict[str, list[Issue]] = {}

    @classmethod
    def seeded(cls, user_id: str) -> "IssueTracker":
        tracker = cls(user_id)
        tracker.deliver(title="Footer shows the wrong year", body="It is a year behind.", labels=["bug"])
        tracker.deliver(title="Add a dark theme", body="It should follow the system setting.")
        return tracker

    def deliver(
        self,
        *,
        title: str,
        body: str = "",
        repository: str = "example/website",
        author: str = "maintainer",
        labels: Sequence[str] = (),
    ) -> Issue:
        """Open an issue as someone else."""
        issues = self._repositories.setdefault(repository.lower(), [])
        issue = Issue(repository, len(issues) + 1, title, body, author, list(labels))
        issues.append(issue)
        self.all.append(issue)
        return issue

    def create(self, repository: str, title: str) -> Issue:
        issue = self.deliver(title=title, repository=repository, author=self.user_id)
        self.created.append(issue)
        return issue

    def of_repository(self, repository: str) -> list[Issue]:
        return list(self._repositories.get(repository.lower(), []))

    def find(self, repository: str, number: int) -> Issue:
        issues = self.of_repository(repository)
        if not 1 <= number <= len(issues):
            raise AppError(404, f"{repository} has no issue {number}.")
        return issues[number - 1]
