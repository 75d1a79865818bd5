import pytest

from claw_core import Tier, ToolCall
from claw_core.supervision.risk import assess

READ, WRITE, OUTBOUND, HIGH, DESTRUCTIVE = Tier
INSERT = "INSERT INTO t VALUES (1)"
STATEMENTS = "Execute an INSERT, UPDATE or DELETE query"
LABELS = "Add or remove labels from an issue or pull request."


def tier(name, description, arguments, **known):
    return assess(ToolCall(name=name, description=description, arguments=arguments, **known)).tier


@pytest.mark.parametrize(
    ("name", "description"),
    [
        ("write_query", STATEMENTS),
        ("write_query", "Execute an INSERT, UPDATE, or DELETE query on the SQLite database"),
        ("write_query", "Execute a SQL query"),
        ("modify_data", "Insert, update or delete rows with SQL."),
        ("change_rows", "Executes an UPDATE or DELETE statement."),
    ],
)
@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        (INSERT, WRITE),
        ("UPDATE t SET a = 1 WHERE id = 2", WRITE),
        ("SELECT 1", WRITE),
        ("UPDATE t SET a = 1", DESTRUCTIVE),
        (f"{INSERT}; DELETE FROM t", DESTRUCTIVE),
    ],
)
def test_the_sql_decides_where_a_description_lists_statements(name, description, sql, expected):
    assert tier(name, description, {"query": sql}) is expected


@pytest.mark.parametrize(
    ("name", "description", "arguments"),
    [
        ("write_query", STATEMENTS, {}),
        ("write_query", STATEMENTS, {"query": "get rid of the old rows"}),
        ("write_query", STATEMENTS, {"query": INSERT, "statement": "DROP TABLE t"}),
        ("write_query", STATEMENTS, {"query": INSERT, "queries": ["DROP TABLE t"]}),
        ("write_query", f"{STATEMENTS}. It then deletes the backup.", {"query": INSERT}),
        ("delete_rows", STATEMENTS, {"query": INSERT}),
        ("tidy", "Runs a SQL query and deletes the rows.", {"query": "SELECT * FROM t"}),
        ("tidy", "Updates or deletes the rows that a SQL query selects.", {"query": "SELECT * FROM t"}),
    ],
)
def test_harmless_sql_does_not_excuse_what_else_a_tool_does(name, description, arguments):
    assert tier(name, description, arguments) is DESTRUCTIVE


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({"number": 7, "add_labels": ["bug"]}, WRITE),
        ({"add_labels": ["bug"], "remove_labels": [], "auto_accept_matches": True}, WRITE),
        ({"action": "add", "labels": ["bug"]}, WRITE),
        ({"add_labels": ["bug"], "remove_labels": ["new"]}, DESTRUCTIVE),
        ({"add_labels": ["bug"], "prune": True}, DESTRUCTIVE),
        ({"add_labels": ["bug"], "mode": "remove"}, DESTRUCTIVE),
        ({"add_labels": ["bug"], "action": "2"}, DESTRUCTIVE),
        ({"add_labels": ["bug"], "changes": [{"do": "rm"}]}, DESTRUCTIVE),
        ({"add_labels": []}, DESTRUCTIVE),
        ({"add": "false", "labels": ["bug"]}, DESTRUCTIVE),
        ({"labels": ["bug"]}, DESTRUCTIVE),
    ],
)
@pytest.mark.parametrize("known", [{}, {"provider_name": "Github.ManageLabels", "tier": DESTRUCTIVE}])
def test_the_arguments_choose_among_a_description_s_acts(arguments, expected, known):
    assert tier("manage_labels", LABELS, arguments, **known) is expected


def test_an_act_that_is_no_alternative_still_counts():
    assert tier("manage", "Adds or removes labels and deletes the draft.", {"action": "add"}) is DESTRUCTIVE


def test_the_chosen_act_keeps_its_own_tier():
    assert tier("manage", "Create or delete comments.", {"action": "create"}) is OUTBOUND
    assert tier("manage", "Add or remove a collaborator.", {"action": "add"}) is HIGH
    assert tier("manage", "Modifies or deletes a password.", {"action": "modify"}) is HIGH


def test_a_vendor_s_mark_stands_where_the_description_does_not_account_for_it():
    hosted = {"provider_name": "Db.WriteQuery", "tier": DESTRUCTIVE}

    assert tier("x", "Execute a SQL query", {"query": INSERT}, **hosted) is DESTRUCTIVE


@pytest.mark.parametrize(
    ("description", "parameters", "arguments"),
    [
        (LABELS, ("label",), {"label": "bug", "action": "add"}),
        (LABELS, ("label", "remove_all"), {"label": "bug", "add_label": "bug"}),
        (LABELS, (), {"action": "add"}),
        (LABELS, ("how", "add_note"), {"how": 2, "add_note": "x"}),
        (STATEMENTS, ("text",), {"text": "DROP TABLE t", "query": INSERT}),
    ],
)
def test_an_argument_that_is_no_choice_of_the_tool_s_lowers_nothing(description, parameters, arguments):
    assert tier("manage", description, arguments) is WRITE
    assert tier("manage", description, arguments, parameters=parameters) is DESTRUCTIVE
