"""The tier of each known program, given its arguments."""

import posixpath
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from claw_core.language.verbs import VERB_TIERS
from claw_core.supervision.risk.access import startup_file_risk
from claw_core.supervision.risk.shell.syntax import (
    UNKNOWN,
    after_options,
    has_flag,
    operands,
    runs,
    unjudged,
    values_of,
)
from claw_core.supervision.risk.tiers import Risk
from claw_core.text import excerpt, word_set
from claw_core.tool import Tier

#: No argument makes one of these change anything.
_READERS = word_set(
    """ls cat head tail wc grep egrep fgrep zgrep zcat echo pwd cd whoami id groups uname which whereis type
    stat du df free ps pgrep top uptime cut tr diff cmp comm paste join nl tac rev column fold seq
    basename dirname realpath readlink true false : sleep jq md5sum sha1sum sha256sum shasum cksum od hexdump
    strings lsof lsblk lscpu nproc netstat who cal expr exit wait pushd popd more"""
)
_LOOK_UP_HOSTS = word_set("dig nslookup host ping")
_WRITERS = word_set("mkdir touch cp mv ln tee mktemp gzip gunzip bzip2 xz unzip patch")
_FIXED = {
    program: runs(program, tier, effect)
    for programs, tier, effect in (
        ("rm rmdir unlink shred srm del erase rd remove-item", Tier.DESTRUCTIVE, "deletes files"),
        ("truncate mkfs mkswap wipefs blkdiscard fdisk sfdisk parted", Tier.DESTRUCTIVE, "erases data"),
        ("dropdb dropuser userdel groupdel", Tier.DESTRUCTIVE, "deletes a database or an account"),
        ("kill pkill killall shutdown reboot halt poweroff", Tier.DESTRUCTIVE, "ends running work"),
        ("chmod chown chgrp setfacl passwd useradd usermod", Tier.HIGH_IMPACT, "changes who has access"),
        ("mail sendmail scp sftp", Tier.HIGH_IMPACT, "sends data to another machine"),
    )
    for program in programs.split()
}
_CODE_RUNNERS = word_set("python python3 node ruby perl php java make npx uvx pytest source nc")
#: Their arguments say what they act on, and not what they do.
_TAKES_ONLY_OBJECTS = (
    _READERS | _LOOK_UP_HOSTS | _WRITERS | _FIXED.keys() | word_set("pytest curl wget printenv")
) - word_set("scp sftp")
_RUNS_NEXT_WORD = word_set("run run-script exec x dlx")
#: Their `run` and `exec` take a container, and then any command.
_CONTAINER_TOOLS = word_set("docker podman docker-compose kubectl oc heroku")
_GIT_PROGRAM_FLAGS = "--exec --upload-pack --receive-pack --open-files-in-pager --config --template"
#: Readers with flags that write a file, and flags that run a program or change the system.
_MOSTLY_READERS = {
    "sort": ("-o --output", "--compress-program"),
    "rg": ("", "--pre --hostname-bin"),
    "fd": ("", "-x -X --exec --exec-batch"),
    "tree": ("-o", ""),
    "file": ("-C --compile", ""),
    "date": ("", "--set"),
    "yq": ("-i --inplace", ""),
    "base64": ("-o --output", ""),
    "less": ("-o -O --log-file", ""),
    "printf": ("", "-v"),
    "test": ("", "-v"),
}
#: Programs of the form `program [noun...] verb`, and how many words may come before the verb.
_SUITES = {
    **dict.fromkeys(word_set("aws gh docker podman docker-compose terraform tofu pulumi uv heroku fly"), 1),
    **dict.fromkeys(word_set("gcloud az"), 3),
    **dict.fromkeys(
        word_set(
            """kubectl oc helm gsutil rclone systemctl npm pnpm yarn pip pip3 poetry cargo gem brew apt apt-get
            dnf yum conda redis-cli vercel"""
        ),
        0,
    ),
}
_SUITE_VALUES = "-n --namespace --context --kubeconfig --profile --region --project -R --repo -H -h -p"
_SUITE_READS = word_set(
    """get list ls describe show view status logs ps images inspect version info search diff history top freeze
    outdated explain validate plan whoami checks tree cat"""
)
_SUITE_ACTS = word_set(
    "run exec create apply install add update set put cp mv sync start edit api push up dlx"
)
_DESTRUCTIVE_VERBS = {verb for verb, tier in VERB_TIERS.items() if tier is Tier.DESTRUCTIVE}
_SUITE_DELETES = _DESTRUCTIVE_VERBS | word_set("rb rmi down flushall flushdb autoremove yank")

