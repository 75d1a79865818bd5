"""The chat commands with which a person sees and answers their own waiting calls.

A reply quotes what strangers wrote, and goes where it may be rendered, and later read by a model as history.
"""

import json
import re
from collections.abc import Iterable

from claw_core.config.durations import seconds_in
from claw_core.errors import ClawError, NotFound
from claw_core.redaction import redact, redact_whole
from claw_core.supervision import markers
from claw_core.supervision.gate.approval import Approval, grouped
from claw_core.supervision.session import authors
from claw_core.supervision.supervisor import Supervisor, open_gate
from claw_core.supervision.verdict import Decision
from claw_core.text import visible
from claw_core.toolbox.approval_text import after_approving, remember_offer, untold_origins

APPROVAL_VERBS = ("approvals", "approve", "reject")

#: The ids of so many fit into one command.
_MOST_SHOWN = 10
_ID = re.compile(r"(?i)(ap_\w+),?")
_BRACKETED_ADDRESS = re.compile(r"<([\w.+-]{1,100}@[\w.-]{1,255})>")
#: These would end a code block, start a tag or a mention, or make a link that a chat fetches for its preview.
_ESCAPES = {"`": r"\u0060", "<": r"\u003c", "://": r":\/\/"}


def answer_approval_command(
    supervisor: Supervisor, prefix: str, verb: str, given: list[str], session_id: str, user_id: str
) -> str:
    """`prefix` is the command as it was typed, such as "/claw". `given` are the words after the verb."""
    ids, rest = _split(given)
    try:
        if verb == "approvals" and not given:
            reply = _listing(supervisor, prefix, user_id)
        elif verb == "approvals" and len(ids) == 1 and not rest:
            reply = _details(supervisor.approval(ids[0], user_id))
        elif verb == "approve" and ids:
            decision = Decision(True, remember=_how_long(rest), by=user_id)
            approvals = supervisor.answer(ids, decision, user_id=user_id)
            outlook = after_approving(approvals, was_to_remember=decision.remember is not None)
            reply = f"Approved:\n{_titles(approvals)}\n{outlook}"
        elif verb == "reject" and ids:
            decision = Decision(False, " ".join(rest), by=user_id)
            approvals = supervisor.answer(ids, decision, user_id=user_id)
            reply = f"Rejected:\n{_titles(approvals)}\nThe agent is told when it goes on."
        else:
            return _usage(prefix)
    except NotFound:
        return f"You have no such approval. See {prefix} approvals"
    except ClawError as error:  # It may name a call, or whoever answered it.
        reply = _quoted([str(error)])
    # If the application passes the reply back in the user's role, it is still not what the user wrote.
    authors.disown(open_gate(supervisor, session_id, user_id).log, reply)
    return reply


def _split(words: list[str]) -> tuple[list[str], list[str]]:
    """The ids that come first, and the words after them."""
    ids: list[str] = []
    for word in words:
        match = _ID.fullmatch(word)
        if match is None:
            break
        ids.append(match[1].lower())
    return list(dict.fromkeys(ids)), words[len(ids) :]


def _usage(prefix: str) -> str:
    return (
        f"Use {prefix} approvals [ID], {prefix} approve ID... [conversation, always, or a time such as 8h], "
        f"or {prefix} reject ID... [NOTE]."
    )


def _how_long(words: list[str]) -> str | float | None:
    text = " ".join(words)
    if not text:
        return None
    if text.lower() in ("conversation", "always"):
        return text.lower()
    try:
        # A bare number is more likely a slip than a count of seconds.
        if re.fullmatch(r"[0-9].*[A-Za-z]", text):
            return seconds_in(text)
    except ValueError:
        pass
    raise ClawError("Nothing was approved. After the ids, give conversation, always, or a time such as 8h.")


def _listing(supervisor: Supervisor, prefix: str, user_id: str) -> str:
    pending = supervisor.pending(user_id, limit=_MOST_SHOWN + 1)
    if not pending:
        return "No call of yours is waiting."
    parts = ["These calls wait for you."]
    for group in grouped(pending[:_MOST_SHOWN]):
        lines = [f"{approval.id}  {approval.title}" for approval in group]
        reasons = dict.fromkeys(reason for approval in group for reason in approval.reasons)
        lines += [f"Why it asks: {reason}" for reason in reasons]
        ids = " ".join(approval.id for approval in group)
        if offer := remember_offer(group):
            lines.append(f"After the ids, add {offer}")
        parts.append(_quoted(lines))
        if toolkit := group[0].consent_toolkit:
            parts += [f"{prefix} connect {toolkit}", f"Or, to go on without it: {prefix} reject {ids}"]
        else:
            parts.append(f"{prefix} approve {ids}")
    if len(pending) > _MOST_SHOWN:
        parts.append("More are waiting, and show when these are answered.")
    parts.append(f"To refuse, use reject in place of approve. For a call's arguments: {prefix} approvals ID")
    return "\n".join(parts)


def _details(approval: Approval) -> str:
    """A chat's history is kept, and sent to a model's provider, so the arguments' secrets are left out."""
    lines = [f"{approval.id}  {approval.title}", f"{approval.tool} ({approval.tier})"]
    for name, value in redact_whole(approval.arguments).items():
        lines.append(f"  {name}: {json.dumps(value, ensure_ascii=False)}")
    lines += [f"Why it asks: {reason}" for reason in approval.reasons]
    lines += untold_origins(approval)
    return f"{_quoted(lines)}\nIt is {approval.state}."


def _titles(approvals: list[Approval]) -> str:
    return _quoted(approval.title for approval in approvals)


def _quoted(lines: Iterable[str]) -> str:
    """As a code block in which nothing is markup, a link, a further line or claw's own marker."""
    text = "\n".join(visible(markers.escape(redact(line))) for line in lines)
    text = _BRACKETED_ADDRESS.sub(r"(\1)", text)  # It is so common that it should stay easy to read.
    for active, escape in _ESCAPES.items():
        text = text.replace(active, escape)
    return f"```\n{text}\n```"
