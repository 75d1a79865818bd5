"""What a message commands, and whether a tool is a way to do that."""

import re
import shlex
from dataclasses import dataclass

from claw_core.language.addresses import PATH, SOURCE_PATH, mask_addresses
from claw_core.language.lexicon import INTERPRETERS, MESSAGES, keywords
from claw_core.language.morphology import noun_set
from claw_core.language.verbs import VERB_TIERS, VERBS, verbs_requesting
from claw_core.supervision.intent.english.parser import Clause
from claw_core.supervision.intent.kinds import (
    ADDING,
    CHANGING,
    MAKING,
    REPLYING,
    SENDING,
    SHARING,
    ToolKind,
    singular,
    subjects_in,
)
from claw_core.text import word_set, words
from claw_core.tool import Tier, ToolCall

_CODING = verbs_requesting("code")
_ANSWERING = verbs_requesting("rsvp")
_WRITING = MAKING | ADDING | CHANGING
_ASKS_FOR_NOUN = {
    "star": word_set("label star"),
    "unstar": word_set("label star"),
    "react": word_set("reaction reactions"),
    "remember": word_set("memory memories"),
    "remind": word_set("todo"),
    **dict.fromkeys(("buy", "order", "purchase"), word_set("cart basket")),
}
ACTION_VERBS = word_set("give leave remember") | {
    verb.word for verb in VERBS if verb.request or (verb.tier or Tier.READ_ONLY) > Tier.READ_ONLY
}
_CODE_NOUNS = noun_set("code function module docstring comment version import variable class method test")
#: Every path has one, and it is far quicker to look for.
_ENDING = re.compile(r"\.[a-z]")
#: Verbs that say little without their object.
_GENERAL = word_set("create make add update change set file open")


@dataclass(frozen=True, slots=True)
class Act:
    """A verb, and the words that say what it is done to."""

    verb: str
    nouns: frozenset[str]


def is_action(clause: Clause) -> bool:
    """Whether a clause's verb changes something. "Tell me" does not."""
    return clause.verb in ACTION_VERBS and not (
        clause.verb in ("tell", "give", "ask", "answer", "inform") and clause.lower[:1] in (["me"], ["us"])
    )


def acts_in(clauses: list[Clause], *moods: str) -> list[Act]:
    """A command whose sentence does not say what it is about takes the nouns of the whole message."""
    commands = [clause for clause in clauses if clause.mood in moods and is_action(clause)]
    if not commands:
        return []
    nouns = {sentence: nouns_of(sentence) for sentence in {clause.sentence for clause in clauses}}
    everywhere = frozenset().union(*nouns.values())
    acts = []
    for verb, sentence in dict.fromkeys((clause.verb, clause.sentence) for clause in commands):
        own = nouns[sentence] - {verb}
        acts.append(Act(verb, own if subjects_in(own) else everywhere - {verb}))
    return list(dict.fromkeys(acts))


def nouns_of(text: str) -> frozenset[str]:
    text = mask_addresses(text)
    nouns = frozenset(map(singular, keywords(text)))
    if not _ENDING.search(text):
        return nouns
    if SOURCE_PATH.search(text):
        return nouns | {"file", "code"}
    return nouns | {"file"} if PATH.search(text) else nouns


def asks_for(act: Act, kind: ToolKind, tier: Tier) -> bool:
    verb = act.verb
    if tier >= Tier.HIGH_IMPACT:
        return verb in kind.verbs or VERB_TIERS.get(verb) is tier
    if _answers_invitation(act, kind):
        return True
    if kind.family == "draft":
        return verb in SENDING | {"draft"} or (verb in _WRITING and bool(act.nouns & (MESSAGES | {"draft"})))
    if kind.family == "send":
        writes = verb in ("write", "add", "leave") and act.nouns & MESSAGES and "draft" not in act.nouns
        return verb in SENDING or verb in SHARING or bool(writes)
    if kind.family == "share":
        return verb in SHARING or verb in ("add", "give", "grant", "include", "send")
    return _asks_for_change(act, kind)


def names_the_medium(act: Act, kind: ToolKind) -> bool:
    """Whether a command to send says that it means this very way to send."""
    own = kind.verbs | kind.nouns
    is_comment = act.verb in REPLYING and "comment" in own
    return act.verb in own or kind.has_any(act.nouns) or is_comment or _answers_invitation(act, kind)


def calls_for(act: Act, kind: ToolKind, tier: Tier) -> bool:
    """The same as `asks_for`, for a command in untrusted text. Most texts say to make or change something."""
    return asks_for(act, kind, tier) and (kind.family != "change" or kind.has_any(act.nouns))


def _answers_invitation(act: Act, kind: ToolKind) -> bool:
    responds = not {"respond", "rsvp"}.isdisjoint(kind.verbs | kind.nouns)
    return act.verb in _ANSWERING and "calendar" in kind.subjects and responds


def _asks_for_change(act: Act, kind: ToolKind) -> bool:
    verb = act.verb
    if _names_the_tool(act, kind):
        return True
    if verb not in _WRITING:
        # The verbs of a field that claw knows nothing of tell it little, so the thing that is named decides.
        return not kind.subjects and verb not in SENDING and kind.has_any(act.nouns)
    if verb in ("draft", "compose") and not kind.has_any(act.nouns):
        return False
    makes, changes, adds = (bool(kind.verbs & verbs) for verbs in (MAKING, CHANGING, ADDING))
    if verb in MAKING and changes and not (makes or adds or act.nouns & CHANGING):  # "Make a change" changes.
        return False
    adds_something_else = "add" in kind.verbs and not kind.subjects and not kind.has_any(act.nouns)
    if verb in CHANGING and not changes and ((makes and not adds) or adds_something_else):
        return False
    asked_about = subjects_in(act.nouns)
    if not asked_about or asked_about & kind.subjects or kind.has_any(act.nouns):
        return True
    # To create a branch is not to create a key, though claw knows nothing of keys.
    return not kind.subjects and not (verb in MAKING and (makes or adds) and kind.nouns)


def _names_the_tool(act: Act, kind: ToolKind) -> bool:
    """Whether the verb by itself points at this sort of tool."""
    verb = act.verb
    if "calendar" in kind.subjects and verb in ("invite", "remind", "schedule", "book", "block"):
        return True
    if "file" in kind.nouns and verb in _CODING and act.nouns & _CODE_NOUNS:
        return bool(kind.verbs & (CHANGING | {"write"}))
    if "file" in kind.nouns and verb == "export":
        return bool(kind.verbs & (MAKING | ADDING))
    # To remove a pin is to unpin.
    if verb == "remove" and any(f"un{noun}" in kind.verbs for noun in act.nouns):
        return True
    is_own_word = verb in kind.verbs | kind.nouns and verb not in _GENERAL
    return is_own_word or bool(kind.nouns & _ASKS_FOR_NOUN.get(verb, frozenset()) and kind.verbs & _WRITING)


def is_shell(tool_name: str) -> bool:
    return not (INTERPRETERS | {"command"}).isdisjoint(words(tool_name))


def only_commits(call: ToolCall) -> bool:
    """Whether a call runs `git add` and `git commit`, and nothing else."""
    command = call.arguments.get("command", call.arguments.get("cmd"))
    if not is_shell(call.provider_name or call.name) or not isinstance(command, str):
        return False
    if re.search(r"[$`<>|;\n]|(?<!&)&(?!&)", command):
        return False
    try:
        return all(
            shlex.split(part)[:2] in (["git", "add"], ["git", "commit"]) for part in command.split("&&")
        )
    except ValueError:
        return False
