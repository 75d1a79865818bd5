"""Reading the MCP servers of another host's JSON file as tables for claw.toml, with their secrets set apart."""

import json
import os
import re
from collections.abc import Callable
from functools import partial
from itertools import count, pairwise
from pathlib import Path
from typing import Any

from claw_core.config.files import read_text
from claw_core.config.syntax import command_line, literal
from claw_core.errors import ClawError
from claw_core.redaction import SECRET_NAME, redact, secrets_in
from claw_core.text import squash

# A string is matched only to be passed over.
_STRING = r'("(?:[^"\\\n]|\\.)*+")'
_COMMENT = re.compile(rf"{_STRING}|//[^\n]*|/\*(?s:.*?)(?:\*/|\Z)")
_TRAILING_COMMA = re.compile(rf"{_STRING}|,(?=\s*+[}}\]])")
_VARIABLE = re.compile(r"\$\{([^{}]*)\}")
_SECRET_LABEL = r"(?:key|token|secret|pass|pwd|credential|auth|header|cookie|bearer|dsn)"
_SECRET_OPTION = re.compile(rf"(?i)-[\w-]*(?:{_SECRET_LABEL}[\w-]*|-pat)|-[pkth]")
#: What those letters stand for when it is no password, token or header.
_HARMLESS_OPTION = re.compile(
    r"""(?ix) -p \s (?:localhost:|[\d.]+:)? \d{1,5} (?::\d{1,5})? (?:/tcp|/udp)?  # A port.
    | -p \s @[a-z0-9-]+/[a-z0-9.@-]+  # A package.
    | -t \s (?:stdio|sse|https?|streamable[_-]?http|\d{1,5})  # A transport, or a time.
    | -t \s (?-i:[a-z0-9.-]+/[a-z0-9./:_-]+)  # A container's image.
    | -h \s (?:[\w.-]+|(?:localhost|[\w-]+\.[\w.-]+):\d{1,5})  # A host.
    """
)
_MAY_HOLD_SECRET = re.compile(
    rf"(?i){_SECRET_LABEL}[\w\"' -]{{0,40}}[=:]"  # A labelled value.
    r"|://[^/]*@|://.*\?|\w:\S+@[\w(]"  # An address with a password or a query.
    r"|(?<![a-z0-9])(?=[a-z]*\d)[a-z0-9]{16}|[a-z]{24}|[0-9a-f]{8}-[0-9a-f]{4}-"  # Something that looks random.
)
_LABEL_ALONE = re.compile(r"(?i)[a-z_-]+[:=]\s*(?:bearer\s+)?")
_REFERENCE = re.compile(r"(?<!\$)\$\{(\w+)\}")
_SCHEME = re.compile(r"(?is)(\s*(?:(?:bearer|basic|token)(?:\s+|$))?)(.*?)(\s*)")
_TOOL_FILTERS = ("disabledtools", "excludetools", "includetools", "allowedtools")
_TRANSPORTS = ("stdio", "local", "http", "streamablehttp", "sse", "remote")


def read_servers(path: Path) -> dict[str, Any]:
    """The file's entries, by name. It may have comments and trailing commas, as editors' settings do."""

    def blank(match: re.Match[str]) -> str:
        return match[1] or re.sub(r"[^\n]", " ", match[0])

    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(dict(pairs)) < len(pairs):
            names = [name for name, _ in pairs]
            raise ClawError(f"{path} gives {max(names, key=names.count)!r} twice. Keep one.")
        return dict(pairs)

    text = _TRAILING_COMMA.sub(blank, _COMMENT.sub(blank, read_text(path)))
    try:
        whole = _fields(json.loads(text, object_pairs_hook=without_repeats))
    except (ValueError, RecursionError) as error:
        raise ClawError(f"{path} is not JSON: {error}.") from None
    servers = whole.get("mcpservers") or whole.get("servers") or _fields(whole.get("mcp")).get("servers")
    servers = (servers if isinstance(servers, dict) else {}) | _project_servers(whole.get("projects"))
    if not servers:
        advice = " For a project's own, run this in that project's folder." if whole.get("projects") else ""
        raise ClawError(
            f'{path} lists no servers. claw looks for an object under "mcpServers" or "servers".{advice}'
        )
    return servers


def _project_servers(projects: object) -> dict[str, Any]:
    """Those of the current folder. Unless told otherwise, Claude Code files a server under its project."""
    here = Path.cwd()
    for folder, project in projects.items() if isinstance(projects, dict) else ():
        servers = _fields(project).get("mcpservers")
        if Path(folder) == here and isinstance(servers, dict):
            return {name: {"cwd": str(here), **_fields(entry)} for name, entry in servers.items()}
    return {}


