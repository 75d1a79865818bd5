"""The reasons to ask, for a person. A model knows its own steps and ids, and a person does not."""

import re
from collections.abc import Iterable, Sequence

from claw_core.redaction import redact
from claw_core.supervision.provenance.masking import Mask
from claw_core.supervision.provenance.tracker import in_a_reason
from claw_core.supervision.summary.action import app_and_action
from claw_core.supervision.summary.quoting import quoted
from claw_core.supervision.summary.seen import Seen, Title
from claw_core.supervision.summary.sentence import named
from claw_core.supervision.verdict import Doubt
from claw_core.text import visible, words

_STEP = re.compile(r"\bread in step (\d{1,9})\b")
#: Where provenance says that a value stood, as in "the body of a mail read in step 1".
_SOURCE = re.compile(
    r"(?<=comes only from )(?P<place>.+?)(?P<step> read in step \d{1,9})?(?=\.(?: Several|$))"
)
_TEXT_SOURCE = re.compile(r"(?<=from )text .+?(?=, which)|(?<=by )text .+?(?=, and you)")
_TOOL_NAME = r"[A-Za-z0-9_.-]{1,100}"
_MOST_ORIGINS = 50
_LONGEST_VALUE = 300


def reworded(reasons: Iterable[str], doubts: Sequence[Doubt], seen: Seen) -> list[str]:
    """The reasons with the tool in place of each step's number, and the title in place of each id."""
    by_reason = {doubt.reason: doubt for doubt in doubts}
    return [_reworded(by_reason.get(reason, Doubt(reason)), seen) for reason in reasons]


def origins_of(doubts: Sequence[Doubt], seen: Seen) -> list[dict[str, str]]:
    """Each value that is in doubt, with its argument and where it came from."""
    mask = Mask(seen.call.arguments)
    return [
        {
            "argument": visible(doubt.argument or ""),
            "value": visible(redact(mask.shown(doubt.value))[:_LONGEST_VALUE]),
            "source": _with_tools(_source(doubt, seen), seen),
        }
        for doubt in doubts[:_MOST_ORIGINS]
        if doubt.value is not None
    ]


def _reworded(doubt: Doubt, seen: Seen) -> str:
    reason = doubt.reason
    if doubt.kind in ("hook", "rule"):  # The application's own words.
        return reason
    if doubt.kind in ("unrequested", "forbidden", "used"):
        tool = seen.call.provider_name or seen.call.name
        reason = reason.replace(" ".join(words(tool)), " ".join(app_and_action(seen.call)[1]), 1)
    if doubt.value is not None:
        if found := _SOURCE.search(reason):
            reason = reason[: found.start()] + _source(doubt, seen) + reason[found.end() :]
        elif title := _title(doubt, seen):
            reason = reason.replace(in_a_reason(doubt.value), _a_thing(title), 1)
            reason = reason[0].upper() + reason[1:]
    return _with_tools(reason, seen)


def _source(doubt: Doubt, seen: Seen) -> str:
    if found := _SOURCE.search(doubt.reason):
        holder = seen.holder_of(doubt.value or "") if found["step"] else None
        if holder is None:
            return found[0]
        # The first thing that held it may not be the latest, so this does not say in which field it stood.
        if _tool_of_step(found["step"].rpartition(" ")[2], seen) != holder["tool"]:
            return f"{found[0]}, and also stands in {_a_thing(holder)}"
        return f"{found['place']} {named(holder)},{found['step']}"
    if found := _TEXT_SOURCE.search(doubt.reason):
        return found[0]
    if title := _title(doubt, seen):
        return f"{_a_thing(title)}, read with {visible(title['tool'])}"
    return "nothing that you typed, and no trustworthy field of a result"


def _a_thing(title: Title) -> str:
    return named(title) if title["text"] else f"the one {named(title)}"


def _title(doubt: Doubt, seen: Seen) -> Title | None:
    return seen.title_in(doubt.argument or "", doubt.value or "")


def _with_tools(text: str, seen: Seen) -> str:
    def with_tool(step: re.Match[str]) -> str:
        tool = _tool_of_step(step[1], seen)
        if tool is None:
            return "read earlier"
        return f"read with {tool if re.fullmatch(_TOOL_NAME, tool) else quoted(tool, 100)}"

    return _STEP.sub(with_tool, text)


def _tool_of_step(number: str, seen: Seen) -> str | None:
    with seen.log.state() as state:
        is_known = 0 < int(number) <= len(state.calls)
        return state.calls.records([int(number) - 1])[0].tool if is_known else None
