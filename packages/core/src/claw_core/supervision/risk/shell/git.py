"""The tier of a git command."""

from claw_core.supervision.risk.finding import Risk
from claw_core.supervision.risk.shell.options import after_options, has_flag, operands, runs, unjudged
from claw_core.text import word_set
from claw_core.tool import Tier

_READS = word_set(
    """status log diff show blame grep shortlog describe rev-parse rev-list ls-files ls-tree ls-remote cat-file
    show-ref merge-base name-rev whatchanged count-objects check-ignore for-each-ref diff-tree version help"""
)
_WRITES = word_set(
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


def assess_git(args: list[str]) -> Risk:
    rest = after_options(args, "-C -c --git-dir --work-tree --namespace --config-env")
    risk = _subcommand(rest[0], rest[1:]) if rest else runs("git", Tier.READ_ONLY)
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


def _subcommand(name: str, args: list[str]) -> Risk:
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
    if name in _READS:
        return runs(what, Tier.WRITE if has_flag(args, "--output") else Tier.READ_ONLY)
    if name in ("merge", "rebase"):
        return runs(what, Tier.HIGH_IMPACT, "joins or rewrites branches")
    return runs(what, Tier.WRITE) if name in _WRITES else unjudged(what)