def claw_name(name: str) -> str:
    """Hosts allow any text as a server's name."""
    plain = re.sub(r"[^a-z0-9_-]+", "-", name.lower()).strip("-_")
    return (plain if plain[:1].isalpha() else f"server-{plain}")[:32].rstrip("-")


def _fields(table: object) -> dict[str, Any]:
    """Whatever the case and the separators of its keys."""
    members = table.items() if isinstance(table, dict) else ()
    return {squash(key): member for key, member in members if member is not None}


def _text(value: object, what: str) -> str:
    if isinstance(value, dict | list):
        raise ClawError(f"Its {what} must be text.")
    return value if isinstance(value, str) else json.dumps(value)


def _is_true(value: object) -> bool:
    return str(value).strip().lower() in ("true", "1", "yes")


def _is_oauth(kind: object) -> bool:
    return squash(str(kind)) in ("oauth", "oauth2")


def _seconds(timeout: object) -> float | None:
    """Some hosts count seconds and others milliseconds. From 1,000 to 3,600, either is likely."""
    number = float(str(timeout)) if re.fullmatch(r"[0-9]{1,10}(\.[0-9]+)?", str(timeout)) else 0
    if number > 3_600:
        return number / 1_000
    return number if 0 < number < 1_000 else None


def _may_be_secret(word: str, before: str) -> bool:
    """What is set apart is taken out of results too, so a word that the model may need must not be."""
    text = _VARIABLE.sub(lambda found: found[1].partition(":-")[2], word)  # Of a variable, only its default.
    if redact(text) != text:
        return True
    is_path = Path(text).is_absolute() and os.path.lexists(text)
    is_label_of_variable = text != word and _LABEL_ALONE.fullmatch(text)
    if is_path or is_label_of_variable:
        return False
    if _MAY_HOLD_SECRET.search(text):
        return True
    is_value_of_option = _SECRET_OPTION.fullmatch(before) and not word.startswith("--")
    return bool(is_value_of_option and not _HARMLESS_OPTION.fullmatch(f"{before} {text}"))


