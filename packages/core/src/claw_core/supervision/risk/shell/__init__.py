"""The tier of a shell command. Nothing here runs one."""

import re
from collections.abc import Iterator

from claw_core.supervision.risk.access import secret_file_risk
from claw_core.supervision.risk.shell.programs import (
    assess_program,
    is_listed,
    printing_environment,
    writing_to,
)
from claw_core.supervision.risk.shell.syntax import (
    UNKNOWN,
    Assignment,
    Command,
    Input,
    Opaque,
    Output,
    after_options,
    has_flag,
    operands,
    parts_of,
    runs,
    unjudged,
    values_of,
)
from claw_core.supervision.risk.tiers import MAX_CHARACTERS, MAX_DEPTH, Risk, highest
from claw_core.text import excerpt, word_set
from claw_core.tool import Tier

_READS = Risk(Tier.READ_ONLY, "The command only reads.")
_TOO_LARGE = Risk(Tier.HIGH_IMPACT, "The command is too long or too deeply nested to be judged.")

#: How many pipes and substitutions a script may have.
_MAX_JOINTS = 200

_SHELLS = word_set("sh bash zsh dash ksh ash")
#: Programs that run the rest of their arguments, with their options that take a value.
_WRAPPERS = {
    "sudo": "-u -g -h -p -C -D -R -T -U --user --group --host --prompt --chdir",
    "doas": "-u -C",
    "env": "-u -C --unset --chdir",
    "xargs": "-I -n -P -L -d -a -E -s --max-args --max-procs --delimiter --arg-file",
    "timeout": "-s -k --signal --kill-after",
    "nice": "-n --adjustment",
    "ionice": "-c -n",
    "stdbuf": "-i -o -e",
    "time": "-f -o --format --output",
    "watch": "-n --interval",
    "exec": "-a",
    **dict.fromkeys(("nohup", "setsid", "command", "builtin", "busybox"), ""),
}
#: Database clients, with the options that carry SQL. Without any, it follows the database's name.
_SQL_CLIENTS = {
    "psql": "-c --command",
    "mysql": "-e --execute --init-command",
    "mariadb": "-e --execute --init-command",
    "sqlcmd": "-Q -q",
    "sqlite3": "",
    "duckdb": "",
}
_OPENS_NO_FILE = word_set("ls stat test du echo printf basename dirname realpath readlink mkdir touch")
_SSH_VALUES = "-p -i -l -o -F -J -L -R -D -b -c -E -S"
_SYSTEM_FOLDERS = ("", "/bin", "/sbin", "/usr/bin", "/usr/sbin", "/usr/local/bin", "/opt/homebrew/bin")
#: Variables that make an innocent program run another.
_STEERING_VARIABLE = re.compile(
    r"(LD|DYLD|GIT|BASH|NODE|PYTHON|PERL|RUBY|LESS|NPM|npm|PIP|TAR|RIPGREP|XDG|SSH|SUDO|PS\d).*"
    r"|.*(PATH|PAGER|EDITOR|CONFIG|COMMAND|HOME|RC|\0.*)|path|IFS|ENV|SHELL(OPTS)?|VISUAL|BROWSER"
)


def assess_shell(script: str) -> Risk:
    """The worst of the things that a script does."""
    return _TOO_LARGE if len(script) > MAX_CHARACTERS else highest(_script(script, 0), _READS)


def assess_argv(argv: list[str]) -> Risk:
    """The same for a program and its arguments, which no shell will read."""
    size = sum(map(len, argv)) + len(argv)
    return _TOO_LARGE if size > MAX_CHARACTERS else highest(_run(argv, None, 0), _READS)


def runs_others(program: str) -> bool:
    """Whether a program runs the commands or the SQL that it is given."""
    return any(program in table for table in (_SHELLS, _WRAPPERS, _SQL_CLIENTS, ("eval", "ssh", "su")))