#: With no scheme, and perhaps after an option's name or a login.
_HOST = re.compile(
    r"(?:--[\w-]+=|-\w|[^/@]*@)?((?:[^\s./:?#@]+\.)+[^\W\d_][\w-]*\.?(?:[:/?#].*)?)", re.DOTALL
)
_LOCAL_OPTIONS = {
    "curl": "-o --output -T --upload-file -d --data --data-binary --json -F --form -H --header -A -b -c -D --cacert",
    "wget": "-O --output-document -o -P --post-data --post-file --header -U",
}
_SINKS = ("/dev/null", "/dev/stdout", "/dev/stderr", "/dev/tty")
_DISK = re.compile(r"/+dev/(sd|hd|vd|xvd|nvme|mmcblk|r?disk|mapper|md|loop)")
_SYSTEM_FILE = re.compile(r"/+(usr|bin|sbin|lib|boot|proc|sys|dev)(/|$)")
_SED_ADDRESS = r"(?:\d+|\$|/(?:[^/\\\[]|\\.|\[[^\]/]*\])*/)"
_PLAIN_SED = re.compile(
    rf"(?:\s*(?:{_SED_ADDRESS}(?:,\+?{_SED_ADDRESS})?)?!?"
    r"(?:[pdq=]|s([/|#,:@])(?:(?!\1)[^\\\n]|\\.)*\1(?:(?!\1)[^\\\n]|\\.)*\1[gipI\d]*) *(?:;|$))+"
)

_GIT_READS = word_set(
    """status log diff show blame grep shortlog describe rev-parse rev-list ls-files ls-tree ls-remote cat-file
    show-ref merge-base name-rev whatchanged count-objects check-ignore for-each-ref diff-tree version help"""
)
_GIT_WRITES = word_set(
    """add commit mv init clone fetch pull checkout switch restore reset revert cherry-pick apply am stash
    branch tag remote worktree notes reflog format-patch archive gc"""
)
#: For each subcommand, the flags with which it loses work.
_LOSING_FLAGS = {
    "push": "--force -f --force-with-lease --mirror --delete -d --prune",
    "reset": "--hard",
    "checkout": "--force -f -B",
    "switch": "--force -f --discard-changes -C",
    "branch": "-D -d --delete -M --force -f",
    "tag": "-d --delete --force -f",
    "gc": "--prune",
    "update-ref": "-d",
}
_LISTING_FLAGS = "--list -l --contains --merged --no-merged --points-at"


def writing_to(path: str) -> Risk:
    plain, shown = posixpath.normpath(path), excerpt(path.replace(UNKNOWN, "…"))
    if plain in _SINKS:
        return Risk(Tier.READ_ONLY, "The command only reads.")
    if _DISK.match(plain):
        return Risk(Tier.DESTRUCTIVE, f"The command writes over the disk {shown}.")
    if _SYSTEM_FILE.match(plain) or startup_file_risk(plain):
        return Risk(Tier.HIGH_IMPACT, f"The command writes to {shown}, which can grant access or run code.")
    if path.startswith(UNKNOWN):
        return Risk(Tier.HIGH_IMPACT, "The command writes to a file that is chosen only when it runs.")
    return Risk(Tier.WRITE, f"The command writes to {shown}.")


def is_listed(program: str) -> bool:
    tables = _READERS, _WRITERS, _FIXED, _CODE_RUNNERS, _MOSTLY_READERS, _SUITES, _RULES
    return any(program in table for table in tables)


def words_that_name(argv: list[str]) -> list[str]:
    """The program and its subcommand, such as `git push`. It is all the words if the rest could say what is run."""
    program, args = argv[0].rpartition("/")[2].lower(), argv[1:]
    if program in _TAKES_ONLY_OBJECTS:
        deletes_folders = program == "rm" and has_flag(args, "-r -R --recursive")
        return [argv[0], "-r"] if deletes_folders else argv[:1]
    if _says_what_else_runs(program, args):
        return argv
    if program in _CODE_RUNNERS:
        is_module = program.startswith("python") and args[:1] == ["-m"]
        start = 2 if is_module else 1
    elif program == "git" or program in _SUITES or not is_listed(program):
        start = 1
    else:
        return argv
    end = start + 1 + _SUITES.get(program, 0)
    if argv[end - 1 : end] and argv[end - 1] in _RUNS_NEXT_WORD:
        end += 1
    naming = argv[start:end]
    if any(word.startswith("-") or word in _CODE_RUNNERS - _TAKES_ONLY_OBJECTS for word in naming):
        return argv
    return argv[:end]


