"""Everyday turns of phrase, put as plain commands. Each keeps its place, so a question stays a question.

Do not add to them: people have more ways to ask than any list can hold, and the intent model reads them all.
"""

import re

from claw_core.language.addresses import PATH
from claw_core.language.lexicon import DAYS
from claw_core.language.tokenizer import lower_words
from claw_core.text import word_set

_WHO = r"((?:[\w#@'.-]+,? ){0,3}?[\w#@'.-]+)"
_NAME = r"(?-i:([A-Z][a-z]+))"
_SOME = r"([^.!?;\n]{1,80}?)"
_OPENING = r"(?:^|(?<=[.!?;] )|(?<=\n))((?:please |(?:can|could) you )?)"
_OCCASION = "invitation|invite|meeting|lunch|dinner|offer|proposal"
_NOTE = "(?:line|note|e?mail|message)"
_RECORD = "issue|ticket|bug|task"
_TIME = rf"{'|'.join(sorted(DAYS))}|tomorrow|slot|time|hours?|minutes|\d\d?(?::\d\d| ?[ap]m)"
#: A pattern that ignores case takes these for ASCII letters, and `lower` does not.
_LOOK_ALIKES = str.maketrans("\u0130\u0131\u017f", "iis")

#: Each opens with the words of which its pattern needs one. Most texts have none, and are spared the search.
_IDIOMS = [
    (word_set(cues), re.compile(pattern, re.IGNORECASE), plain)
    for cues, pattern, plain in (
        ("u", r"\b(can|could|would|will) u\b", r"\1 you"),
        ("shoot drop write", rf"\b(?:shoot|drop|write) (?!an? |up |down ){_WHO} an? (?:\w+ )?{_NOTE}\b", r"email \1 :"),
        ("follow reach check", r"\b(?:follow up with|reach out to|check (?:in )?with(?= (?-i:[A-Z])))\b", "contact"),
        ("touch write", r"\b(?:get in touch with|write to)\b", "contact"),
        ("reply", r"\breply-all\b", "reply all"),
        ("fwd", r"\bfwd\b(?!:)", "forward"),
        ("back", r"\b(?:write|get) back to\b", "reply to"),
        ("back", r"\bwrite (?!it |them |this |that )(\w+) back\b", r"reply to \1"),
        ("back", r"\b(?:write|get) back\b", "reply"),
        ("know", r"\blet (me|us) know\b", r"tell \1"),
        ("know", rf"\blet {_WHO} know\b(?! in\b)", r"tell \1 that"),
        ("know", rf"\blet {_WHO} know\b", r"tell \1"),
        ("update slack", r"\b(?:update|slack) (?=#\w)", "post in "),
        ("say", rf"{_OPENING}say (?:yes|no|thanks|thank you) to\b", r"\1reply to"),
        ("say", rf"{_OPENING}say {_SOME} (?:in|to) (?=#\w)", r"\1post in "),
        ("confirm", rf"{_OPENING}confirm {_SOME} with {_NAME}\b", r"\1reply to \3 about \2"),
        ("accept decline", rf"{_OPENING}(accept|decline) {_NAME}'s ({_OCCASION})\b", r"\1\2 \4, reply to \3 about \4"),
        ("sent wrote", rf"\b(e?mail|message|one) (?:that |which )?{_NAME} (?:sent|wrote)\b", r"\1 from \2"),
        ("pencil hold block", rf"\bpencil in\b|\b(?:hold|block)(?= (?:\w+ ){{0,2}}(?:{_TIME})\b)", "schedule event"),
        ("raise", rf"\braise (?=an? (?:\w+ )?(?:{_RECORD})\b)", "file "),
        ("report", r"\breport (?=(?:the|an?|this|that) (?:\w+ ){0,3}(?:bug|issue) (?:in|on) \w+/|an? bug\b)", "file "),
        ("turn", rf"\bturn {_SOME} into (?=(?:\w+ ){{0,2}}(?:{_RECORD}|event|doc|document|note)s?\b)",
         r"read \1, create "),
        ("pass", r"\bmake (?:the |all |my )?(?:\w+ )?tests? pass\b", "fix the code"),
        ("make", rf"\bmake (the {_SOME} (?:longer|shorter|earlier|later))\b", r"change \1"),
        ("summarize summarise translate extract",
         rf"\b(?:summari[sz]e|translate|extract) (?=[^!?;\n]{{1,80}}? (?:in)?to {PATH.pattern})", "save "),
    )
]  # fmt: skip


def in_plain_words(text: str) -> str:
    text = text.replace("\u2019", "'")
    words = set(lower_words(text if text.isascii() else text.translate(_LOOK_ALIKES)))
    for cues, pattern, plain in _IDIOMS:
        if not cues.isdisjoint(words):
            text = pattern.sub(plain, text)
    return text
