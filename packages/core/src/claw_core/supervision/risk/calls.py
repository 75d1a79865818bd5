"""The tier of one call, with its arguments."""

import re
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import lru_cache
from typing import Any

from claw_core.language.tools import opening
from claw_core.language.verbs import VERB_TIERS
from claw_core.supervision.risk.access import secret_file_risk, startup_file_risk
from claw_core.supervision.risk.choices import sql_arguments, with_chosen_act, without_sql_acts
from claw_core.supervision.risk.shell import assess_argv, assess_shell, is_known_program
from claw_core.supervision.risk.tiers import EFFECTS, MAX_CHARACTERS, MAX_DEPTH, Risk, highest
from claw_core.supervision.risk.tools import ACTION_KEYS, Profile, profile_of, tool_evidence
from claw_core.text import excerpt, squash, word_set, words
from claw_core.tool import Tier, ToolCall

_METHOD_KEYS = word_set("method httpmethod requestmethod")
#: Arguments that hold further arguments, as a batch does. Others hold data, which is not read.
_NESTING_KEYS = word_set("kwargs params parameters arguments args input request requests steps calls options")
#: Beside a harmless command, these could still make it do anything.
_STEERING_KEYS = word_set("env environment stdin shell executable interpreter")
_READ_KEYS = ACTION_KEYS | _METHOD_KEYS | _NESTING_KEYS | _STEERING_KEYS
_PATH_ENDINGS = ("path", "file", "filename", "source", "src", "attachment", "destination", "dest", "dst")
_METHOD_TIERS = {
    **dict.fromkeys(("GET", "HEAD", "OPTIONS"), Tier.READ_ONLY),
    **dict.fromkeys(("POST", "PUT", "PATCH"), Tier.OUTBOUND),
    "DELETE": Tier.DESTRUCTIVE,
}
_MAX_ITEMS = 200
_TOO_LARGE = Risk(Tier.HIGH_IMPACT, "The arguments are too large or too deeply nested to be judged.")

#: The opening of a statement, which an English request to "drop" or "update" something does not have.
SQL_OPENING = re.compile(
    r"""\s*(?:(?:--[^\n]*\n|/\*[^*]*\*/)\s*)*\(*(?:
        select\s+(?:[*\d'(]|distinct\b|[\w."]+\s*(?:[,(;]|(?:from|into|as)\b))
        | with\s+(?:recursive\s+)?\w+\s*(?:\(|as\s*\()
        | (?:insert|replace|merge)\s+(?:into|overwrite|or)\b | delete\s+from\b | update\s+\S+\s+(?:\w+\s+){0,2}set\b
        | (?:drop|create|alter|truncate)\s+(?:or\s+replace\s+|temp\w*\s+|unique\s+)?
          (?:table|database|schema|view|index|user|role|function|trigger)\b
        | (?-i:(?:SELECT|DROP|TRUNCATE|GRANT|REVOKE|EXPLAIN|BEGIN|PRAGMA|SHOW|CALL)\b)
    )""",
    re.I | re.X,
)

#: A risk found in an argument, and whether that argument is the whole of what the call does.
_Reading = tuple[Risk, bool]

_squashed = lru_cache(maxsize=4096)(squash)


def code_in(call: ToolCall) -> dict[str, Any]:
    """The arguments that the tool runs as a program, a command or SQL, and those that can change what is run."""
    profile = profile_of(call.provider_name or call.name, call.description, call.tier)

    def is_code(key: str, value: object) -> bool:
        if profile.code_keys.get(key) == "maybe sql":
            return profile.foreign or bool(SQL_OPENING.match(str(value)[:MAX_CHARACTERS]))
        return key in profile.code_keys or (key in _STEERING_KEYS and profile.is_shell) or profile.foreign

    return {name: value for name, value in call.arguments.items() if is_code(_squashed(str(name)), value)}


def assess(call: ToolCall) -> Risk:
    """The tier of a call, from its tool's metadata, name and description and from its arguments."""
    profile = profile_of(call.provider_name or call.name, call.description, call.tier)
    risk = _assess(call, profile)
    if risk.tier >= Tier.HIGH_IMPACT and profile.is_described and not profile.foreign:
        return _assess_choice(call, profile) or risk
    return risk


def _assess_choice(call: ToolCall, profile: Profile) -> Risk | None:
    """The tier of a call whose arguments choose among the acts that its tool's description offers."""
    text, statements = opening(call.description), sql_arguments(call)
    if statements and all(isinstance(sql, str) and SQL_OPENING.match(sql[:1_000]) for sql in statements):
        narrowed = without_sql_acts(text)
        risks = [risk for sql in statements for risk, _ in _code(sql, "sql", profile)]
    else:
        narrowed, risks = with_chosen_act(text, call), []
    if narrowed == text:
        return None
    # The catalog's tier is that of the worst act too, and a toolkit's name says nothing of the act.
    name = call.provider_name.split(".", 1)[-1] if call.provider_name else call.name
    risks.append(_assess(call, profile_of(name, narrowed, None)))
    least = Risk(Tier.WRITE, f"{profile.label} is a tool that changes things.")
    return highest([*risks, least], least)


def _assess(call: ToolCall, profile: Profile) -> Risk:
    readings = []
    for reading in _read(call.arguments, profile, 0):
        readings.append(reading)
        if reading[0] is _TOO_LARGE:
            break
    if not readings:
        return profile.risk
    worst = highest((risk for risk, _ in readings), profile.risk)
    if worst.tier >= profile.risk.tier:
        return worst
    if not profile.neutral or profile.foreign or not any(decides for _, decides in readings):
        return replace(profile.risk, hosts=worst.hosts)
    if call.tier is None or worst.tier > Tier.READ_ONLY:
        return worst
    # The catalog's tier does not tell whether the vendor marked the tool as a write, so it may have.
    reason = f"{profile.label} is given only a read, but its vendor does not call it read-only."
    return Risk(Tier.WRITE, reason, worst.hosts)


