"""The pydantic models of claw.toml, policy files, plans, credentials and the record of trusted files."""

from collections.abc import Generator, Iterator
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    Field,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    WithJsonSchema,
    field_validator,
)

from claw_core.config.schema import MCP_KEYS, MODES, SECTIONS, server_name
from claw_core.config.syntax import command_line
from claw_core.config.validation import (
    Count,
    Number,
    Seconds,
    Stripped,
    Switch,
    Table,
    TableError,
    Text,
    Texts,
    TextTable,
    must_be,
    one_of,
    validated,
)
from claw_core.errors import ClawError
from claw_core.tool import Tier


def _setting(description: str) -> Any:
    return Field(default=None, description=description)


# Policy files. `Rule`, `Limit` and `Policy` judge the values, as they do for a policy that is written in code.


def _dotted(table: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """TOML reads an unquoted Gmail.SendEmail as a table inside a table."""
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _dotted(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


_Tiers = Annotated[
    dict[str, Any],
    AfterValidator(lambda table: dict(_dotted(table))),
    must_be('a table, with lines such as "Gmail.SendEmail" = "outbound"'),
    WithJsonSchema(
        {"type": "object", "additionalProperties": {"anyOf": [{"enum": list(Tier)}, {"type": "object"}]}}
    ),
]
_Arguments = Annotated[
    dict[str, Any], must_be('a table, such as { to = "*@example.com" }'), WithJsonSchema({"type": "object"})
]
_Values = Annotated[
    dict[str, Any], must_be('a table, such as { channel = "support" }'), WithJsonSchema({"type": "object"})
]

_UserPattern = Annotated[Text, Field(min_length=1)]
# An empty list would mean everyone, where a reader takes it for nobody.
_Users = Annotated[
    _UserPattern | Annotated[list[_UserPattern], Field(min_length=1)],
    AfterValidator(lambda users: [users] if isinstance(users, str) else users),
    must_be('a list of one or more patterns, such as ["*@example.com"]. For every user, leave it out'),
]
_USERS_HELP = "The users to whom it applies, with * and ? as wildcards. By default, all."
# A limit is quoted to people, who wrote 500 and not 500.0.
_Amount = Annotated[Number, AfterValidator(lambda most: int(most) if most.is_integer() else most)]
_Totals = Annotated[
    dict[Stripped, _Amount], must_be("a table of numbers, 0 or more, such as { amount = 500 }")
]


class _Keywords(Table):
    """`dict()` of it holds only what the file sets, so the defaults are those of the class that takes it."""

    def __iter__(self) -> Generator[tuple[str, Any], None, None]:
        return ((name, value) for name, value in super().__iter__() if name in self.model_fields_set)


class RuleTable(_Keywords):
    """Allows, asks about or denies the calls that match."""

    action: Annotated[Text, WithJsonSchema({"type": "string", "enum": ["allow", "ask", "deny"]})]
    tool: Text = Field(description="A tool's name, with * and ? as wildcards.")
    arguments: _Arguments = Field(
        default={}, description="For each argument a pattern, a list of patterns, a number or a boolean."
    )
    reason: Text = Field(default="", description="What the model and the person are told.")
    users: _Users = Field(default=[], description=_USERS_HELP)


class LimitTable(_Keywords):
    """Caps what each user's calls of a tool may add up to in a period."""

    tool: Text = Field(description="A tool's name, with * and ? as wildcards.")
    calls: Count = _setting("The most calls in the period.")
    total: _Totals = _setting("For each argument, the most that its values may add up to in the period.")
    per: Seconds = Field(description='The period: seconds, or a time such as "12h", "1d" or "week".')
    users: _Users = Field(default=[], description=_USERS_HELP)


class PolicyFile(Table):
    tiers: _Tiers = Field(default={})
    rules: list[RuleTable] = Field(default=[])
    limits: list[LimitTable] = Field(default=[])


# claw.toml. The defaults are in `schema`, and so a field that the file leaves out is never read.

#: The validation context in which a file's keys are checked, and its values are left as they are written.
_KEYS_ONLY = "keys only"
_NESTED = {*SECTIONS, "mcp", "profiles"}
_USER_SOURCES = ("config", "profile", "session")


def _section() -> Any:
    """A nested table, which its own docstring describes."""
    return Field(default_factory=dict)


def _switches(toolkits: dict[str, bool] | list[str]) -> dict[str, bool]:
    return toolkits if isinstance(toolkits, dict) else dict.fromkeys(toolkits, True)


def _by_server_name(servers: Any) -> Any:
    if not isinstance(servers, dict):
        return servers
    renamed = {}
    for spelled, server in servers.items():
        try:
            name = server_name(spelled)
        except ClawError as error:
            raise TableError(error) from None
        if name in renamed:
            raise TableError(f"{name} is given twice.")
        renamed[name] = server
    return renamed


_Mode = Annotated[str, one_of(*MODES), WithJsonSchema({"enum": list(MODES)})]
_UserSource = Annotated[str, one_of(*_USER_SOURCES), WithJsonSchema({"enum": list(_USER_SOURCES)})]
_Toolkits = Annotated[
    dict[Stripped, Switch] | Texts,
    AfterValidator(_switches),
    must_be('a list, such as ["gmail"], or a table of true or false, such as { slack = false }'),
]
_AuthConfigs = Annotated[TextTable | Texts, must_be('a list of ids, or a table such as { gmail = "ac_1" }')]
_Command = Annotated[str | list[str], BeforeValidator(command_line)]


class SettingsTable(Table):
    @field_validator("*", mode="wrap")
    @classmethod
    def _skip_values(cls, value: Any, handler: ValidatorFunctionWrapHandler, info: ValidationInfo) -> Any:
        if info.context == _KEYS_ONLY and info.field_name not in _NESTED:
            return value
        return handler(value)

    def entries(self, prefix: str = "") -> dict[str, Any]:
        """What the table sets, profiles aside, as plain data under dotted names."""
        entries: dict[str, Any] = {}
        for name, value in self:
            if name not in self.model_fields_set or name == "profiles":
                continue
            if isinstance(value, SettingsTable):
                entries |= value.entries(f"{name}.")
            elif name == "mcp":
                for server, table in value.items():
                    entries |= table.entries(f"mcp.{server}.")
            else:
                entries[prefix + name] = value
        return entries


class VendorTable(SettingsTable):
    api_key: Text = _setting('The variable that holds the key, as in "${MY_KEY}". Never the key itself.')
    base_url: Text = _setting("The address of the vendor's API.")
    user_id: Text = _setting("The user at this vendor.")
    enabled: Switch = _setting("Whether the vendor is used when it has a key.")
    prefix: Text = _setting("The start of the tools' names, as models see them.")
    consent_links: Switch = _setting("Whether a call that needs consent gives a link.")
    cache_seconds: Number = _setting("How long a list of tools is cached.")
    timeout: Number = _setting("The seconds that one request may take.")
    retries: Count = _setting("How often a request that is safe to repeat is tried again.")
    default_tools: Switch = _setting("Whether the vendor's default tools are allowed.")
    toolkits: _Toolkits = _setting("The toolkits to allow, or a table that switches each on or off.")


class ArcadeTable(VendorTable):
    """The Arcade provider."""

    api_toolkits: Switch = _setting("Whether wildcards also match the toolkits whose names end in Api.")


class ComposioTable(VendorTable):
    """The Composio provider."""

    auth_config_ids: _AuthConfigs = _setting("Your own auth configs, as a list or by toolkit.")
    upload_folders: Texts = _setting("The folders from which tools may upload files.")
    webhook_secret: Text = _setting(
        'The variable that holds the secret that signs events, as in "${MY_SECRET}".'
    )
    download_folder: Annotated[Stripped, Field(min_length=1), must_be("a folder's path")] = _setting(
        "The folder in which the files of results are saved."
    )
    max_download_bytes: Count = _setting("The most bytes that one result's files may have together.")


class FixedArgumentsTable(_Keywords):
    """Sets arguments of the tools that match, which the model then neither sees nor sets."""

    tool: Text = Field(description="A tool's name, with * and ? as wildcards.")
    values: _Values = Field(default={}, description="The value of each argument.")
    secrets: TextTable = Field(
        default={}, description='For each secret argument the variable that holds it, as in "${MY_TOKEN}".'
    )
    users: _Users = Field(default=[], description=_USERS_HELP)


_AS_DATA = AfterValidator(lambda tables: [dict(table) for table in tables])
_Rules = Annotated[list[RuleTable], _AS_DATA]
_Limits = Annotated[list[LimitTable], _AS_DATA]


class SupervisionTable(SettingsTable):
    """How calls and answers are judged."""

    mode: _Mode = _setting("Only enforce blocks a call.")
    rules: _Rules = _setting("Your own rules. They add up across files and profiles.")
    limits: _Limits = _setting("Caps on each user's calls. They add up across files and profiles.")
    tiers: _Tiers = _setting("For a tool's name or pattern, the tier that replaces claw's own.")
    disabled_hooks: Texts = _setting("The built-in hooks to switch off.")
    approval_seconds: Number = _setting("How long an approval can be answered and used.")
    idle_seconds: Number = _setting("How long an unused session is kept.")
    intent_seconds: Number = _setting("How long to wait for the intent model.")
    trusted_tools: Texts = _setting("The tools whose results no stranger can write to, by name or pattern.")
    trace_days: Number = _setting("How long the trace is kept.")
    trace_content: Switch = _setting("Whether the trace keeps messages, results and answers as text.")


class NoticesTable(SettingsTable):
    """Who is told when a call waits for a person, and when it is answered."""

    console_url: Text = _setting("The address at which people open the console. Notices link to it.")
    webhook_url: Text = _setting("The address to which signed notices are posted.")
    webhook_secret: Text = _setting('The variable that holds the signing secret, as in "${MY_SECRET}".')
    slack_url: Text = _setting("The variable that holds the address of a Slack incoming webhook.")


class RelayTable(SettingsTable):
    """The relay on which agents talk to each other."""

    url: Text = _setting("The relay's ws:// or wss:// address.")
    token: Text = _setting('The variable that holds the token, as in "${MY_TOKEN}".')


class McpServerTable(SettingsTable):
    """An MCP server whose tools claw offers. It has either a url or a command."""

    url: Text = _setting("The server's https:// address, or http:// on loopback.")
    token: Text = _setting('The variable that holds the bearer token, as in "${MY_TOKEN}".')
    headers: TextTable = _setting("Further HTTP headers.")
    user_headers: TextTable = _setting("Headers for each user, in which {user_id} stands for their id.")
    oauth: Switch = _setting("Whether each user connects an account of their own, with OAuth.")
    redirect_url: Text = _setting("Where the browser returns after OAuth. By default, to the console.")
    issuer: Text = _setting("The only authorization server to use. It may be on a private network.")
    client_id: Text = _setting("The id of an OAuth client that you have registered.")
    client_secret: Text = _setting('The variable that holds its secret, as in "${MY_SECRET}".')
    client_metadata_url: Text = _setting("The https:// address of your OAuth client's metadata document.")
    scopes: Texts = _setting("The OAuth scopes to ask for. By default, those that the server names.")
    list_as: Text = _setting("The user as whom the tools are listed. By default, the toolbox's own.")
    command: _Command = _setting("The program that runs the server, and its arguments.")
    env: TextTable = _setting("Variables for the command.")
    cwd: Text = _setting("The folder in which the command runs.")
    enabled: Switch = _setting("Whether the server is used.")
    prefix: Text = _setting("The start of the tools' names, as models see them.")
    timeout: Number = _setting("The seconds that a request may go without an answer or a report of progress.")
    total_timeout: Number = _setting("The seconds that a call may take, however much progress it reports.")
    required: Switch = _setting("Whether the other tools are withheld too if this server cannot be listed.")
    retries: Count = _setting("How often a request that is safe to repeat is tried again.")


class ProfileTable(SettingsTable):
    """One profile. Its values replace the general ones, but deny, rules and limits add up."""

    user_id: Text = _setting("The user for whom tools are called.")
    user_from: _UserSource = _setting(
        "Whether the user is user_id, the profile's name, or named by each run."
    )
    allow: Texts = _setting('Patterns for the tools that agents may use, such as "Gmail.*".')
    deny: Texts = _setting("Patterns for the tools to leave out. They add up across files and profiles.")
    fixed_arguments: Annotated[list[FixedArgumentsTable], _AS_DATA] = _setting(
        "Arguments that the application sets. They add up across files and profiles."
    )
    store: Text = _setting('The store: a file, a URL, or "memory".')
    token_key: Text = _setting("The variable that holds the key that encrypts users' OAuth tokens.")
    arcade: ArcadeTable = _section()
    composio: ComposioTable = _section()
    supervision: SupervisionTable = _section()
    notices: NoticesTable = _section()
    relay: RelayTable = _section()
    mcp: Annotated[dict[str, McpServerTable], BeforeValidator(_by_server_name)] = _setting(
        "MCP servers, by name."
    )


class ClawToml(ProfileTable):
    """The settings of claw."""

    profiles: dict[str, ProfileTable] = Field(default={}, description="Further sets of settings, by name.")


def outline(table: dict[str, Any], place: str) -> ClawToml:
    """Checks the keys alone. A value may hold variables, which need to be set only if it is in force."""
    return validated(ClawToml, table, place, _KEYS_ONLY)


def checked_entries(entries: dict[str, Any], place: str) -> dict[str, Any]:
    """Checks and converts values that stand under dotted names."""
    nested: dict[str, Any] = {}
    for name, value in entries.items():
        *sections, key = name.split(".")
        table = nested
        for section in sections:
            table = table.setdefault(section, {})
        table[key] = value
    return validated(ProfileTable, nested, place).entries()


def json_schema() -> dict[str, Any]:
    """The JSON Schema of claw.toml, for editors."""
    schema = ClawToml.model_json_schema()
    tables = {"ClawToml": schema, **schema["$defs"]}
    settings = {f"{section.title()}Table": keys for section, keys in SECTIONS.items() if section}
    settings |= {"ClawToml": SECTIONS[""], "ProfileTable": SECTIONS[""], "McpServerTable": MCP_KEYS}
    for title, table in tables.items():
        for name, node in table["properties"].items():
            node.pop("title", None)
            node.pop("default", None)
            if "enum" in node or node.get("type") in ("boolean", "integer", "number"):
                _admit_variable(node)
            setting = settings.get(title, {}).get(name)
            if setting and setting.default is not None:
                node["default"] = setting.default
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema, "title": "claw.toml"}


def _admit_variable(node: dict[str, Any]) -> None:
    literal = {keyword: node.pop(keyword) for keyword in list(node) if keyword != "description"}
    node["anyOf"] = [literal, {"type": "string", "pattern": r"\$\{"}]


# Plans. `Plan` checks the names, and how the tasks depend on each other.

_MAX_ATTEMPTS = 10
_Filled = Annotated[Stripped, Field(min_length=1)]
_FilledTexts = Annotated[
    tuple[_Filled, ...],
    BeforeValidator(lambda value: [value] if isinstance(value, str) else value),
    must_be("text, or a list of text, that is not empty"),
]


class StepTable(Table):
    id: Text
    assignee: Text
    description: Annotated[_Filled, must_be("text that is not empty")]
    depends_on: _FilledTexts = ()
    constraints: _FilledTexts = ()


class PlanOptions(Table):
    """All of a plan but its tasks. `Plan` has the defaults, so a field that is left out is never read."""

    name: Text
    verifiers: _FilledTexts
    gate: Annotated[str, one_of("all", "majority")] = _setting("How many verifiers must approve.")
    attempts: Annotated[
        int, Field(strict=True, ge=1, le=_MAX_ATTEMPTS), must_be(f"a whole number from 1 to {_MAX_ATTEMPTS}")
    ] = _setting("How often a task is tried.")
    constraints: _FilledTexts = ()


class PlanFile(PlanOptions):
    tasks: list[StepTable]


# Credentials, and the record of `claw trust`.


class GivenKey(Table):
    """A vendor's key, in the form that `claw credentials setup --from` takes."""

    api_key: Annotated[Stripped | None, must_be("text in quotes")] = Field(default=None, alias="apiKey")
    user_id: Annotated[Text | None, must_be("text")] = Field(default=None, alias="userId")
    webhook_secret: Annotated[Stripped | None, must_be("text in quotes")] = Field(
        default=None, alias="webhookSecret"
    )


class GivenKeys(Table):
    arcade: GivenKey | None = None
    composio: GivenKey | None = None


class TrustRecord(BaseModel, defer_build=True):
    version: int
    #: For the path of each trusted file, the hash of its text.
    sha256: dict[str, str]