class HostServer:
    """One entry. `variable` gives the value that claw would find for a variable, if any.

    Raises `ClawError` if the entry cannot be carried over.
    """

    def __init__(self, name: str, entry: object, file: Path, variable: Callable[[str], str | None]) -> None:
        self.name = claw_name(name)
        #: The values that stay out of claw.toml, by the variable that stands for each.
        self.private: dict[str, str] = {}
        self._fields = fields = _fields(entry)
        self._variable = variable
        folder = file.absolute().parent
        self._project = folder.parent if folder.name.startswith(".") else folder  # As in .vscode/mcp.json.
        if squash(str(fields.get("type") or fields.get("transport") or "stdio")) not in _TRANSPORTS:
            raise ClawError("claw speaks stdio, streamable HTTP and SSE, and its type is none of them.")
        if fields.get("envfile"):
            raise ClawError("claw reads no envFile. Put its variables under env.")
        #: What the user should know of how the entry was carried over.
        self.notes: list[str] = []
        self.table = self._address() | self._timeout() | self._switch()
        if fields.get("headershelper"):
            self.notes.append("claw runs no headersHelper, so set its token or headers in claw.toml.")

    def _switch(self) -> dict[str, bool]:
        if any(self._fields.get(key) for key in _TOOL_FILTERS):  # claw would offer them all.
            self.notes.append(
                "The host withholds some of its tools, so it is switched off: list those under deny, and enable it."
            )
        elif _is_true(self._fields.get("disabled")) or not _is_true(self._fields.get("enabled", True)):
            self.notes.append("It is switched off, as it was in the host.")
        else:
            return {}
        return {"enabled": False}

    def _timeout(self) -> dict[str, float]:
        if "timeout" not in self._fields:
            return {}
        if seconds := _seconds(self._fields["timeout"]):
            self.notes.append(f"Its timeout was read as {seconds:g} seconds.")
            return {"timeout": seconds}
        self.notes.append(
            "Its timeout was left out, as it is not clear. Set timeout in claw.toml, in seconds."
        )
        return {}

    def _address(self) -> dict[str, Any]:
        fields = self._fields
        url = fields.get("url") or fields.get("serverurl") or fields.get("httpurl")
        if bool(url) == bool(fields.get("command")):
            raise ClawError("It needs a command or a url, and not both.")
        if url:
            headers = self._table("headers")
            address = {"url": self._word(_text(url, "url").strip()), "headers": headers}
            has_key = any(name.lower() == "authorization" for name in headers)
            return address if has_key else address | self._oauth()
        line = self._command_line()
        if ("mcp", "serve") in pairwise(line) and "claw" in map(squash, (Path(word).stem for word in line)):
            raise ClawError("It is claw itself.")
        folder = self._converted(_text(fields.get("cwd") or ".", "cwd").strip(), literal)
        if not folder.startswith(("$", "~")):
            folder = str(self._project / folder)
        command = [self._word(word, before) for before, word in zip(["", *line], line, strict=False)]
        return {"command": command, "cwd": folder, "env": self._table("env")}

    def _oauth(self) -> dict[str, Any]:
        """A client that the entry names is left behind, since it is registered with the host's redirect URL."""
        given = self._fields.get("oauth", self._fields.get("auth"))
        options = _fields(given)
        if isinstance(given, dict):
            is_on = _is_true(options.get("enabled", True)) and _is_oauth(options.get("type", "oauth"))
        else:
            is_on = _is_true(given) or _is_oauth(given)
        if not is_on:
            return {}
        scopes = options.get("scopes") or options.get("scope") or []
        texts = [_text(scope, "scopes") for scope in (scopes if isinstance(scopes, list) else [scopes])]
        return {"oauth": True, "scopes": [literal(scope) for scope in " ".join(texts).split()]}

    def _command_line(self) -> list[str]:
        program, arguments = _text(self._fields["command"], "command").strip(), self._fields.get("args", [])
        if not isinstance(arguments, list):
            raise ClawError("Its args must be a list.")
        if arguments or Path(program).is_file():
            return [program, *(_text(argument, "args") for argument in arguments)]
        try:
            return command_line(program)  # Some hosts take a whole line.
        except ValueError:
            raise ClawError("Its command is no program with arguments.") from None

    def _table(self, key: str) -> dict[str, str]:
        """Nothing tells which of these values are secret, so all are set apart."""
        table = self._fields.get(key, {})
        if not isinstance(table, dict):
            raise ClawError(f"Its {key} must map names to text.")
        return {
            name.strip(): self._converted(_text(value, key), partial(self._set_apart, name))
            for name, value in table.items()
            if value is not None
        }

    def _word(self, word: str, before: str = "") -> str:
        """A word of a command, or a URL, as it goes into claw.toml."""
        convert = partial(self._set_apart, "private") if _may_be_secret(word, before) else literal
        converted = self._converted(word, convert)
        if name := next(filter(SECRET_NAME.search, _REFERENCE.findall(converted)), None):
            raise ClawError(
                "claw takes a secret's variable only under env or headers. "
                f"Write the value of {name} in its place, in a copy of the file."
            )
        return converted

    def _converted(self, text: str, convert: Callable[[str], str]) -> str:
        """With the host's variables in claw's syntax, and `convert` applied to the text between them."""
        pieces = _VARIABLE.split(text)
        return "".join(
            self._reference(piece, convert) if at % 2 else convert(piece) for at, piece in enumerate(pieces)
        )

    def _reference(self, inside: str, convert: Callable[[str], str]) -> str:
        # A file in the home folder serves all projects, and a server must not be handed that whole folder.
        workspace = Path.cwd() if self._project == Path.home() else self._project
        places = {
            "workspaceFolder": workspace,
            "workspaceFolderBasename": workspace.name,
            "CLAUDE_PROJECT_DIR": workspace,
            "userHome": Path.home(),
            "pathSeparator": os.sep,
            "/": os.sep,
        }
        name, has_default, default = inside.strip().removeprefix("env:").partition(":-")
        if name in places:
            return literal(str(places[name]))
        own = self._fields.get("env")
        if isinstance(own, dict) and inside in own and own[inside] != f"${{{inside}}}":
            return literal(f"${{{inside}}}")  # The program fills it in itself, as mcp-remote does.
        if name.startswith("input:"):  # The host would ask a person.
            name = re.sub(r"[^A-Za-z0-9]+", "_", name.removeprefix("input:")).upper()
        if not (name.isascii() and name.isidentifier()):
            raise ClawError("It has a ${...} that claw does not know. Write the value in its place.")
        if self._variable(name):
            return f"${{{name}}}"
        if has_default:
            return convert(default)
        raise ClawError(f"It needs the variable {name}. Set that, and import the file again.")

    def _set_apart(self, label: str, text: str) -> str:
        parts = _SCHEME.fullmatch(text)
        if not (parts and re.search(r"\w", parts[2])):
            return literal(text)
        # claw takes a variable with such a word for a secret, and allows it in no command.
        sounds_secret = SECRET_NAME.search(self.name) or secrets_in({self.name: parts[2]})
        server = "server" if sounds_secret else self.name
        stem = re.sub(r"[^A-Za-z0-9]+", "_", f"mcp_{server}_{label}").upper()
        names = (f"{stem}_{number}" if number > 1 else stem for number in count(1))
        name = next(name for name in names if name not in self.private and not self._variable(name))
        self.private[name] = parts[2]
        return f"{parts[1]}${{{name}}}{parts[3]}"