def _says_what_else_runs(program: str, args: list[str]) -> bool:
    """Whether words after the subcommand name a further program, target or machine."""
    if program == "git":
        names_machine = args[:1] in (["push"], ["pull"], ["fetch"]) and ":" in "".join(operands(args)[1:2])
        runs_at_each_commit = args[:1] == ["rebase"] and has_flag(args, "-x")
        return names_machine or runs_at_each_commit or has_flag(args, _GIT_PROGRAM_FLAGS)
    return program == "make" or (program in _CONTAINER_TOOLS and not _RUNS_NEXT_WORD.isdisjoint(args))


def assess_program(program: str, args: list[str]) -> Iterator[Risk]:
    if fixed := _FIXED.get("mkfs" if program.startswith("mkfs.") else program):
        yield fixed
        return
    if program in _READERS or (args in (["--version"], ["--help"]) and is_listed(program)):
        yield runs(program, Tier.READ_ONLY)
        return
    if program in _WRITERS:
        yield runs(program, Tier.WRITE, "changes files")
        targets = operands(args)[-1:] if program == "cp" else operands(args)
        yield from map(writing_to, [*targets, *values_of(args, "-t --target-directory")])
        end = {"cp": operands(args)[:1], "mv": targets[-1:]}.get(program)
        if end == ["/dev/null"]:
            yield runs(f"{program} with /dev/null", Tier.DESTRUCTIVE, "empties a file")
    elif program in _MOSTLY_READERS:
        writes, acts = _MOSTLY_READERS[program]
        yield runs(program, Tier.WRITE if has_flag(args, writes) else Tier.READ_ONLY)
        yield from map(writing_to, values_of(args, writes))
        if has_flag(args, acts) or (program == "date" and any(arg.startswith("-s") for arg in args)):
            yield unjudged(f"{program} {' '.join(args)}")
    elif program in _SUITES:
        yield _suite(program, args)
    elif program in _RULES:
        yield from _RULES[program](args)
    elif program in _CODE_RUNNERS:
        yield unjudged(program)
    else:
        yield runs(program, Tier.HIGH_IMPACT, "is not a program whose effects are known")
    if any(arg.lstrip("-").startswith(UNKNOWN) for arg in args[: 1 if program == "printf" else None]):
        yield runs(program, Tier.HIGH_IMPACT, "is given an argument that is known only when it runs")


def _suite(program: str, args: list[str]) -> Risk:
    given = operands(args, _SUITE_VALUES)
    reads = None
    for at, word in enumerate(given[: _SUITES[program] + 3]):
        verb = word.lower().removeprefix("batch-").partition("-")[0]
        what = " ".join([program, *given[: at + 1]])
        if verb in _SUITE_DELETES:
            return runs(what, Tier.DESTRUCTIVE)
        if verb in _SUITE_READS and at <= _SUITES[program]:
            reads = what
        if reads or verb in _SUITE_ACTS:
            break
    if {"-destroy", "--delete", "--prune"}.intersection(args) or "DELETE" in values_of(args, "-X --method"):
        return runs(f"{program} {' '.join(args)}", Tier.DESTRUCTIVE)
    # In `npm version patch` a reading word has a second meaning.
    if reads and not (reads.endswith(" version") and given[-1] != "version"):
        return runs(reads, Tier.READ_ONLY)
    if program == "gh" and given[:1] in (["issue"], ["pr"]) and given[1:2] in (["create"], ["comment"]):
        return runs(f"gh {given[0]} {given[1]}", Tier.OUTBOUND)
    return runs(" ".join([program, *given[:2]]), Tier.HIGH_IMPACT, "can deploy, publish or run others' code")


def _sed(args: list[str]) -> Iterator[Risk]:
    given = operands(args, "-e --expression")
    scripts = list(values_of(args, "-e --expression"))
    if not scripts:
        given = [arg for arg in given if arg]  # BSD sed takes -i ''.
        scripts, given = given[:1], given[1:]
    # A script can write files and run commands with w and e, so only the plain forms pass.
    if has_flag(args, "-f --file") or not all(len(s) < 500 and _PLAIN_SED.fullmatch(s) for s in scripts):
        yield unjudged("a sed script")
    if has_flag(args, "-i --in-place"):
        yield runs("sed -i", Tier.WRITE, "changes files")
        yield from map(writing_to, given)
    yield runs("sed", Tier.READ_ONLY)


