"""What a call did: its effect, and whether its result reports a failure that the tool did not raise."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice

from claw_core.language.morphology import noun_set, stems
from claw_core.language.tools import verbs_of
from claw_core.language.verbs import VERB_KINDS, VERB_TIERS, ActionKind
from claw_core.supervision.audit.actions import content_words, kind_of_nouns, singular
from claw_core.supervision.state.records import CallRecord
from claw_core.text import word_set, words
from claw_core.tool import Tier

_MAX_VALUES = 200
_MAX_DEPTH = 6
_KIND_OF_TIER = {
    Tier.READ_ONLY: ActionKind.READ,
    Tier.WRITE: ActionKind.CREATE | ActionKind.CHANGE,
    Tier.OUTBOUND: ActionKind.SEND,
    Tier.HIGH_IMPACT: ActionKind.PAY | ActionKind.BOOK | ActionKind.GRANT | ActionKind.RUN,
    Tier.DESTRUCTIVE: ActionKind.DELETE,
}
#: A call of any of these kinds can put the same entry in a calendar or on a page.
MAKING = ActionKind.CREATE | ActionKind.CHANGE | ActionKind.BOOK
#: A tool so named, or with such an argument, does whatever it is told.
_OPEN_NAMES = word_set(
    """shell bash sh zsh powershell terminal repl interpreter python exec execute eval run invoke agent subagent
    delegate handoff sql browser computer manage"""
)
_OPEN_ARGUMENTS = noun_set("command cmd script sql statement method")
_PROSE = noun_set("body content text message description subject note summary comment html")
_RECIPIENTS = noun_set(
    "to cc bcc recipient participant attendee user member channel email address contact payee"
)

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


@dataclass(frozen=True, eq=False)
class Effect:
    """What a call does, in the terms in which claims are made."""

    call: CallRecord
    #: Its place among the session's calls.
    step: int
    kind: ActionKind
    #: It may have done anything.
    is_open: bool
    verbs: frozenset[str]
    #: The other words of the tool's name.
    nouns: frozenset[str]
    noun_stems: frozenset[str]
    #: The arguments that say what is acted on, in lower case, and the stems of their words.
    values: frozenset[str]
    targets: frozenset[str]
    recipients: frozenset[str]
    #: The stem of every word of the name and the arguments.
    mentions: frozenset[str]

    @property
    def done(self) -> bool:
        return self.call.state == "done"

    @property
    def writes(self) -> bool:
        return self.is_open or bool(self.kind & ActionKind.WRITE)


def effect_of(call: CallRecord, step: int) -> Effect:
    name = words(call.tool)
    verbs = frozenset(
        verbs_of(name) or verbs_of([singular(word) for word in words(call.description[:40])[:1]])
    )
    nouns = content_words(call.tool) - verbs
    kind = ActionKind.NONE
    for verb in verbs:
        kind |= VERB_KINDS.get(verb) or _KIND_OF_TIER[VERB_TIERS[verb]]
    leaves = list(islice(_leaves(call.arguments), _MAX_VALUES))
    is_told = any(key <= _OPEN_ARGUMENTS for key, _ in leaves if key)
    is_open = not verbs or is_told or (kind is not ActionKind.READ and not _OPEN_NAMES.isdisjoint(name))
    if call.tier is Tier.READ_ONLY:
        # A scratch file is harmless, and so its tools count as reads. They still do what their verbs say.
        is_scratch = "file_path" in call.arguments and not verbs.isdisjoint(("write", "edit", "delete"))
        kind, is_open = kind if is_scratch else ActionKind.READ, False
    elif kind is ActionKind.READ:
        # A statement that changes data can go through a tool named "query".
        is_open |= call.tier is Tier.DESTRUCTIVE or "query" in verbs
    elif kind & (ActionKind.CREATE | ActionKind.SEND) and "draft" not in name:
        kind |= kind_of_nouns(nouns) & ~(ActionKind.SEND if call.tier is Tier.WRITE else ActionKind.NONE)
    values = frozenset(value for key, value in leaves if not key & _PROSE or key & {"id", "ids"})
    return Effect(
        call,
        step,
        kind,
        is_open,
        verbs,
        nouns,
        noun_stems=stems(nouns),
        values=frozenset(value.lower() for value in values),
        targets=stems(content_words(" ".join(values))),
        recipients=frozenset(value.lower() for key, value in leaves if key & _RECIPIENTS),
        mentions=stems(nouns.union(*(key | content_words(value) for key, value in leaves))),
    )


def may_repeat(call: CallRecord, earlier: CallRecord) -> bool:
    """Whether a write could do again what an earlier one did, in other words or through another tool."""
    effects = effect_of(call, 0), effect_of(earlier, 0)
    if call.tool == earlier.tool or any(effect.is_open for effect in effects):
        return True
    first, second = (effect.kind | _KIND_OF_TIER[effect.call.tier] for effect in effects)
    return bool(first & second) or bool(first & MAKING and second & MAKING)


def _leaves(
    value: object, key: frozenset[str] = frozenset(), depth: int = 0
) -> Iterator[tuple[frozenset[str], str]]:
    if depth > _MAX_DEPTH:
        return
    if isinstance(value, Mapping):
        for name, item in value.items():
            yield from _leaves(item, frozenset(words(str(name))), depth + 1)
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _leaves(item, key, depth + 1)
    elif isinstance(value, str):
        yield key, value[:300]
    elif isinstance(value, float) or (isinstance(value, int) and value.bit_length() < 128):
        yield key, str(value)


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
