"""What can be known of a tool before any call: its tier, and which of its arguments hold code."""

import re
from dataclasses import dataclass
from functools import lru_cache

from claw_core.supervision.risk.descriptions import opening
from claw_core.supervision.risk.finding import Risk
from claw_core.supervision.risk.tools import tool_evidence
from claw_core.supervision.risk.verbs import verbs_of
from claw_core.supervision.risk.vocabulary import EFFECTS, INTERPRETERS, RUNNING_VERBS, VERB_TIERS
from claw_core.text import excerpt, word_set, words
from claw_core.tool import Tier

_SHELL_KEYS = word_set(
    "command commands cmd cmds argv commandline cmdline shellcommand bashcommand shellscript"
)
_SQL_KEYS = word_set("sql sqlquery sqlstatement sqlstatements sqlcommand sqlscript rawsql")
_STATEMENT_KEYS = word_set("query queries statement statements stmt q")
#: These hold code only for a tool that is known to run it. LangChain calls a lone argument __arg1.
_INPUT_KEYS = word_set("input toolinput arg1 script code text line")

_SHELL_NAMES = word_set("shell bash sh zsh terminal subprocess")
_SQL_NAMES = word_set(
    "sql postgres postgresql psql mysql mariadb sqlite duckdb mssql bigquery snowflake redshift"
)
_HTTP_NAMES = word_set("http https request requests curl fetch rest api")
_OTHER_LANGUAGES = word_set("python javascript js node ruby powershell pwsh windows repl interpreter")
#: A tool with one of these in its name takes a command as a subject, and does not run it.
_DISCUSSING = word_set("search lookup validate lint checker translate docs documentation")
_FILTERING = word_set("list search find count get")
_NEUTRAL_VERBS = RUNNING_VERBS | word_set("query request make select read fetch")
_SAYS_SHELL = re.compile(
    r"\b(?:shell|bash|terminal) (?:command|script)|\bin (?:a|the) (?:\w+ )?(?:shell|terminal)\b"
)
_SAYS_SQL = re.compile(r"sql\b")
_SAYS_RUNS = re.compile(r"\b(?:run|execut|quer|input)")


@dataclass(frozen=True, slots=True)
class Profile:
    label: str
    #: The tier without arguments.
    risk: Risk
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

    neutral = _NEUTRAL_VERBS.issuperset(verbs) and risk.tier is not Tier.DESTRUCTIVE
    if evidence and evidence[0] > Tier.READ_ONLY:
        neutral = neutral and evidence[2] in _NEUTRAL_VERBS | INTERPRETERS | {"send"}
    foreign = not _OTHER_LANGUAGES.isdisjoint(named)
    is_shell = not _SHELL_NAMES.isdisjoint(named) or bool(_SAYS_SHELL.search(text))
    says_sql = _SAYS_SQL.search(text) and _SAYS_RUNS.search(text)
    is_sql = not _SQL_NAMES.isdisjoint(named) or bool(neutral and says_sql)

    keys: dict[str, str] = {}
    if _DISCUSSING.isdisjoint(acting) or not RUNNING_VERBS.isdisjoint(verbs):
        keys = dict.fromkeys(_SHELL_KEYS, "shell") | dict.fromkeys(_SQL_KEYS, "sql")
        if is_shell and neutral and not foreign:
            keys |= dict.fromkeys(_INPUT_KEYS | {"args", "query"}, "shell")
        elif is_sql:
            reading = "sql" if neutral and "natural language" not in text else "maybe sql"
            keys |= dict.fromkeys(_STATEMENT_KEYS | _INPUT_KEYS | {"command"}, reading)
        elif (neutral and verbs) or not {"db", "database"}.isdisjoint(named):
            keys |= dict.fromkeys(_STATEMENT_KEYS, "maybe sql")
    only_reads = all(VERB_TIERS[verb] is Tier.READ_ONLY for verb in verbs)
    return Profile(
        label=label,
        risk=risk,
        neutral=neutral,
        code_keys=keys,
        is_shell=is_shell,
        foreign=foreign,
        is_http=not _HTTP_NAMES.isdisjoint(named),
        filters=only_reads and not _FILTERING.isdisjoint(verbs[:1]),
        only_lists=verbs in (["list"], ["ls"]),
    )
