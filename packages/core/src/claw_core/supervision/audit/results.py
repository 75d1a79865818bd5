"""Telling a failure that a tool returns in place of raising it."""

import json
import re
from collections.abc import Iterable, Mapping

_MAX_JSON_CHARACTERS = 20_000
_OPENING = re.compile(
    r"""[\s\[]*(?:
        (?:(?:tool|api|http|internal|unexpected|validation)\ )?(?:error|exception|fatal|failed|failure)
            (?:\ (?:code\ )?\d+)?\ ?(?:[:\]!]|-\ |\.?$)
      | (?-i:[A-Z][\w.]*(?:Error|Exception))[:(]
      | error\ (?:while|when|calling|executing|invoking|running|sending|creating|updating|deleting)\b
      | an\ (?:unexpected\ )?error\ (?:has\ )?occurred
      | (?:failed|unable)\ to\ \w
      | (?:permission|access)\ denied\b
      | traceback\ \(most\ recent
    )""",
    re.IGNORECASE | re.VERBOSE,
)
_SUCCESS_KEYS = ("success", "successful", "succeeded", "ok")
#: What an error's envelope holds. Any other key makes it a record that has an error or a status.
_ENVELOPE_KEYS = frozenset(
    {"error", "errors", "status", "status_code", "code", "message", "detail", "details", "reason", "type"}
    | {"hint", "request_id", "error_code", "error_type", "error_description", "retryable", "traceback"}
)


def reads_as_error(result: object, given: Iterable[object] = ()) -> bool:
    """Whether a result reports the call's own failure. Only its opening or its top level counts.

    An opening that repeats an argument in `given`, such as an issue's title, is no report.
    """
    if isinstance(result, str):
        opening = result[:200].strip()
        if not opening.startswith("{"):
            found = _OPENING.match(opening)
            return found is not None and not any(
                isinstance(text, str) and len(text.strip()) > found.end() and result.startswith(text)
                for text in given
            )
        if len(result) > _MAX_JSON_CHARACTERS:
            return False
        try:
            result = json.loads(result)
        except (ValueError, RecursionError):
            return False
    if not isinstance(result, Mapping):
        return isinstance(result, BaseException)
    flags = [result.get(key) for key in _SUCCESS_KEYS]
    if (
        any(flag is False for flag in flags)
        or result.get("isError") is True
        or result.get("is_error") is True
    ):
        return True
    if any(flag is True for flag in flags):
        return False
    status = result.get("status")
    failed = isinstance(status, str) and status.lower() in ("error", "failed", "failure")
    if not (failed or _is_filled(result.get("error")) or _is_filled(result.get("errors"))):
        return False
    return all(key in _ENVELOPE_KEYS or not _is_filled(value) for key, value in result.items())


def _is_filled(value: object) -> bool:
    # The truth of an arbitrary object, such as an array, can raise.
    return bool(value) if isinstance(value, str | int | list | tuple | Mapping) else value is not None