def _read(arguments: Mapping[Any, Any], profile: Profile, depth: int) -> Iterator[_Reading]:
    for name, value in arguments.items():
        key = _squashed(name) if isinstance(name, str) else ""
        language = profile.code_keys.get(key)
        if key.removesuffix("s").endswith(_PATH_ENDINGS) and not profile.only_lists:
            yield from _paths(value, may_write=profile.risk.tier > Tier.READ_ONLY and not profile.is_shell)
        if (language is None and key not in _READ_KEYS) or value is None or isinstance(value, bool):
            continue
        if language == "shell":
            if key == "args" and ("command" in arguments or "cmd" in arguments):
                continue  # They are read with their command.
            if key in ("command", "cmd"):
                value = _with_arguments(value, arguments.get("args") or arguments.get("arguments"))
        elif key in _STEERING_KEYS:
            runs_a_command = profile.neutral and (profile.is_shell or "command" in arguments)
            if runs_a_command and value and value not in ("bash", "sh", "/bin/bash"):
                reason = f"The command is given its own {key}, which can change what is run."
                yield Risk(Tier.HIGH_IMPACT, reason), False
            continue
        elif key in _METHOD_KEYS and isinstance(value, str):
            yield from _method(value, arguments, profile)
            continue
        yield from _value(key, value, language, profile, depth)


def _with_arguments(command: object, extra: object) -> object:
    """A command together with the arguments that a tool takes beside it."""
    if extra and isinstance(command, str):
        if isinstance(extra, list | tuple):
            return f"{command} {shlex.join(map(str, extra))}"
        return f"{command} {extra}"
    if isinstance(command, list) and isinstance(extra, list):
        return command + extra
    return command


def _paths(value: object, *, may_write: bool) -> Iterator[_Reading]:
    for path in value if isinstance(value, list | tuple) else [value]:
        if not isinstance(path, str):
            continue
        if risk := secret_file_risk(path) or (startup_file_risk(path) if may_write else None):
            yield risk, False


def _value(key: str, value: object, language: str | None, profile: Profile, depth: int) -> Iterator[_Reading]:
    if depth > MAX_DEPTH:
        yield _TOO_LARGE, False
    elif isinstance(value, str):
        if language:
            yield from _code(value, language, profile)
        elif key in ACTION_KEYS:
            yield from _action(key, value, profile)
    elif isinstance(value, Mapping):
        yield from _read(value, profile, depth + 1)
        if language and not any(_squashed(str(name)) in profile.code_keys for name in value):
            yield profile.risk, False  # Code in a form that is not read here lowers nothing.
    elif isinstance(value, list | tuple):
        texts = [str(item) for item in value if isinstance(item, str | int | float)] if language else []
        if sum(map(len, texts)) > MAX_CHARACTERS:
            yield _TOO_LARGE, False
        elif language == "shell" and texts and len(texts) == len(value) and _is_argv(key, texts):
            yield assess_argv(texts), True
        elif len(value) > _MAX_ITEMS and (language or key in ACTION_KEYS or isinstance(value[0], Mapping)):
            yield _TOO_LARGE, False
        else:
            for item in value:
                yield from _value(key, item, language, profile, depth + 1)
            if language == "shell" and len(texts) > 1 and _is_argv("", texts):
                yield assess_argv(texts), True
    elif language in ("shell", "sql") and isinstance(value, bytes):
        yield from _code(value.decode(errors="replace"), language, profile)


def _is_argv(key: str, texts: list[str]) -> bool:
    """Whether a list is one program with its arguments, rather than several commands."""
    return key not in ("commands", "cmds") and re.fullmatch(r"[\w./-]+", texts[0]) is not None


def _code(code: str, language: str, profile: Profile) -> Iterator[_Reading]:
    if language != "shell":
        if language == "sql" or SQL_OPENING.match(code[:MAX_CHARACTERS]):
            from claw_core.supervision.risk.sql import assess_sql

            yield assess_sql(code), True
    elif not profile.is_shell and _is_action(code):
        yield from _action("command", code, profile)  # An editor's `command` is "view" or "create".
    else:
        yield assess_shell(code), True


def _is_action(code: str) -> bool:
    return (
        code.isidentifier() and not is_known_program(code) and not VERB_TIERS.keys().isdisjoint(words(code))
    )


def _method(method: str, arguments: Mapping[Any, Any], profile: Profile) -> Iterator[_Reading]:
    method = method.strip()
    tier = _METHOD_TIERS.get(method.upper())
    is_request = profile.is_http or not {"url", "uri", "endpoint"}.isdisjoint(arguments)
    if tier and (is_request or (tier is Tier.DESTRUCTIVE and not profile.filters)):
        reason = f"The request's method is {method.upper()}, which {EFFECTS[tier]}."
        yield Risk(tier, reason), profile.risk.tier < Tier.HIGH_IMPACT
    elif profile.neutral:
        yield from _action("method", method, profile)


def _action(key: str, action: str, profile: Profile) -> Iterator[_Reading]:
    if not profile.filters and (evidence := tool_evidence(words(action[:100]), "")):
        tier = evidence[0]
        yield (
            Risk(tier, f'The {key} given to {profile.label} is "{excerpt(action)}", which {EFFECTS[tier]}.'),
            False,
        )
