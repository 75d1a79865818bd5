"""Reading what Composio sends: tool definitions, and replies to calls."""

import re
from dataclasses import replace
from typing import Any

from claw_core.outcome import Done
from claw_core.providers.api import with_detail
from claw_core.providers.problem import Fate, Problem, from_upstream, quote, reads_as_breakdown
from claw_core.tool import ToolDefinition

_WRITE_TAGS = {"createHint", "updateHint", "writeOnlyHint"}

# The status alone is ambiguous: 404 and 410 each speak of a tool or of an account.
_NO_ACCOUNT_CODES = (1803, 1810, 1820)
_NO_ACCOUNT_SLUGS = ("ConnectedAccountNotFound", "ConnectedAccountExpired", "NoActiveConnection")


def define(item: dict[str, Any]) -> ToolDefinition:
    tags = set(item.get("tags") or ())
    read_only = True if "readOnlyHint" in tags else None
    if tags & _WRITE_TAGS:
        read_only = False
    return ToolDefinition(
        provider_name=item["slug"].strip(),
        toolkit=item["toolkit"]["slug"].strip(),
        description=(item.get("description") or "").strip(),
        schema=item.get("input_parameters") or {},
        version=item.get("version"),
        read_only=read_only,
        destructive="destructiveHint" in tags,
        deprecated=item.get("is_deprecated") is True,
        featured="important" in tags,
        authorization=None if item.get("no_auth") else {},
    )


def define_with_files(item: dict[str, Any]) -> ToolDefinition:
    """The same, with the schema of the result if that marks any file."""
    schema = item.get("output_parameters")
    has_files = isinstance(schema, dict) and "file_downloadable" in repr(schema)
    return replace(define(item), result_schema=schema if has_files else None)


def read_http_error(body: dict[str, Any], problem: Problem) -> Problem:
    error = body["error"] if isinstance(body.get("error"), dict) else body
    slug = str(error.get("slug"))
    lacks_consent = problem.fate is Fate.NOT_RUN and (
        error.get("code") in _NO_ACCOUNT_CODES
        or slug.endswith(_NO_ACCOUNT_SLUGS)
        or (problem.status == 422 and "ConnectedAccount" in slug)
    )
    is_unknown = problem.status == 410 or slug.endswith("ToolNotFound")
    lacks_tool = problem.fate is Fate.NOT_RUN and is_unknown and not lacks_consent
    problem = with_detail(problem, error.get("message"), error.get("errors"), error.get("suggested_fix"))
    return replace(problem, lacks_consent=lacks_consent, lacks_tool=lacks_tool, code=slug)


def read_execution(body: dict[str, Any]) -> Done | Problem:
    successful = body.get("successful", body.get("successfull"))  # Both spellings are sent.
    if successful is True:
        return Done(body.get("data"))
    if successful is not False:
        return Problem("Composio reported neither a result nor an error.", Fate.UNKNOWN)
    data = body["data"] if isinstance(body.get("data"), dict) else {}
    message = quote(body.get("error") or data.get("message")) or "The tool failed."
    status = 401 if body.get("auth_refresh_required") is True else _status(body, data, message)
    if status is None and reads_as_breakdown(message):
        return Problem(message, Fate.UNKNOWN, transient=True)
    return from_upstream(message, status)


def _status(body: dict[str, Any], data: dict[str, Any], message: str) -> int | None:
    """The status that the service behind the tool gave, from wherever Composio put it."""
    for stated in (data.get("status_code"), body.get("mercury_last_http_status_code")):
        if re.fullmatch(r"[45][0-9][0-9]", str(stated)):
            return int(str(stated))
    quoted = re.search(r"\b([45][0-9][0-9]) (?:Client|Server) Error", f"{data.get('http_error')} {message}")
    return int(quoted[1]) if quoted else None
