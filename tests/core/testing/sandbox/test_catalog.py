import gzip
import json

import pytest

from claw_core.errors import ClawError
from claw_core.testing import Sandbox

USER = "user@example.com"
ITEMS = [{"qualified_name": "Café.Order", "description": "a\u2028b"}, {"slug": "SHOP_BUY"}]
LINES = [json.dumps(item, ensure_ascii=False) for item in ITEMS]


def served(http):
    return [item for path in ("/v1/tools", "/api/v3.1/tools") for item in http.get(path).json()["items"]]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("plain.jsonl", "\n".join(LINES).encode()),
        ("windows.jsonl", ("\r\n" + "\r\n\r\n".join(LINES) + "\r\n").encode("utf-8-sig")),
        ("packed.jsonl.gz", gzip.compress("\n".join(LINES).encode("utf-8-sig"), mtime=0)),
        ("list.json", json.dumps(ITEMS, indent=2).encode()),
        ("page.json", json.dumps({"items": ITEMS, "total_count": 2}).encode()),
        ("pages.jsonl", "\n".join(json.dumps({"items": [item]}) for item in ITEMS).encode()),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_each_form_of_file_is_served_unchanged(sandbox, http, tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    sandbox.serve(tmp_path / name)
    assert served(http) == ITEMS


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("cut.jsonl", b'{"slug": "A"}\n\n{"slug": "B"\n{"slug": "C"}', "line 3: not valid JSON"),
        ("other.jsonl", b'{"slug": "A"}\n{"name": "B"}', "line 2: not a tool"),
        ("other.json", b'[{"slug": "A"}, 7]', "item 2: not a tool"),
        ("deep.json", b"[" * 200_000, "line 1: not valid JSON"),
        ("empty.jsonl", b"\n", "has no tools"),
        ("latin.jsonl", b'{"slug": "A"}\n{"slug": "\xe9"}', "line 2: not UTF-8"),
        ("wide.jsonl", '{"slug": "A"}'.encode("utf-16"), "not UTF-8"),
        ("plain.jsonl.gz", b'{"slug": "A"}', "not a whole gzip file"),
        ("cut.jsonl.gz", gzip.compress(b'{"slug": "A"}', mtime=0)[:-9], "not a whole gzip file"),
        ("missing.jsonl", None, "Cannot read"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_named_with_its_cause(tmp_path, name, content, cause):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(ClawError, match=cause) as caught:
        Sandbox(tmp_path / name)
    assert name in str(caught.value)


@pytest.mark.parametrize(
    ("catalog", "cause"),
    [
        ({"slug": "A"}, "a path or a list"),
        (8080, "a path or a list"),
        ([{"slug": "A", "tags": {"a"}}], "item 1: cannot be sent as JSON"),
    ],
)
def test_bad_items_leave_the_served_catalog_alone(sandbox, http, catalog, cause):
    before = served(http)
    with pytest.raises(ClawError, match=cause):
        sandbox.serve(catalog)
    assert served(http) == before


def test_broken_tools_are_served_as_they_are(sandbox, http):
    broken = [
        {"qualified_name": "A.B", "toolkit": 3, "input": "none", "requirements": {"authorization": "yes"}},
        {"slug": "C_D", "toolkit": None, "tags": 7, "input_parameters": []},
    ]
    sandbox.serve(broken)
    assert served(http) == broken


def test_serve_switches_between_nothing_and_the_built_in_tools(sandbox, http):
    built_in = served(http)
    sandbox.serve([])
    assert served(http) == []
    sandbox.serve()
    assert served(http) == built_in


def test_a_grant_of_everything_covers_tools_served_later(sandbox, http):
    sandbox.grant(USER)
    sandbox.grant("other", "gmail")
    sandbox.serve([{"slug": "SHOP_BUY"}])
    statuses = [
        http.post("/api/v3.1/tools/execute/SHOP_BUY", json={"user_id": user}).status_code
        for user in (USER, "other")
    ]
    assert statuses == [200, 404]


def test_a_catalog_tool_with_a_known_name_works_and_may_have_more_parameters(sandbox, arcade):
    sandbox.serve([{"qualified_name": "Gmail.SendEmail"}])
    arguments = {"recipient": "a@example.com", "subject": "Hi", "body": "", "cc": None, "other": 1}
    assert arcade.tools.execute(tool_name="Gmail.SendEmail", input=arguments, user_id=USER).success
    assert sandbox.executions[0].arguments == arguments
    assert sandbox.mailbox(USER).sent[0].to == ["a@example.com"]