def _awk(args: list[str]) -> Iterator[Risk]:
    script = "".join(operands(args, "-F -v")[:1])
    acts = re.search(r"system|getline|@|(?<!\|)\|(?!\|)", script) or ">" in script.partition("print")[2]
    plain_options = all(arg.startswith(("-F", "-v")) for arg in args if arg.startswith("-"))
    yield (
        unjudged("an awk script")
        if acts or UNKNOWN in script or not plain_options
        else runs("awk", Tier.READ_ONLY)
    )


def _curl(args: list[str]) -> Iterator[Risk]:
    yield from _request("curl", args, "-X --request", "-d -F -T --json --upload-file")
    yield from (writing_to(path) for path in values_of(args, "-o --output -D -c --trace") if path != "-")
    if has_flag(args, "-O -o --remote-name --dump-header --cookie-jar") and "/dev/null" not in args:
        yield runs("curl", Tier.WRITE, "saves a file")
    if has_flag([arg for arg in args if len(arg) < 10], "-K --config -Q --quote"):
        yield unjudged("curl with commands of its own")


def _wget(args: list[str]) -> Iterator[Risk]:
    yield from _request("wget", args, "--method", "--post-data --post-file --body-data --body-file")
    for path in list(values_of(args, "-O --output-document")) or ["a download"]:
        if path != "-":
            yield writing_to(path)
    if has_flag(args, "-e --execute --use-askpass --config"):
        yield unjudged("wget with commands of its own")


def _request(program: str, args: list[str], method_flags: str, body_flags: str) -> Iterator[Risk]:
    methods = {method.upper() for method in values_of(args, method_flags)}
    if "DELETE" in methods:
        yield runs(f"{program} with the method DELETE", Tier.DESTRUCTIVE)
    has_body = has_flag(args, body_flags) or any(arg.startswith(("--data", "--form")) for arg in args)
    if has_body or methods - {"GET", "HEAD"} or any(UNKNOWN in arg for arg in args):
        yield runs(program, Tier.OUTBOUND, "sends data to another machine")
    yield _reaching_hosts(program, args, _LOCAL_OPTIONS[program])


def _reaching_hosts(program: str, args: list[str], local_options: str = "") -> Risk:
    """Even to look a name up is to send it to its owner. The options in `local_options` take a file or a text."""
    remaining, hosts, takes_value = iter(args), [], local_options.split()
    for arg in remaining:
        if arg in takes_value:
            next(remaining, None)
        elif host := _HOST.fullmatch(arg):
            hosts.append(host[1].replace(UNKNOWN, "…"))
    return replace(runs(program, Tier.READ_ONLY), hosts=tuple(hosts))


def _look_up(program: str, args: list[str]) -> Iterator[Risk]:
    if any(UNKNOWN in arg for arg in args):
        yield runs(program, Tier.OUTBOUND, "sends data to another machine")
    yield _reaching_hosts(program, args)


def printing_environment(program: str) -> Risk:
    return runs(program, Tier.HIGH_IMPACT, "shows the whole environment, which usually holds keys")


def _printenv(args: list[str]) -> Iterator[Risk]:
    yield runs("printenv", Tier.READ_ONLY) if operands(args) else printing_environment("printenv")


def _tar(args: list[str]) -> Iterator[Risk]:
    flags = ["-" + args[0].removeprefix("-"), *args[1:]] if args else []
    if has_flag(flags, "--remove-files --delete"):
        yield runs("tar", Tier.DESTRUCTIVE, "is told to delete files")
    if has_flag(
        flags, "-I -F --to-command --use-compress-program --checkpoint-action --rsh-command --info-script"
    ):
        yield unjudged("tar with a program of its own")
    lists = has_flag(flags, "-t --list") and not has_flag(flags, "-x -c -r -u --extract --create")
    yield runs("tar", Tier.READ_ONLY if lists else Tier.WRITE)


def _rsync(args: list[str]) -> Iterator[Risk]:
    if any(arg.startswith(("--del", "--remove-s")) for arg in args):
        yield runs("rsync --delete", Tier.DESTRUCTIVE, "deletes files")
    if has_flag(args, "-e --rsh --rsync-path") or any(":" in arg for arg in args):
        yield runs("rsync", Tier.HIGH_IMPACT, "reaches another machine")
    yield writing_to("".join(operands(args)[-1:]))


def _dd(args: list[str]) -> Iterator[Risk]:
    writes = any(arg.startswith("of=") and arg[3:] not in _SINKS for arg in args)
    yield runs("dd", Tier.DESTRUCTIVE, "writes over its target") if writes else runs("dd", Tier.READ_ONLY)


