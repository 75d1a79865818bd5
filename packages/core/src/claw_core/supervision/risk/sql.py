"""The tier of some SQL. Importing this loads sqlglot."""

import logging
import re
from collections.abc import Iterator
from contextvars import ContextVar
from itertools import accumulate
from typing import TYPE_CHECKING

from sqlglot import Dialect, exp
from sqlglot.errors import TokenError

from claw_core.supervision.risk.tiers import MAX_CHARACTERS, MAX_DEPTH, Risk, highest
from claw_core.text import excerpt, word_set
from claw_core.tool import Tier

if TYPE_CHECKING:
    from sqlglot.tokenizer_core import Token

_READS = Risk(Tier.READ_ONLY, "The SQL only reads.")
_UNREADABLE = Risk(Tier.HIGH_IMPACT, "The SQL does not parse, so what it does cannot be judged.")
_TOO_LARGE = Risk(Tier.HIGH_IMPACT, "The SQL is too long or too deeply nested to be judged.")

_DIALECTS = ("postgres", "mysql", "sqlite", "tsql", "bigquery", "snowflake")
#: Databases disagree on where such a quote or comment ends, so one may run what another skips.
_AMBIGUOUS = re.compile(r"[\\#$`\[]|/\*|--|//")
_EXPLAIN = re.compile(r"explain\b\s*((?:\([\w\s,]*\)|analy[sz]e\b|verbose\b|query\s+plan\b|\s)*)", re.I)

_BY_KEYWORD = {
    keyword: Risk(tier, f"The SQL runs {keyword.upper()}, which {effect}.")
    for keywords, tier, effect in (
        ("drop truncate delete purge", Tier.DESTRUCTIVE, "deletes data"),
        ("revoke kill shutdown", Tier.DESTRUCTIVE, "ends access or running work"),
        ("grant", Tier.HIGH_IMPACT, "grants access"),
        ("call exec execute do", Tier.HIGH_IMPACT, "runs code that cannot be judged"),
        ("copy load attach", Tier.HIGH_IMPACT, "reaches the server's files or programs"),
        ("vacuum analyze reindex refresh comment replace", Tier.WRITE, "changes the database"),
        ("show", Tier.READ_ONLY, "only reads"),
    )
    for keyword in keywords.split()
}
_READING_STATEMENTS = exp.Query, exp.Values, exp.Describe, exp.Use, exp.Transaction, exp.Commit, exp.Rollback
_PLAIN_OBJECTS = word_set("table view index schema database sequence type")
_READING_PRAGMAS = word_set(
    "table_info table_xinfo table_list index_list index_info foreign_key_list database_list integrity_check"
)
#: Built-in functions that sqlglot does not know by name. Any other may be the user's own, and do anything.
_PURE_FUNCTIONS = re.compile(
    r"now|age|version|date(time)?|time|julianday|strftime|unixepoch|total|typeof|printf|instr|cardinality"
    r"|make_(date|interval)|curdate|(jsonb?|array|regexp|string|to|row_to|st)_\w+|pg_(\w+_size|size_pretty|typeof)"
)

# sqlglot logs the statements that it cannot fully read, and they may hold secrets.
_parsing = ContextVar("claw_parsing_sql", default=False)
logging.getLogger("sqlglot").addFilter(lambda record: not _parsing.get())


def assess_sql(sql: str) -> Risk:
    """The worst of the statements in `sql`, in whichever dialect they are read."""
    if len(sql) > MAX_CHARACTERS:
        return _TOO_LARGE
    risks = []
    if re.search(r"/\*M?!", sql):
        risks.append(Risk(Tier.HIGH_IMPACT, "The SQL has a /*! comment, whose content MySQL runs."))
    ambiguous = _AMBIGUOUS.search(sql)
    understood = False
    reset = _parsing.set(True)
    try:
        for dialect in _DIALECTS:
            found = list(_read(sql, Dialect.get_or_raise(dialect)))
            risks += [risk for risk in found if risk is not _UNREADABLE]
            understood = understood or _UNREADABLE not in found
            if _TOO_LARGE in found or (understood and not ambiguous):
                break
    finally:
        _parsing.reset(reset)
    return highest(risks if understood else [*risks, _UNREADABLE], _READS)


def _read(sql: str, dialect: Dialect) -> Iterator[Risk]:
    tokenizer = dialect.tokenizer()
    try:
        tokens = tokenizer.tokenize(sql)
    except TokenError:  # A server still runs the statements before an unclosed quote.
        tokens = tokenizer.tokens
        yield _UNREADABLE
    steps = ((token.text in "([") - (token.text in ")]") for token in tokens if len(token.text) == 1)
    if max(accumulate(steps), default=0) > MAX_DEPTH:
        yield _TOO_LARGE
        return
    start = 0
    semicolons = [at for at, token in enumerate(tokens) if token.token_type.name == "SEMICOLON"]
    for end in [*semicolons, len(tokens)]:
        if end > start:
            stop = tokens[end].start if end < len(tokens) else len(sql)
            yield _statement(tokens[start:end], sql, stop, dialect)
        start = end + 1


