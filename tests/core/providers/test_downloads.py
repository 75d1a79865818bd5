import random
from pathlib import Path

import httpx
import pytest

from claw_core import ClawError, Done, Failed, Modifier, Toolbox
from claw_core.providers.downloads import may_fetch
from claw_core.testing import Fault, Sandbox
from support.catalogs import USER, composio_tool, obj, read_catalog

FILE = {"type": "object", "file_downloadable": True}
DATA = obj(
    file={"anyOf": [{"$ref": "#/$defs/File"}, {"type": "string"}]}, more={"type": "array", "items": FILE}
)
GET = composio_tool("DEMO_GET_FILE", output_parameters={**obj(data=DATA), "$defs": {"File": FILE}})
SAVE = composio_tool("DEMO_SAVE", obj(file={"type": "object", "file_uploadable": True}))


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "downloads").mkdir()
    return tmp_path / "downloads"


@pytest.fixture
def get(sandbox, folder):
    sandbox.serve([GET, SAVE])

    def get(result, user=USER, modifiers=(), **options):
        sandbox.respond("DEMO_GET_FILE", result)
        provider = sandbox.composio(**{"download_folder": folder, **options})
        return (
            Toolbox(provider, allow=["DEMO_*"], modifiers=modifiers).call("DEMO_GET_FILE", user_id=user).value
        )

    return get


def saved(folder):
    return sorted(path for path in folder.rglob("*") if path.is_file())


def fetches(sandbox):
    return [request for request in sandbox.requests if request.path.startswith("/storage/")]


def test_marked_files_are_saved_and_no_others(sandbox, get, folder):
    unmarked = sandbox.file("c.txt", "C")

    value = get(
        {"file": sandbox.file("a.pdf", b"\xff"), "more": [sandbox.file("b.txt", "B")], "body": unmarked}
    )

    own = sandbox.composio(download_folder=folder).download_folder_of(USER)
    assert value["file"] == {"name": "a.pdf", "mimetype": "application/pdf", "path": str(own / "a.pdf")}
    assert ([path.read_bytes() for path in saved(folder)], value["body"]) == ([b"\xff", b"B"], unmarked)
    assert [sandbox.api_key in str(request.headers) for request in fetches(sandbox)] == [False, False]


def test_without_a_folder_nothing_is_downloaded_and_the_cached_list_hides_no_file(sandbox, get):
    result = {"file": sandbox.file("a.txt", "A")}

    assert (get(result, download_folder=None), fetches(sandbox)) == (result, [])
    assert "path" in get(result)["file"]
    assert "path" in get(result)["file"]


def test_a_result_function_gets_the_saved_file(sandbox, get):
    read = Modifier(
        "DEMO_GET_FILE", result=lambda call, value: Path(value["file"]["path"]).read_text("utf-8")
    )

    assert get({"file": sandbox.file("a.txt", "A")}, modifiers=[read]) == "A"


async def test_an_async_call_downloads_too(sandbox, folder):
    sandbox.serve([GET])
    sandbox.respond("DEMO_GET_FILE", {"file": sandbox.file("a.txt", "A")})

    await Toolbox(sandbox.composio(download_folder=folder), allow=["DEMO_*"]).acall(
        "DEMO_GET_FILE", user_id=USER
    )

    assert [path.read_text() for path in saved(folder)] == ["A"]


def test_no_name_leaves_the_folder_or_replaces_a_file(sandbox, get, folder, tmp_path):
    chance = random.Random(18)
    pieces = ["..", "/", "\\", ".", " ", "a", "\0", "\n", "\u202e", "\uff0f", ":", "~", "é" * 200, "-", "NUL"]
    names = ["", "a.txt", "a.txt", "../a.txt", str(tmp_path / "a.txt"), ".env", "con.txt", "\ud83d"]
    names += ["".join(chance.choices(pieces, k=chance.randint(1, 6))) for _ in range(70)]

    value = get({"more": [{**sandbox.file("x", str(n)), "name": name} for n, name in enumerate(names)]})

    paths = [Path(file["path"]) for file in value["more"]]
    assert [path.read_text() for path in paths] == list(map(str, range(len(names))))
    assert {path.resolve().parent.parent for path in paths} == {folder}
    assert all(path.name.isprintable() and path.name[0] not in ".-" for path in paths)
    assert [path.name for path in paths[:7]] == [
        "file",
        "a.txt",
        "a-2.txt",
        "a-3.txt",
        "a-4.txt",
        "env",
        "_con.txt",
    ]


