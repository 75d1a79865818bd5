"""What can be known of a tool before any call: its tier, and which of its arguments hold code."""

import re
from dataclasses import dataclass
from functools import lru_cache

from claw_core.language.lexicon import INTERPRETERS
from claw_core.language.tokenizer import first_sentence
from claw_core.language.tools import (
    INPUT_KEYS,
    NEUTRAL_VERBS,
    OTHER_LANGUAGES,
    SHELL_INPUT_KEYS,
    SHELL_KEYS,
    is_shell_tool,
    only_discusses_code,
    opening,
    verbs_of,
)
from claw_core.language.verbs import ALSO_NOUNS, ERASING_VERBS, RUNNING_VERBS, VERB_TIERS
from claw_core.supervision.risk.access import granted_access
from claw_core.supervision.risk.descriptions import completed_payment, stated_acts
from claw_core.supervision.risk.tiers import CODE, EFFECTS, MONEY, Risk, tier_of_act, with_phrasal_verbs
from claw_core.text import excerpt, word_set, words
from claw_core.tool import Tier

#: Verbs of reading that a tool may also use for the first half of a change, as in check_in or scan_and_fix.
_WEAK_READ_VERBS = word_set("check verify validate select scan filter render classify extract look")
#: Verbs that may produce an answer and store nothing. The description tells which.
_PRODUCING_VERBS = word_set("generate export convert request resolve open format load")
#: Verbs that mean a change even in the description of a tool that is named as a read.
_PLAIN_CHANGES = word_set(
    "update modify edit insert save upload mark move rename pay buy purchase charge refund deploy book"
)
#: A tool named for one of these may well say that it "removes" a thing from the trash.
_RESTORING_VERBS = word_set("restore untrash unarchive unhide unmute")

#: A tier, where it was read ("name" or "description"), and the words that gave it.
Evidence = tuple[Tier, str, str]

ACTION_KEYS = word_set("action actions operation operations op verb actiontype operationtype")
SQL_KEYS = word_set("sql sqlquery sqlstatement sqlstatements sqlcommand sqlscript rawsql")
STATEMENT_KEYS = word_set("query queries statement statements stmt q")

_SQL_NAMES = word_set(
    "sql postgres postgresql psql mysql mariadb sqlite duckdb mssql bigquery snowflake redshift"
)
_HTTP_NAMES = word_set("http https request requests curl fetch rest api")
_FILTERING = word_set("list search find count get")
_SAYS_SQL = re.compile(r"sql\b")
_SAYS_RUNS = re.compile(r"\b(?:run|execut|quer|input)")


def tool_tier(
    name: list[str], description: str = "", *, read_only: bool | None = None, destructive: bool = False
) -> Tier:
    """From the words of the name, the description and the vendor's metadata, which never lowers the others."""
    if destructive:
        return Tier.DESTRUCTIVE
    evidence = tool_evidence(name, description)
    if evidence is None:
        return Tier.READ_ONLY if read_only else Tier.WRITE
    return max(evidence[0], Tier.WRITE) if read_only is False else evidence[0]


def tool_evidence(name: list[str], description: str) -> Evidence | None:
    """What the name and the description show, or None if neither says what the tool does."""
    name = with_phrasal_verbs(name)
    verbs, text = verbs_of(name), opening(description)
    found = _from_verbs(name, verbs, text)
    if found and found[0] >= Tier.HIGH_IMPACT:
        return found
    if words := granted_access(name, verbs, text):
        return Tier.HIGH_IMPACT, "name" if granted_access(name, verbs, "") else "description", words
    is_read = bool(verbs) and all(VERB_TIERS[verb] is Tier.READ_ONLY for verb in verbs)
    is_named_as_read = is_read and _WEAK_READ_VERBS.isdisjoint(verbs)
    if words := completed_payment(text, is_named_as_read=is_named_as_read):
        return Tier.HIGH_IMPACT, "description", words
    return found


def _from_verbs(name: list[str], verbs: list[str], text: str) -> Evidence | None:
    named = _from_name(name, verbs)
    if not text or (named and named[0] is Tier.DESTRUCTIVE):
        return named
    if named and named[0] is Tier.READ_ONLY and _repeats_a_read(text, verbs):
        return named
    acts = stated_acts(text)
    if named and acts and _may_be_a_read(name, verbs, named[0], text) and _only_reads(acts):
        return Tier.READ_ONLY, "description", acts[0][0]
    found = named
    for act in acts:
        tier, words = tier_of_act(*act)
        if found is not None and tier <= found[0]:
            continue
        # An update that can "add or remove" a label is still an update.
        if (
            act is not acts[0]
            and act[0] == "remove"
            and named
            and named[0] > Tier.READ_ONLY
            and verbs != ["manage"]
        ):
            continue
        if named is None or _overrules(act, tier, name, verbs, named[0]):
            found = tier, "description", words
    return found


def _from_name(name: list[str], verbs: list[str]) -> Evidence | None:
    found: Evidence | None = None
    for verb in verbs:
        tier, words = tier_of_act(verb, name)
        if found is None or tier > found[0]:
            found = tier, "name", words
    if found is None or (
        found[0] < Tier.HIGH_IMPACT and ALSO_NOUNS.issuperset(verbs) and name[0] not in verbs
    ):
        for word in name:
            if word in INTERPRETERS:
                return Tier.HIGH_IMPACT, "name", word
    return found


def _repeats_a_read(text: str, verbs: list[str]) -> bool:
    """A short cut for most tools: both say "get", and no word of erasing is in sight."""
    if not text.startswith(("get", "list", "retriev", "fetch", "search", "return")):
        return False
    return "remove" not in text and not any(map(text.__contains__, ERASING_VERBS))