def _statement(tokens: list["Token"], sql: str, stop: int, dialect: Dialect) -> Risk:
    keyword = tokens[0].text.lower()
    if keyword in _BY_KEYWORD:
        return _BY_KEYWORD[keyword]
    if keyword == "explain":
        explain = _EXPLAIN.match(sql, tokens[0].start, stop)
        if not explain or sql[explain.end() : stop].lower().count("explain") > MAX_DEPTH:
            return _UNREADABLE
        risk = highest(_read(sql[explain.end() : stop], dialect), _UNREADABLE)
        # With ANALYZE the statement is really run.
        runs = "analy" in sql[tokens[0].start : stop].lower()
        return risk if runs or risk.tier is Tier.HIGH_IMPACT else _READS
    try:
        # Some input, such as a chain of bare JOINs, makes the parser backtrack without end.
        trees = dialect.parser(max_nodes=1000 + 10 * len(tokens)).parse(tokens, sql)
        return highest((risk for tree in trees if tree for risk in _tree(tree)), _UNREADABLE)
    except Exception:  # On odd input sqlglot raises more than ParseError.
        return _UNREADABLE


def _tree(tree: exp.Expr) -> Iterator[Risk]:
    if isinstance(tree, exp.Pragma):
        name = re.match(r"\w*", tree.this.sql().lower())
        if not name or name[0] not in _READING_PRAGMAS:
            yield Risk(Tier.WRITE, "The SQL runs a PRAGMA that may change the database's settings.")
        yield _READS
        return
    if isinstance(tree, _READING_STATEMENTS):
        yield _READS
    elif isinstance(tree, exp.Set):
        if re.search(r"\b(global|persist|password|role|authorization)\b", tree.sql(), re.I):
            yield Risk(Tier.HIGH_IMPACT, "The SQL changes the server's settings or who it runs as.")
        yield Risk(Tier.WRITE, "The SQL changes a setting.")
    elif not isinstance(tree, exp.DML | exp.Create | exp.Alter):
        yield _UNREADABLE
        return
    for node in tree.walk():
        if risk := _node(node):
            yield risk


def _node(node: object) -> Risk | None:
    match node:
        case exp.Delete() | exp.Drop() | exp.DropPartition():
            return _BY_KEYWORD["delete" if isinstance(node, exp.Delete) else "drop"]
        case exp.When() if node.args["then"].name.lower() == "delete":
            return _BY_KEYWORD["delete"]
        case exp.Update() if not isinstance(node.parent, exp.When):
            where = node.args.get("where")
            if where is None or _holds_for_every_row(where.this):
                return Risk(
                    Tier.DESTRUCTIVE, "The SQL runs UPDATE with no WHERE that limits it to some rows."
                )
            return Risk(Tier.WRITE, "The SQL runs UPDATE, which changes rows.")
        case exp.Insert() if node.args.get("overwrite"):
            return Risk(Tier.DESTRUCTIVE, "The SQL runs INSERT OVERWRITE, which replaces a table's rows.")
        case exp.Create() if node.args.get("replace") and node.kind in ("TABLE", "SCHEMA", "DATABASE"):
            return Risk(Tier.DESTRUCTIVE, "The SQL runs CREATE OR REPLACE, which discards the old data.")
        case exp.Create() | exp.Alter() if (node.kind or "").lower() not in _PLAIN_OBJECTS:
            return Risk(
                Tier.HIGH_IMPACT, f"The SQL defines a {node.kind}, which can run code or grant access."
            )
        case exp.Insert() | exp.Merge() | exp.Create() | exp.Alter():
            return Risk(Tier.WRITE, f"The SQL runs {node.key.upper()}, which changes the database.")
        case exp.Into():
            return Risk(Tier.WRITE, "The SQL runs SELECT INTO, which stores its result.")
        case exp.NextValueFor():
            return Risk(Tier.WRITE, "The SQL advances a sequence.")
        case exp.Anonymous() if not _PURE_FUNCTIONS.fullmatch(node.name.lower()):
            return Risk(Tier.HIGH_IMPACT, f"The SQL calls {excerpt(node.name)}(), whose effects are unknown.")
        case exp.Command():
            return _UNREADABLE
    return None


def _holds_for_every_row(condition: exp.Expr) -> bool:
    match condition:
        case exp.Paren():
            return _holds_for_every_row(condition.this)
        case exp.Or():
            return any(map(_holds_for_every_row, condition.flatten()))
        case exp.And():
            return all(map(_holds_for_every_row, condition.flatten()))
        case exp.EQ() | exp.GTE() | exp.LTE() | exp.NullSafeEQ() if condition.this == condition.expression:
            return True
        case exp.Like() | exp.ILike() if set(condition.expression.name) == {"%"}:
            return True
    return condition.find(exp.Column) is None