def is_known_program(word: str) -> bool:
    return runs_others(word) or word == "find" or is_listed(word.partition(".")[0])


def _script(script: str, depth: int) -> Iterator[Risk]:
    if sum(map(script.count, ("$(", "`", "|"))) > _MAX_JOINTS or "(" * (MAX_DEPTH + 1) in script:
        yield _TOO_LARGE
        return
    if UNKNOWN in script:
        yield Risk(Tier.HIGH_IMPACT, "The command runs text that is known only when it runs.")
        script = script.replace(UNKNOWN, "${unknown}")
    # Bash joins a word that is split over two lines, and the grammar does not.
    readings = [script, script.replace("\\\n", "")] if re.search(r"\S\\\n", script) else [script]
    for reading in readings:
        for part in parts_of(reading):
            match part:
                case Command(argv, stdin):
                    yield from _run(argv, stdin, depth)
                case Output(path):
                    yield writing_to(path)
                case Input(path):
                    yield secret_file_risk(path) or _READS
                case Assignment(name):
                    yield from _setting(name)
                case Opaque(why):
                    yield Risk(Tier.HIGH_IMPACT, f"The command {why}, so what it does cannot be judged.")


def _setting(name: str) -> Iterator[Risk]:
    if _STEERING_VARIABLE.fullmatch(name):
        yield Risk(Tier.HIGH_IMPACT, f"The command sets {excerpt(name)}, which can change what is run.")


def _run(argv: list[str], stdin: str | None, depth: int) -> Iterator[Risk]:
    if depth > MAX_DEPTH:
        yield _TOO_LARGE
        return
    if not argv:
        return
    folder, _, program = argv[0].rpartition("/")
    program, args = program.lower().removesuffix(".exe"), argv[1:]
    if UNKNOWN in program:
        yield Risk(Tier.HIGH_IMPACT, "The command's program is known only when it runs.")
        return
    if folder not in _SYSTEM_FOLDERS:
        yield unjudged(argv[0])
    depth += 1
    if program in _WRAPPERS:
        yield from _wrapper(program, args, stdin, depth)
    elif program in _SHELLS:
        yield from _shell(program, args, stdin, depth)
    elif program in _SQL_CLIENTS:
        yield from _sql_client(program, args, stdin)
    elif program == "find":
        yield from _find(args, depth)
    elif program == "eval":
        yield from _script(" ".join(args), depth)
    elif program == "set":
        yield _READS if args else printing_environment(program)
    elif program == "su":
        yield unjudged(program)
        for script in values_of(args, "-c --command"):
            yield from _script(script, depth)
    elif program == "ssh":
        yield runs(program, Tier.HIGH_IMPACT, "acts on another machine")
        remote = after_options(after_options(args, _SSH_VALUES)[1:], _SSH_VALUES)
        yield from _script(" ".join(remote) or stdin or "", depth)
    else:
        yield from assess_program(program, args)
        if program not in _OPENS_NO_FILE:
            yield from filter(None, map(secret_file_risk, args))
        if program in ("docker", "podman", "kubectl", "uv", "poetry") and args[:1] in (["exec"], ["run"]):
            # Where the inner command starts depends on options that are not listed here.
            start = next((at for at in range(1, len(args)) if is_known_program(args[at])), len(args))
            yield from _run(args[start:], stdin, depth)


