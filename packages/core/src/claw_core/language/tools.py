"""Reading a tool's name and description: its verbs, and the arguments that it hands to a shell."""

import re
from functools import lru_cache

from claw_core.language.morphology import noun_set
from claw_core.language.verbs import (
    ALSO_NOUNS,
    ERASING_VERBS,
    RUNNING_VERBS,
    VERB_KINDS,
    VERB_TIERS,
    ActionKind,
)
from claw_core.text import word_set, words
from claw_core.tool import Tier

#: Running one of these only reads.
LOOKUPS = noun_set("select search read report lookup")
#: A tool with no other verb only carries out what it is given.
NEUTRAL_VERBS = RUNNING_VERBS | word_set("query request make select read fetch")
#: A tool so named runs a language other than a POSIX shell's.
OTHER_LANGUAGES = word_set("python javascript js node ruby powershell pwsh windows repl interpreter")
SHELL_KEYS = word_set(
    "command commands cmd cmds argv commandline cmdline shellcommand bashcommand shellscript"
)
#: These hold code only for a tool that is known to run it. LangChain calls a lone argument __arg1.
INPUT_KEYS = word_set("input toolinput arg1 script code text line")
SHELL_INPUT_KEYS = INPUT_KEYS | {"args", "query"}

#: Verbs that count wherever they stand in a name.
_NEVER_NOUNS = (ERASING_VERBS - {"drop", "shred"}) | {"remove", "revoke"}
_CONJUNCTIONS = ("and", "or", "then")
_SHELL_NAMES = word_set("shell bash sh zsh terminal subprocess")
_SAYS_SHELL = re.compile(
    r"\b(?:shell|bash|terminal) (?:command|script)|\bin (?:a|the) (?:\w+ )?(?:shell|terminal)\b"
)
#: A tool with one of these in its name takes a command as a subject, and does not run it.
_DISCUSSING = word_set("search lookup validate lint checker translate docs documentation")

#: Far more than a model is shown by default. It bounds the work on a description of any size.
_READ_CHARACTERS = 4_000

# LlamaIndex puts `name(signature)` on the first line.
_SIGNATURE = re.compile(r"\s*[\w.-]+\(.*(?:\n|$)")
_LABEL = re.compile(
    r"\s*(?:\[[^\]]{0,30}\]|\([^)]{0,30}\)|(?:deprecated|beta|warning|note)\b[^:.]{0,60}[:.])"
)


def only_adds(name: list[str]) -> bool:
    """Whether a tool's name shows that it makes or sends something new, and changes nothing that is there."""
    changing = [verb for verb in verbs_of(name) if VERB_TIERS[verb] > Tier.READ_ONLY]
    return bool(changing) and all(map(_adds, changing))


def _adds(verb: str) -> bool:
    # Each may replace what has the same name.
    if verb in ("put", "save", "store", "upload", "copy", "import"):
        return False
    return verb in ("append", "new") or VERB_KINDS.get(verb) in (ActionKind.CREATE, ActionKind.SEND)


def verbs_of(name: list[str]) -> list[str]:
    """The words of a name that say what is done: the first verb, and those that cannot be its object."""
    known = [at for at, word in enumerate(name) if word in VERB_TIERS]
    if len(known) < 2:
        return [name[at] for at in known]
    first, last = known[0], len(name) - 1
    places = {first}
    if name[first] in RUNNING_VERBS and name[first + 1] in LOOKUPS and name[first + 1] in VERB_TIERS:
        places = {first + 1}
    elif name[first] in ALSO_NOUNS:
        # In email_search and order_list the verb comes after the thing.
        later = [at for at in known[1:] if name[at] not in ALSO_NOUNS or (at == last and name[at] == "list")]
        if later and _outranks(name, later[0], first):
            places = {later[0]}
    places.update(at for at in known[1:] if name[at] in _NEVER_NOUNS or name[at - 1] in _CONJUNCTIONS)
    if known[-1] == last and name[last] not in ALSO_NOUNS and (first > 0 or name[0] == "find"):
        places.add(last)
    return [name[at] for at in sorted(places)]


def _outranks(name: list[str], later: int, first: int) -> bool:
    """Whether a later word is the verb, and the first only the thing that it acts on."""
    tier = VERB_TIERS[name[first]]
    if tier is Tier.READ_ONLY:
        return True
    # A list can itself be trashed or pinned, but "order_list" lists orders.
    if name[later] == "list" and first == 0 and tier is Tier.DESTRUCTIVE:
        return False
    return later == first + 1


def opening(description: str) -> str:
    """The start of a description in lower case, without a signature or a label such as "Deprecated:".

    Descriptions are often wrapped, so only a blank line stays a line break.
    """
    signature = _SIGNATURE.match(description)
    start = signature.end() if signature else 0
    text = description[start : start + _READ_CHARACTERS].lower()
    if label := _LABEL.match(text):
        text = text[label.end() :]
    return "\n".join(" ".join(paragraph.split()) for paragraph in re.split(r"\n\s*\n", text.strip()))


def is_shell_tool(name: list[str], description: str) -> bool:
    """Whether the words of a name, or the `opening` of a description, say that the tool is a shell."""
    return not _SHELL_NAMES.isdisjoint(name) or bool(_SAYS_SHELL.search(description))


def only_discusses_code(name: list[str]) -> bool:
    """Whether a tool takes code as its subject, as a linter does, and does not run it."""
    return not _DISCUSSING.isdisjoint(name) and RUNNING_VERBS.isdisjoint(verbs_of(name))


@lru_cache(maxsize=2048)
def shell_arguments(tool_name: str, description: str) -> frozenset[str]:
    """The squashed names of the arguments that the tool may hand to a shell."""
    name = words(tool_name)
    action = words(tool_name.rpartition(".")[2])
    if only_discusses_code(action):
        return frozenset()
    only_runs = NEUTRAL_VERBS.issuperset(verbs_of(action)) and OTHER_LANGUAGES.isdisjoint(name)
    if only_runs and is_shell_tool(name, opening(description)):
        return SHELL_KEYS | SHELL_INPUT_KEYS
    return SHELL_KEYS
