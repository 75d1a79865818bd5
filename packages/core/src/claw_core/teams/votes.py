"""Reading a verifier's answer."""

import re

HOW_TO_VOTE = "Reply with APPROVE, or with REJECT: and what must change."

# The word stands alone: "Approve once it is fixed" and "Approved?" are no votes for it.
_APPROVAL = re.compile(
    r"(?i)[\s*_#>`\"'\[✅-]*approved?[*_`\"'\] \t]*(?:$|[\r\n.!:,;(\u2013\u2014-])(.*)", re.DOTALL
)
_TAKEN_BACK = re.compile(
    r"(?i)[\W_]*(?:(?:no|false)[*_ ]*(?:$|[\r\n.!,;:\u2013\u2014-])|(?:not|if|only|once|unless|provided|but|except)\b)"
)
_REJECTION = re.compile(r"\bREJECT(?:ED)?\b|(?i:\breject(?:ed)?[*_]*:)")


def approves(answer: str) -> bool:
    found = _APPROVAL.match(answer)
    return bool(found and not _TAKEN_BACK.match(found[1]) and not _REJECTION.search(found[1]))