def _wrapper(program: str, args: list[str], stdin: str | None, depth: int) -> Iterator[Risk]:
    inner = after_options(args, _WRAPPERS[program])
    own = args[: len(args) - len(inner)]
    if program == "command" and has_flag(own, "-v -V"):
        return
    if program == "timeout":
        inner = inner[1:]
    elif program == "time":
        yield from map(writing_to, values_of(own, "-o --output"))
    elif program == "env" and has_flag(own, "-S --split-string"):
        yield unjudged("env -S")
        yield from _script(" ".join([*list(values_of(args, "-S --split-string"))[:1], *inner[1:]]), depth)
        return
    elif program == "watch":
        yield from _script(" ".join(inner), depth)
        if len(inner) == 1 or not has_flag(own, "-x --exec"):
            return
    elif program == "xargs" and inner:
        marker = next(values_of(own, "-I --replace"), "") or ("{}" if has_flag(own, "-i --replace") else "")
        inner = [arg.replace(marker, UNKNOWN) for arg in inner] if marker else [*inner, UNKNOWN]
    while inner and re.match(r"\w+=", inner[0]):
        yield from _setting(inner[0].partition("=")[0])
        inner = inner[1:]
    if program == "env" and not inner:
        yield printing_environment(program)
    risk = highest(_run(inner, stdin, depth), _READS)
    yield risk
    if program in ("sudo", "doas") and (
        risk.tier > Tier.READ_ONLY or not inner or has_flag(own, "-e --edit")
    ):
        yield runs(program, Tier.HIGH_IMPACT, "makes changes as another user")


def _shell(program: str, args: list[str], stdin: str | None, depth: int) -> Iterator[Risk]:
    rest = after_options(args, "-o -O --rcfile --init-file")
    own = args[: len(args) - len(rest)]
    if has_flag(own, "--rcfile --init-file"):
        yield unjudged(f"{program} with a start-up file")
    if rest and has_flag(own, "-c"):
        yield from _script(rest[0], depth)
    elif not rest and stdin not in (None, UNKNOWN):
        yield from _script(stdin or "", depth)
    else:
        yield unjudged(f"{program} on a script that is not shown")


def _find(args: list[str], depth: int) -> Iterator[Risk]:
    yield runs("find", Tier.READ_ONLY)
    remaining = iter(args)
    for arg in remaining:
        if arg == "-delete":
            yield runs("find -delete", Tier.DESTRUCTIVE, "deletes files")
        elif arg in ("-exec", "-execdir", "-ok", "-okdir"):
            inner: list[str] = []
            for word in remaining:
                if word == ";" or (word == "+" and inner[-1:] == [f"./{UNKNOWN}"]):
                    break
                # A found path never starts with a dash, so it cannot pass for an option.
                inner.append(word.replace("{}", f"./{UNKNOWN}"))
            yield from _run(inner, None, depth)
        elif arg in ("-fprint", "-fprint0", "-fprintf", "-fls"):
            yield writing_to(next(remaining, ""))
        elif arg in ("-name", "-iname", "-path", "-regex", "-newer"):
            next(remaining, None)
        elif arg.lstrip("-").startswith(UNKNOWN):
            yield runs("find", Tier.HIGH_IMPACT, "is given an argument that is known only when it runs")


def _sql_client(program: str, args: list[str], stdin: str | None) -> Iterator[Risk]:
    from claw_core.supervision.risk.sql import assess_sql

    if flags := _SQL_CLIENTS[program]:
        statements = list(values_of(args, flags))
    else:
        statements = [*operands(args, "-cmd -c -separator")[1:], *values_of(args, "-cmd")]
        statements += [args[at + 1] for at, arg in enumerate(args[:-1]) if arg == "-c"]
    if stdin is not None:
        statements.append(stdin)
    if program == "psql":
        yield from map(writing_to, values_of(args, "-o --output -L --log-file"))
    reads_file = any(arg.startswith(("-f", "--file", "-i", "--pager")) and "=" not in arg[7:] for arg in args)
    if reads_file or any(values_of(args, "-f --file --pager")) or not statements:
        yield unjudged(f"{program} on SQL that is not shown")
    for sql in statements:
        if re.fullmatch(r"\s*(\\(d[a-z]?\+?|l)|\.tables|\.schema)( [\w.]+)?\s*", sql):
            continue
        if UNKNOWN in sql or re.search(r"\\[!a-z.]", sql):  # The client's own commands can run a shell.
            yield unjudged(f"{program} on text that is not plain SQL")
        yield assess_sql(sql.replace(UNKNOWN, "unknown"))