def _uniq(args: list[str]) -> Iterator[Risk]:
    yield runs("uniq", Tier.READ_ONLY)
    yield from map(writing_to, operands(args, "-f -s -w")[1:])


def _crontab(args: list[str]) -> Iterator[Risk]:
    if has_flag(args, "-r"):
        yield runs("crontab -r", Tier.DESTRUCTIVE, "deletes every scheduled job")
    yield runs("crontab -l", Tier.READ_ONLY) if args == ["-l"] else unjudged("crontab")


_RULES: dict[str, Callable[[list[str]], Iterator[Risk]]] = {
    "git": lambda args: iter([assess_git(args)]),
    "hostname": lambda args: iter(
        [unjudged("hostname") if operands(args) else runs("hostname", Tier.READ_ONLY)]
    ),
    "sed": _sed,
    "awk": _awk,
    "gawk": _awk,
    "curl": _curl,
    "wget": _wget,
    "tar": _tar,
    "rsync": _rsync,
    "dd": _dd,
    "uniq": _uniq,
    "crontab": _crontab,
    "printenv": _printenv,
    **{program: partial(_look_up, program) for program in _LOOK_UP_HOSTS},
}


def assess_git(args: list[str]) -> Risk:
    rest = after_options(args, "-C -c --git-dir --work-tree --namespace --config-env")
    risk = _git_subcommand(rest[0], rest[1:]) if rest else runs("git", Tier.READ_ONLY)
    # Settings and these flags name programs for git to run.
    own = args[: len(args) - len(rest)]
    if risk.tier < Tier.HIGH_IMPACT and (
        has_flag(own, "-c --config-env --exec-path")
        or has_flag(rest, "--upload-pack --exec --open-files-in-pager --config --template")
        or (rest[:1] == ["grep"] and has_flag(rest, "-O"))
        or (rest[:1] == ["clone"] and has_flag(rest, "-u -c"))
    ):
        return unjudged("git with a setting or a program of its own")
    return risk


def _git_subcommand(name: str, args: list[str]) -> Risk:
    what, given = f"git {name}", operands(args)
    action = given[0] if given else ""
    for flag in _LOSING_FLAGS.get(name, "").split():
        if has_flag(args, flag):
            effect = "overwrites history" if name == "push" else "discards work"
            return runs(f"{what} {flag}", Tier.DESTRUCTIVE, effect)
    if name == "push":
        if any(ref.startswith(("+", ":")) for ref in given):
            return runs(
                f"{what} {' '.join(given)}", Tier.DESTRUCTIVE, "overwrites or deletes a remote branch"
            )
        return runs(what, Tier.HIGH_IMPACT, "publishes commits and may deploy them")
    if name == "clean" and {"-n", "--dry-run", "-nd", "-dn", "-ndx"}.intersection(args[:1]):
        return runs(f"{what} --dry-run", Tier.READ_ONLY)
    if (
        name in ("clean", "rm", "prune", "filter-branch", "filter-repo")
        or (name == "checkout" and ("--" in args or "." in given))
        or (name == "restore" and (has_flag(args, "--worktree -W") or not has_flag(args, "--staged -S")))
    ):
        return runs(what, Tier.DESTRUCTIVE, "discards work")
    if name in ("stash", "remote", "worktree", "reflog", "notes"):
        if action in ("drop", "clear", "remove", "rm", "prune", "expire", "delete"):
            return runs(f"{what} {action}", Tier.DESTRUCTIVE, "discards work")
        if action in ("list", "show", "get-url") or (not action and name != "stash"):
            return runs(what, Tier.READ_ONLY)
    if name in ("branch", "tag") and (not given or has_flag(args, _LISTING_FLAGS)):
        return runs(
            what, Tier.WRITE if has_flag(args, "--unset-upstream --set-upstream-to -u") else Tier.READ_ONLY
        )
    if name == "config":
        if (len(given) < 2 or action == "get") and not has_flag(args, "--unset --unset-all --edit -e"):
            return runs(what, Tier.READ_ONLY)
        if action in ("user.name", "user.email"):
            return runs(what, Tier.WRITE)
    if name in _GIT_READS:
        return runs(what, Tier.WRITE if has_flag(args, "--output") else Tier.READ_ONLY)
    if name in ("merge", "rebase"):
        return runs(what, Tier.HIGH_IMPACT, "joins or rewrites branches")
    return runs(what, Tier.WRITE) if name in _GIT_WRITES else unjudged(what)