def _may_be_a_read(name: list[str], verbs: list[str], tier: Tier, text: str) -> bool:
    """Whether the name could be that of a thing, as order_status is, or promise only an answer."""
    # Every tool "returns" something, and one that "finds X and ..." does more than find.
    if len(verbs) != 1 or not INTERPRETERS.isdisjoint(name) or text.startswith("return"):
        return False
    if name[0] == "list":  # As in list_create_jobs.
        return True
    if " and " in first_sentence(text).partition(",")[0]:
        return False
    if tier is Tier.WRITE and (
        verbs[0] in _PRODUCING_VERBS or (verbs[0] in ALSO_NOUNS and verbs[0] != name[0])
    ):
        return True
    return verbs[0] in ALSO_NOUNS and name[-1] in ("status", "details", "info", "history", "summary", "stats")


def _only_reads(acts: list[tuple[str, list[str]]]) -> bool:
    return all(tier_of_act(*act)[0] is Tier.READ_ONLY for act in acts)


def _overrules(
    act: tuple[str, list[str]], tier: Tier, name: list[str], verbs: list[str], named: Tier
) -> bool:
    """Whether a description's higher tier counts against what the name says."""
    verb, things = act
    if tier is Tier.DESTRUCTIVE:
        return verb != "remove" or _RESTORING_VERBS.isdisjoint(verbs)
    if verb == "book" and ("meeting" in name or "event" in name):  # It takes a slot in a calendar, not money.
        return False
    if named is Tier.READ_ONLY:
        # A read may well "run a query" or "send a request".
        if verb in RUNNING_VERBS:
            return not (CODE.isdisjoint(things) and INTERPRETERS.isdisjoint(things))
        if verb in _PRODUCING_VERBS or "request" in things:
            return False
        may_be_a_noun = ALSO_NOUNS.issuperset(verbs) and name[0] not in verbs
        return verb in _PLAIN_CHANGES or verb in name or may_be_a_noun or _WEAK_READ_VERBS.issuperset(verbs)
    if named is Tier.OUTBOUND:  # To share a file is to "grant access", and still everyday work.
        return verb in _PLAIN_CHANGES or not MONEY.isdisjoint(things)
    return True


@dataclass(frozen=True, slots=True)
class Profile:
    label: str
    #: The tier without arguments.
    risk: Risk
    #: Whether the description alone accounts for that tier, so that a choice among its acts may lower it.
    is_described: bool
    #: Whether the tool only carries out its argument, which may then lower the tier.
    neutral: bool
    #: Argument names, squashed, each with how it is read: "shell", "sql" or "maybe sql".
    code_keys: dict[str, str]
    is_shell: bool
    #: Whether the code is run by something that is not read here, so that a harmless look proves nothing.
    foreign: bool
    is_http: bool
    #: Whether an `action` argument picks what to look for rather than what to do.
    filters: bool
    #: Whether it shows what a folder holds, and opens no file.
    only_lists: bool


@lru_cache(maxsize=2048)
def profile_of(name: str, description: str, tier: Tier | None) -> Profile:
    """`tier` is the catalog's, for a tool that is in one."""
    label, named, text = excerpt(name, 100), words(name), opening(description)
    acting = words(name.partition(".")[2]) if tier and "." in name else named
    verbs = verbs_of(acting)
    evidence = tool_evidence(acting, description)
    if evidence and tier in (None, evidence[0]):
        found, source, said = evidence
        risk = Risk(found, f'The {source} of {label} says "{said}", so it {EFFECTS[found]}.')
    elif tier:
        risk = Risk(tier, f"By its entry in the vendor's catalog, {label} {EFFECTS[tier]}.")
    else:
        risk = Risk(Tier.WRITE, f"Nothing says what {label} does, so it is taken to change something.")

    neutral = NEUTRAL_VERBS.issuperset(verbs) and risk.tier is not Tier.DESTRUCTIVE
    if evidence and evidence[0] > Tier.READ_ONLY:
        neutral = neutral and evidence[2] in NEUTRAL_VERBS | INTERPRETERS | {"send"}
    foreign = not OTHER_LANGUAGES.isdisjoint(named)
    is_shell = is_shell_tool(named, text)
    says_sql = _SAYS_SQL.search(text) and _SAYS_RUNS.search(text)
    is_sql = not _SQL_NAMES.isdisjoint(named) or bool(neutral and says_sql)

    keys: dict[str, str] = {}
    if not only_discusses_code(acting):
        keys = dict.fromkeys(SHELL_KEYS, "shell") | dict.fromkeys(SQL_KEYS, "sql")
        if is_shell and neutral and not foreign:
            keys |= dict.fromkeys(SHELL_INPUT_KEYS, "shell")
        elif is_sql:
            reading = "sql" if neutral and "natural language" not in text else "maybe sql"
            keys |= dict.fromkeys(STATEMENT_KEYS | INPUT_KEYS | {"command"}, reading)
        elif (neutral and verbs) or not {"db", "database"}.isdisjoint(named):
            keys |= dict.fromkeys(STATEMENT_KEYS, "maybe sql")
    only_reads = all(VERB_TIERS[verb] is Tier.READ_ONLY for verb in verbs)
    return Profile(
        label=label,
        risk=risk,
        is_described=evidence is not None and evidence[:2] == (risk.tier, "description"),
        neutral=neutral,
        code_keys=keys,
        is_shell=is_shell,
        foreign=foreign,
        is_http=not _HTTP_NAMES.isdisjoint(named),
        filters=only_reads and not _FILTERING.isdisjoint(verbs[:1]),
        only_lists=verbs in (["list"], ["ls"]),
    )