def test_no_link_in_the_folder_is_followed(sandbox, get, folder, tmp_path):
    provider, outside = sandbox.composio(download_folder=folder), tmp_path / "outside"
    outside.mkdir()
    provider.download_folder_of("bob").symlink_to(outside)
    provider.download_folder_of(USER).mkdir()
    (provider.download_folder_of(USER) / "a.txt").symlink_to(outside / "a.txt")
    result = {"file": sandbox.file("a.txt", "A")}

    assert get(result)["file"]["path"].endswith("a-2.txt")
    assert "is a link" in get(result, "bob")["file"]["download_error"]
    assert saved(outside) == []


def test_users_are_kept_apart_and_cannot_upload_each_others_files(sandbox, get, folder):
    users = ["ada", "Ada", "../ada"]
    paths = [Path(get({"file": sandbox.file("a.txt", user)}, user)["file"]["path"]) for user in users]
    toolbox = Toolbox(sandbox.composio(upload_folders=folder), allow=["DEMO_*"])

    outcomes = [toolbox.call("DEMO_SAVE", {"file": str(path)}, user_id="ada") for path in paths]

    assert len({path.parent.name.lower() for path in paths}) == 3
    assert (list(map(type, outcomes)), list(sandbox.uploads.values())) == ([Done, Failed, Failed], [b"ada"])


def test_the_limit_is_for_a_results_files_together(sandbox, get, folder):
    files = [sandbox.file(f"{size}.txt", "x" * size) for size in (11, 6, 5, 4)]

    value = get({"more": files}, max_download_bytes=10)

    assert [path.name for path in saved(folder)] == ["4.txt", "6.txt"]
    assert "over the limit of 10 bytes" in value["more"][0]["download_error"]


def test_a_body_that_never_ends_is_given_up(sandbox, get, folder):
    sandbox.inject(Fault.endless(), path="/storage/")

    value = get({"file": sandbox.file("a.txt", "A")}, max_download_bytes=10, timeout=20)

    assert ("not saved" in value["file"]["download_error"], saved(folder)) == (True, [])


def test_a_redirect_is_not_followed(sandbox, get, folder):
    with Sandbox() as elsewhere:
        sandbox.inject(
            Fault.reply(302, headers={"location": elsewhere.file("b", "B")["s3url"]}), path="/storage/"
        )

        value = get({"file": {**sandbox.file("a.txt", "A"), "path": "claimed.txt"}})

        assert ("HTTP 302" in value["file"]["download_error"], "path" in value["file"]) == (True, False)
        assert (elsewhere.requests, saved(folder)) == ([], [])


def test_a_link_that_is_no_web_address_is_refused(sandbox, get, folder, write, tmp_path):
    own = sandbox.file("a.txt", "A")
    links = [
        write(tmp_path / "a.txt", "A").as_uri(),
        own["s3url"].replace("http", "ftp"),
        "a.txt",
        "http://[",
        7,
    ]

    value = get({"more": [{**own, "s3url": link} for link in links]})

    assert all("not a public https address" in file["download_error"] for file in value["more"])
    assert (fetches(sandbox), saved(folder)) == ([], [])


@pytest.mark.parametrize(
    ("link", "is_allowed"),
    [
        ("https://storage.example/a", True),
        ("http://storage.example/a", False),
        ("https://192.0.2.1/a", False),
        ("http://127.0.0.1/a", False),
        ("https://localhost/a", False),
    ],
)
def test_which_links_a_vendor_elsewhere_may_give(link, is_allowed):
    """Only the rule is asked. No request is made."""
    assert may_fetch(httpx.URL(link), httpx.URL("https://vendor.example")) == is_allowed


@pytest.mark.parametrize(
    ("options", "says"),
    [
        ({"download_folder": "typo"}, "not a folder"),
        ({"download_folder": ""}, "not a folder"),
        ({"max_download_bytes": 0}, "above 0"),
    ],
)
def test_faulty_options_are_refused(sandbox, folder, options, says):
    with pytest.raises(ClawError, match=says):
        sandbox.composio(**{"download_folder": folder, **options})


def test_a_real_tools_schema_marks_its_file(sandbox, corpus, folder):
    name = "GOOGLEDRIVE_DOWNLOAD_FILE"
    sandbox.serve([item for item in read_catalog(corpus, "composio-catalog") if item["slug"] == name])
    sandbox.grant(USER)
    sandbox.respond(name, {"downloaded_file_content": sandbox.file("a.txt", "A")})

    Toolbox(sandbox.composio(download_folder=folder), allow=[name]).call(name, {"file_id": "1"}, user_id=USER)

    assert [path.read_text() for path in saved(folder)] == ["A"]
