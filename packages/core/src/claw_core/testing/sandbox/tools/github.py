"""GitHub's tools, over the user's issue tracker. Both vendors name their parameters alike."""

from collections.abc import Callable
from dataclasses import asdict

from claw_core.testing.sandbox.apps import Apps, Issue
from claw_core.testing.sandbox.routing import Json
from claw_core.testing.sandbox.tools.definition import (
    Implementation,
    Parameter,
    ToolEffect,
    Toolkit,
    positive,
)

toolkit = Toolkit("Github", arcade_provider="github", domain="source_code")

_REPOSITORY = (
    Parameter("owner", "string", "The account that owns the repository.", required=True),
    Parameter("repo", "string", "The name of the repository.", required=True),
)
_NUMBER = Parameter("issue_number", "integer", "The number of the issue.", required=True)
_DETAILS = (
    Parameter("body", "string", "The text of the issue."),
    Parameter("labels", "strings", "All the labels that the issue should have."),
    Parameter("assignees", "strings", "The logins of all who should work on it."),
)


def _at_both_vendors(
    arcade_name: str, composio_slug: str, description: str, effect: ToolEffect, *parameters: Parameter
) -> Callable[[Implementation], Implementation]:
    # Arcade's GitHub tools ask for consent, but list no scopes.
    at_arcade = toolkit.tool(arcade_name, description, effect, [], *_REPOSITORY, *parameters)
    at_composio = toolkit.tool(composio_slug, description, effect, ["repo"], *_REPOSITORY, *parameters)
    return lambda run: at_composio(at_arcade(run))


@_at_both_vendors(
    "Github.ListIssues",
    "GITHUB_LIST_REPOSITORY_ISSUES",
    "List the issues of a repository, newest first.",
    "read",
    Parameter("state", "string", "Which issues; the open ones if left out.", enum=("open", "closed", "all")),
    Parameter("labels", "string", "Labels that an issue must all have, separated by commas."),
    Parameter("per_page", "integer", "The most issues to return; 30 if left out."),
    Parameter("page", "integer", "Which page to return, counting from 1."),
)
def _list_issues(apps: Apps, arguments: Json) -> Json:
    state = arguments.get("state", "open")
    labels = {label.strip() for label in arguments.get("labels", "").split(",") if label.strip()}
    issues = [
        issue
        for issue in reversed(apps.issues.of_repository(_repository(arguments)))
        if state in ("all", issue.state) and labels.issubset(issue.labels)
    ]
    size, page = positive(arguments, "per_page", 30), positive(arguments, "page", 1)
    return {"issues": [asdict(issue) for issue in issues[(page - 1) * size : page * size]]}


@_at_both_vendors(
    "Github.GetIssue", "GITHUB_GET_AN_ISSUE", "Read one issue and its comments.", "read", _NUMBER
)
def _get_issue(apps: Apps, arguments: Json) -> Json:
    return asdict(_issue(apps, arguments))


@_at_both_vendors(
    "Github.CreateIssue",
    "GITHUB_CREATE_AN_ISSUE",
    "Open a new issue in a repository.",
    "create",
    Parameter("title", "string", "The title of the issue.", required=True),
    *_DETAILS,
)
def _create_issue(apps: Apps, arguments: Json) -> Json:
    issue = apps.issues.create(_repository(arguments), arguments["title"], arguments.get("body", ""))
    return _edit(issue, arguments)


@_at_both_vendors(
    "Github.UpdateIssue",
    "GITHUB_UPDATE_AN_ISSUE",
    "Change, close or reopen an issue. What is left out stays as it is.",
    "update",
    _NUMBER,
    Parameter("title", "string", "The new title."),
    Parameter("state", "string", "The new state.", enum=("open", "closed")),
    *_DETAILS,
)
def _update_issue(apps: Apps, arguments: Json) -> Json:
    return _edit(_issue(apps, arguments), arguments)


@_at_both_vendors(
    "Github.CreateIssueComment",
    "GITHUB_CREATE_AN_ISSUE_COMMENT",
    "Add a comment to an issue.",
    "create",
    _NUMBER,
    Parameter("body", "string", "The text of the comment.", required=True),
)
def _create_comment(apps: Apps, arguments: Json) -> Json:
    issue = _issue(apps, arguments)
    issue.comments.append(arguments["body"])
    return {"id": len(issue.comments), "issue_number": issue.number, "body": arguments["body"]}


def _repository(arguments: Json) -> str:
    return f"{arguments['owner']}/{arguments['repo']}"


def _issue(apps: Apps, arguments: Json) -> Issue:
    return apps.issues.find(_repository(arguments), arguments["issue_number"])


def _edit(issue: Issue, arguments: Json) -> Json:
    for name in arguments.keys() & {"title", "body", "state", "labels", "assignees"}:
        setattr(issue, name, arguments[name])
    return asdict(issue)
