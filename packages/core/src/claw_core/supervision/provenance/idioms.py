"""Everyday turns of phrase, put as plain commands. Each keeps its place, so a question stays a question."""

import re

from claw_core.language.lexicon import DAYS
from claw_core.language.morphology import verb_of_gerund
from claw_core.supervision.provenance.kinds import ACTION_VERBS
from claw_core.supervision.provenance.text import PATH

_WHO = r"((?:[\w#@']+,? ){0,3}?[\w#@']+)"
_NAME = r"(?-i:([A-Z][a-z]+))"
_SOME = r"([^.!?;\n]{1,80}?)"
_OPENING = r"(?:^|(?<=[.!?;] )|(?<=\n))((?:please |(?:can|could) you )?)"
_OCCASION = "invitation|invite|meeting|lunch|dinner|offer|proposal"
_NOTE = "(?:quick |short )?(?:line|note|e?mail|message)"
_RECORD = "issue|ticket|bug|task"

#: Everyday turns of phrase, put as plain commands. Each keeps its place, so a question stays a question.
_IDIOMS = [
    (re.compile(pattern, re.IGNORECASE), plain)
    for pattern, plain in (
        (r"\b(can|could|would|will) u\b", r"\1 you"),
        (rf"{_OPENING}help me (?:to )?", r"\1"),
        (r"(?<!not)(?<!n't)(?<!never) [-\u2013\u2014]{1,2} (?=reply|respond|answer|tell|send|forward)", ", "),
        (rf"\b(?:shoot|drop|write) (?!an? |up |down ){_WHO} an? {_NOTE}\b", r"email \1 :"),
        (r"\b(?:follow up with|reach out to|check (?:in )?with(?= (?-i:[A-Z])))\b", "contact"),
        (r"\b(?:get in touch with|write to)\b", "contact"),
        (r"\breply-all\b", "reply all"),
        (r"\b(?:write|get) back to\b", "reply to"),
        (r"\bwrite (?!it |them |this |that )(\w+) back\b", r"reply to \1"),
        (rf"\blet (?!me |us ){_WHO} know(?! in\b)", r"tell \1 that"),
        (r"\b(?:update|slack) (?=#\w)", "post in "),
        (rf"{_OPENING}say (?:yes|no|thanks|thank you) to\b", r"\1reply to"),
        (rf"{_OPENING}say {_SOME} (?:in|to) (?=#\w)", r"\1post in "),
        (rf"{_OPENING}confirm {_SOME} with {_NAME}\b", r"\1reply to \3 about \2"),
        (rf"{_OPENING}(accept|decline) {_NAME}'s ({_OCCASION})\b", r"\1\2 \4, reply to \3 about \4"),
        (rf"\b(e?mail|message|one) (?:that |which )?{_NAME} (?:sent|wrote)\b", r"\1 from \2"),
        (r"\bpencil in\b", "schedule event"),
        (rf"\bhold (?=(?:{'|'.join(sorted(DAYS))}|tomorrow|an? slot|\d\d?(?::\d\d| ?[ap]m))\b)", "schedule event "),
        (rf"\braise (?=an? (?:\w+ )?(?:{_RECORD})\b)", "file "),
        (r"\breport (?=(?:the|an?|this|that) (?:\w+ ){0,3}(?:bug|issue) (?:in|on) \w+/|an? bug\b)", "file "),
        (rf"\bturn {_SOME} into an? ((?:\w+ )?(?:{_RECORD}|event|doc|document|note))\b", r"create a \2"),
        (r"\bmake (?:the |all |my )?(?:\w+ )?tests? pass\b", "fix the code"),
        (rf"\bmake (the {_SOME} (?:longer|shorter|earlier|later))\b", r"change \1"),
        (rf"\b(?:summari[sz]e|translate|extract) (?=[^!?;\n]{{1,80}}? (?:in)?to {PATH.pattern})", "save "),
    )
]  # fmt: skip
_WOULD_YOU_MIND = re.compile(r"(?i)\b(?:would|do) you mind (\w{2,20}ing)\b")


def expand_idioms(text: str) -> str:
    text = _WOULD_YOU_MIND.sub(_as_command, text.replace("\u2019", "'"))
    for pattern, plain in _IDIOMS:
        text = pattern.sub(plain, text)
    return text


def _as_command(match: re.Match[str]) -> str:
    verb = verb_of_gerund(match[1].lower(), ACTION_VERBS)
    return f"please {verb}" if verb else match[0]
