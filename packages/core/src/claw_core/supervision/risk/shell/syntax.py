"""A script taken apart into the programs that it runs, their options, and the files that it opens."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

from claw_core.supervision.risk.tiers import EFFECTS, Risk
from claw_core.text import excerpt
from claw_core.tool import Tier

if TYPE_CHECKING:
    from tree_sitter import Language, Node

#: Stands in a word for a part that is known only when the script runs.
UNKNOWN = "\0"


@dataclass(frozen=True)
class Command:
    argv: list[str]
    #: What a here-document or a piped `echo` feeds it; UNKNOWN for any other input; None for none.
    stdin: str | None = None


@dataclass(frozen=True)
class Output:
    path: str


@dataclass(frozen=True)
class Input:
    path: str


@dataclass(frozen=True)
class Assignment:
    name: str


@dataclass(frozen=True)
class Opaque:
    #: Completes "The command ...".
    why: str


Part = Command | Output | Input | Assignment | Opaque

_MAX_TREE_DEPTH = 200
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f]")
_ESCAPE = re.compile(r"\\(.)", re.S)
_SUBSTITUTION = re.compile(r"`|\$\(|[<>]\(")
_BRACES = re.compile(r"\{[^{}]*(?:,|\.\.)[^{}]*\}")


@cache
def _bash() -> "Language":
    import tree_sitter_bash
    from tree_sitter import Language

    return Language(tree_sitter_bash.language())


def parts_of(script: str) -> Iterator[Part]:
    from tree_sitter import Parser

    source = script.encode(errors="replace")
    root = Parser(_bash()).parse(source).root_node
    if root.has_error or _CONTROL.search(script):
        yield Opaque("does not parse")
    pending = [(root, 0)]
    while pending:
        node, depth = pending.pop()
        if depth > _MAX_TREE_DEPTH:
            yield Opaque("is nested too deeply")
            return
        yield from _parts(node, source)
        pending += [(child, depth + 1) for child in reversed(node.named_children)]


def _parts(node: "Node", source: bytes) -> Iterator[Part]:
    match node.type:
        case "command":
            yield _command(node)
        case "file_redirect":
            targets = node.children_by_field_name("destination")
            operator = next((child.type for child in node.children if not child.is_named), "")
            if targets:
                path = _word(targets[0])
                copies_descriptor = operator.endswith("&") and (path.isdigit() or path == "-")
                if (">" in operator and not copies_descriptor) or path.startswith(("/dev/tcp", "/dev/udp")):
                    yield Output(path)
                elif operator == "<":
                    yield Input(path)
        case "variable_assignment" | "for_statement":
            name = node.child_by_field_name("name") or node.child_by_field_name("variable")
            yield Assignment(_text(name) if name else UNKNOWN)
        case "declaration_command":
            for child in node.named_children:
                if child.type not in ("variable_assignment", "variable_name"):
                    yield Opaque("declares a variable indirectly")
        case "function_definition":
            yield Opaque("defines a function")
        case "expansion" if "@P" in _text(node):
            yield Opaque("runs the content of a variable")
        # In the cases below, the grammar reads as plain text what bash would run.
        case "word" | "regex" | "extglob_pattern" if _SUBSTITUTION.search(_ESCAPE.sub("", _text(node))):
            yield Opaque("has a substitution inside an expansion")
        case "raw_string" if re.search(r"\[.*(`|\$\()", _text(node)[:200]) and not _is_argument(node):
            yield Opaque("has a substitution inside a subscript")
        case "heredoc_body" if node.parent and _expands(node.parent):
            text = _ESCAPE.sub("", _text(node))
            if "`" in text or "$(" in text:
                yield Opaque("has a substitution inside a here-document")
                yield from (Command(["eval", inner]) for inner in re.findall(r"`([^`]*)`", text))
        case "comment" if node.start_byte:
            before = source[max(node.start_byte - 2, 0) : node.start_byte]
            if before[-1:] not in b" \t\n;&|(" or before[:1] == b"\\":
                yield Opaque("has a # that may not start a comment")


def _is_argument(node: "Node") -> bool:
    return node.parent is not None and node.parent.type == "command"


def _expands(heredoc: "Node") -> bool:
    return not any(c.type == "heredoc_start" and re.search(r"['\"\\]", _text(c)) for c in heredoc.children)


def _command(node: "Node") -> Command:
    argv = _argv(node)
    redirects = node.children_by_field_name("redirect")
    stdin = None
    # The grammar hangs a redirection on the whole list or pipeline that its command ends.
    inner, outer = node, node.parent
    while outer is not None:
        if outer.type == "pipeline" and outer.named_children[0] != inner and stdin is None:
            stdin = _printed(inner.prev_named_sibling)
        if outer.type == "pipeline" and outer.parent and outer.parent.type == "heredoc_redirect":
            stdin = stdin or UNKNOWN
        if outer.type == "redirected_statement" and outer.child_by_field_name("body") == inner:
            redirects += outer.named_children[1:]
        elif outer.type not in ("pipeline", "list", "negated_command") or outer.named_children[-1] != inner:
            break
        inner, outer = outer, outer.parent
    for redirect in redirects:
        # It also takes the words after a redirection for further targets.
        argv += map(_word, redirect.children_by_field_name("destination")[1:])
        argv += map(_word, redirect.children_by_field_name("argument"))
        redirects += redirect.children_by_field_name("redirect")
        if redirect.type == "herestring_redirect" and redirect.named_children:
            stdin = _word(redirect.named_children[-1])
        elif redirect.type == "heredoc_redirect":
            body = "".join(_text(child) for child in redirect.children if child.type == "heredoc_body")
            stdin = body + UNKNOWN if "$" in body and _expands(redirect) else body
        elif _text(redirect).lstrip("0").startswith("<"):
            stdin = UNKNOWN
    return Command(argv, stdin)


def _argv(command: "Node") -> list[str]:
    nodes = [*command.children_by_field_name("name"), *command.children_by_field_name("argument")]
    return [_word(node) for node in nodes]


def _printed(node: "Node | None") -> str:
    argv = _argv(node) if node is not None and node.type == "command" else []
    text = " ".join(argv[1:])
    return text if argv[:1] == ["echo"] and "\\" not in text and not text.startswith("-") else UNKNOWN


def _word(node: "Node") -> str:
    """A word as the program receives it, without quotes and escapes."""
    text = _text(node)
    match node.type:
        case "command_name" | "concatenation":
            unquoted = "".join(_text(child) if child.type == "word" else "x" for child in node.children)
            if _BRACES.search(unquoted):
                return _BRACES.sub(UNKNOWN, "".join(map(_word, node.children)))
            return "".join(map(_word, node.children))
        case "raw_string":
            return text[1:-1]
        case "ansi_c_string" if "\\" not in text:
            return text[2:-1]
        case "string":
            source, start = node.text or b"", node.start_byte
            for child in reversed(node.named_children):
                if child.type != "string_content":
                    source = source[: child.start_byte - start] + b"\0" + source[child.end_byte - start :]
            return re.sub(r'\\([$`"\\])', r"\1", source.decode(errors="replace").strip()[1:-1])
        case "word" | "number" | "==" | "=~":
            return _ESCAPE.sub(r"\1", text)
    return UNKNOWN


def _text(node: "Node") -> str:
    return (node.text or b"").decode(errors="replace")


def runs(what: str, tier: Tier, effect: str = "") -> Risk:
    shown = excerpt(what.replace(UNKNOWN, "…"))
    return Risk(tier, f"The command runs {shown}, which {effect or EFFECTS[tier]}.")


def unjudged(what: str) -> Risk:
    return runs(what, Tier.HIGH_IMPACT, "can do things that cannot be judged")


def has_flag(args: list[str], flags: str) -> bool:
    """Whether one of `flags` is given: `-f` also inside `-uf`, and `--force` also as `--forc` or `--force=1`."""
    for arg in args:
        for flag in flags.split():
            if arg.startswith("--"):
                if len(arg) > 3 and flag.startswith(arg.partition("=")[0]):
                    return True
            elif arg.startswith("-") and (flag[1] in arg if len(flag) == 2 else arg == flag):
                return True
    return False


def values_of(args: list[str], flags: str) -> Iterator[str]:
    """The values given to `flags`, as `-c x`, `-cx`, `-tc x`, `--command x` or `--command=x`."""
    for at, arg in enumerate(args):
        following = args[at + 1 : at + 2]
        for flag in flags.split():
            if arg == flag:
                yield from following
            elif arg.startswith(flag + "=" if len(flag) > 2 else flag):
                yield arg[len(flag) :].removeprefix("=")
            elif len(flag) == 2 and arg[:1] == "-" and arg[1:].isalpha() and arg.endswith(flag[1]):
                yield from following


def after_options(args: list[str], valued: str = "") -> list[str]:
    """The arguments from the first that is not an option. The options in `valued` take the next as a value."""
    takes_value = valued.split()
    at = 0
    while at < len(args) and args[at].startswith("-"):
        arg = args[at]
        if arg == "--":
            return args[at + 1 :]
        # In a cluster such as -Eu, the first letter that takes a value takes the rest, or the next argument.
        place = next((i for i, letter in enumerate(arg) if i and f"-{letter}" in takes_value), 0)
        at += 2 if arg in takes_value or (arg[1:2] != "-" and place and place == len(arg) - 1) else 1
    return args[at:]


def operands(args: list[str], valued: str = "") -> list[str]:
    """The arguments that are neither options nor their values."""
    takes_value = valued.split()
    return [
        arg
        for before, arg in zip(["", *args], args, strict=False)
        if not arg.startswith("-") and before not in takes_value
    ]
