import itertools
from pathlib import Path

import pytest

from claw_core import Composio, FixedArguments, Modifier, Toolbox
from support.catalogs import USER, composio_tool, obj

TEXT = {"type": "string"}


def test_modifiers_replay_and_no_fixed_secret_is_recorded(sandbox, recording, replaying, path):
    sandbox.serve([composio_tool("DEMO_SAVE", obj(word=TEXT, desk=TEXT, at={"type": "integer"}))])
    clock = itertools.count()

    def save(secret):
        modifiers = [
            FixedArguments("DEMO_SAVE", {"desk": "north"}, secrets={"word": lambda user: secret}),
            Modifier(
                "DEMO_SAVE",
                arguments=lambda call: {"at": next(clock)},
                result=lambda call, value: value["arguments"]["desk"],
            ),
        ]
        return Toolbox(Composio(), allow=["DEMO_*"], user_id=USER, modifiers=modifiers).call("DEMO_SAVE")

    with recording(ignore=["at"]):
        recorded = save("zq71x")
    with replaying(ignore=["at"]) as playing:
        assert save("a stand-in").value == recorded.value == "north"
        playing.assert_called("DEMO_SAVE", desk="north")

    assert "zq71x" not in path.read_text()


@pytest.mark.parametrize("content", [b"\xff\x00", b'{ "a":  1 }\r\n', b""])
def test_a_download_replays_without_its_link(sandbox, recording, replaying, path, content):
    result = obj(data=obj(file={"type": "object", "file_downloadable": True}))
    sandbox.serve([composio_tool("DEMO_GET", output_parameters=result)])
    sandbox.respond("DEMO_GET", {"file": sandbox.file("a.json", content)})

    def get():
        toolbox = Toolbox(Composio(download_folder="."), allow=["DEMO_*"], user_id=USER)
        return Path(toolbox.call("DEMO_GET").value["file"]["path"])

    with recording():
        first = get()
    with replaying():
        second = get()

    assert (first != second, second.read_bytes()) == (True, content)
    assert sandbox.url not in path.read_text()
