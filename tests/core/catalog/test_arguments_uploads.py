import pytest

from claw_core import ClawError, Done, Failed, Held, Toolbox
from support.catalogs import USER, composio_tool, obj

TEXT = {"type": "string"}
FILE = {**obj(["name", "mimetype", "s3key"], name=TEXT, mimetype=TEXT, s3key=TEXT), "file_uploadable": True}


@pytest.fixture
def folder(tmp_path, sandbox):
    schema = obj(file={"type": "string", "file_uploadable": True}, files={"type": "array", "items": FILE})
    sandbox.serve([composio_tool("DEMO_ATTACH", schema), composio_tool("DEMO_DEPLOY", schema)])
    for name, text in {"shared/report.txt": "report", "shared-not/canary.txt": "canary"}.items():
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text(text, encoding="utf-8")
    return tmp_path / "shared"


def attach(sandbox, arguments, tool="DEMO_ATTACH", **options):
    return Toolbox(sandbox.composio(**options), allow=["DEMO_*"], user_id=USER).call(tool, arguments)


def test_by_default_a_path_is_only_text(sandbox, folder):
    attach(sandbox, {"file": str(folder / "report.txt")})

    assert sandbox.executions[0].arguments == {"file": str(folder / "report.txt")}
    assert sandbox.uploads == {}


def test_a_file_in_a_listed_folder_is_uploaded_without_the_key(sandbox, folder):
    earlier = {"name": "a.txt", "mimetype": "text/plain", "s3key": "earlier"}

    outcome = attach(sandbox, {"files": ["report.txt", earlier]}, upload_folders=[folder])

    uploaded, passed = sandbox.executions[0].arguments["files"]
    assert isinstance(outcome, Done)
    assert (uploaded["name"], uploaded["mimetype"], passed) == ("report.txt", "text/plain", earlier)
    assert sandbox.uploads == {uploaded["s3key"]: b"report"}
    assert sandbox.api_key not in repr(
        [request.headers for request in sandbox.requests if request.method == "PUT"]
    )


@pytest.mark.parametrize(
    "name", ["../shared-not/canary.txt", "{}-not/canary.txt", "link.txt", "missing", ".", "a\0"]
)
def test_no_other_file_is_read(sandbox, folder, name):
    if name == "link.txt":
        (folder / name).symlink_to(folder.parent / "shared-not/canary.txt")

    outcome = attach(sandbox, {"file": name.format(folder)}, upload_folders=folder)

    assert isinstance(outcome, Failed)
    assert "upload folders" in outcome.message
    assert (sandbox.uploads, sandbox.executions) == ({}, [])


def test_a_held_call_uploads_nothing(sandbox, folder):
    assert isinstance(attach(sandbox, {"file": "report.txt"}, "DEMO_DEPLOY", upload_folders=folder), Held)
    assert sandbox.uploads == {}


def test_a_folder_that_does_not_exist_is_refused(sandbox, folder):
    with pytest.raises(ClawError, match="not a folder"):
        sandbox.composio(upload_folders=[folder / "typo"])
