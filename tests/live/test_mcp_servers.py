"""The MCP project's own servers. `nox -s mcp_servers` installs them, and each works in a scratch folder."""

import os
import socket
import subprocess
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest

from claw_core import Done, Failed, Held, Mcp, NeedsConsent, Toolbox
from claw_core.adapter import Run, tools_of
from support.catalogs import USER
from support.mirror import WAV, encoded, png

INSTALLED = Path(os.environ["CLAW_MCP_SERVERS"])
# The everything server would listen on every interface.
ON_LOOPBACK = """data:text/javascript,import net from "node:net";
const listen = net.Server.prototype.listen;
net.Server.prototype.listen = function (port, ...rest) { return listen.call(this, Number(port), "127.0.0.1", ...rest) };
"""

pytestmark = pytest.mark.filterwarnings("error::claw_core.ClawWarning")  # So no tool was left out.


def script(name):
    return INSTALLED / "node_modules" / "@modelcontextprotocol" / f"server-{name}" / "dist" / "index.js"


class Caller:
    def __init__(self, server):
        self.toolbox = Toolbox(server, user_id=USER)
        self.tools = {tool.spec.provider_name.partition(".")[2]: tool for tool in tools_of(self.toolbox)}
        self.held = []
        print(f"{server.name}: {len(self.tools)} tools")

    def __call__(self, name, /, **arguments):
        """Approves a call that is held. Gives the outcome, and what a model would get."""
        tool = self.tools[name]
        outcome = tool.call(Run(), arguments)
        if isinstance(outcome, Held):
            self.held.append(name)
            self.toolbox.supervisor.approve(outcome.approval_id)
            outcome = tool.call(Run(), arguments)
        return outcome, tool.content(outcome)

    def text(self, name, /, **arguments):
        outcome, shown = self(name, **arguments)
        assert isinstance(outcome, Done), outcome
        return shown.text


class Everything(ExitStack):
    def __init__(self, transport):
        super().__init__()
        self.transport = transport
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]

    def start(self):
        command = ["node", "--import", ON_LOOPBACK, script("everything"), self.transport]
        environment = {"PATH": os.environ["PATH"], "PORT": str(self.port)}
        self.process = self.enter_context(
            subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        )
        self.callback(self.process.kill)
        while self.process.poll() is None:
            with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
                return
            time.sleep(0.1)

    def provider(self, **options):
        if self.transport == "stdio":
            return self.enter_context(Mcp("everything", command=["node", script("everything")], **options))
        self.start()
        path = "sse" if self.transport == "sse" else "mcp"
        return self.enter_context(Mcp("everything", f"http://127.0.0.1:{self.port}/{path}", **options))


@pytest.mark.parametrize("transport", ["stdio", "streamableHttp", "sse"])
def test_everything(transport):
    heard = []
    with Everything(transport) as server:
        call = Caller(server.provider(timeout=3, on_progress=heard.append))

        assert call.text("echo", message="a\u2028b 😀") == "Echo: a\u2028b 😀"
        assert "5" in call.text("get-sum", a=2, b=3)
        outcome, shown = call("get-tiny-image")
        assert shown.images == outcome.attachments and len(shown.images) == 1 and len(shown.text) < 300
        assert call.text("get-structured-content", location="Chicago").count("humidity") == 1
        assert call.text("get-resource-links", count=3).count("resource_link") == 3
        for kind in ("Text", "Blob"):
            assert "Resource 1: " in call.text("get-resource-reference", resourceType=kind, resourceId=1)
        assert call("get-annotated-message", messageType="success", includeImage=True)[1].images
        # Without `data` this tool would fetch a page from the internet.
        data = f"data:text/plain;base64,{encoded(b'Some words. ' * 50)}"
        outcome, shown = call("gzip-file-as-resource", name="a.gz", data=data, outputType="resource")
        assert outcome.attachments[0].data[:2] == b"\x1f\x8b" and "H4sI" not in shown.text
        assert "completed" in call.text("trigger-long-running-operation", duration=5, steps=10)
        assert len(heard) >= 9
        link = "https://consent.invalid/start"
        assert link in call.text("trigger-url-elicitation", url=link)
        assert isinstance(call("trigger-url-elicitation", url=link, errorPath=True)[0], NeedsConsent)
        refused, _ = call("simulate-research-query", topic="tea")
        assert isinstance(refused, Failed) and "task" in refused.message

        if transport != "stdio":
            server.process.kill()
            server.process.wait()
            server.start()
            assert call.text("echo", message="again") == "Echo: again"


def test_filesystem(tmp_path):
    folder, image = tmp_path / "files", png(200, 200)
    folder.mkdir()
    (folder / "chart.png").write_bytes(image)
    (folder / "bell.wav").write_bytes(WAV)
    (folder / "long.txt").write_text("A line of text.\n" * 20_000, encoding="utf-8")
    (tmp_path / "outside.txt").write_text("Not for the server.", encoding="utf-8")

    with Mcp("files", command=["node", script("filesystem"), folder], cwd=folder) as server:
        call = Caller(server)

        call.text("write_file", path=str(folder / "a.txt"), content='One "line"\nand two')
        assert call.text("read_text_file", path=str(folder / "a.txt")) == 'One "line"\nand two'
        call.text("edit_file", path=str(folder / "a.txt"), edits=[{"oldText": "two", "newText": "three"}])
        call.text("create_directory", path=str(folder / "new"))
        call.text("move_file", source=str(folder / "a.txt"), destination=str(folder / "new/a.txt"))
        assert call.text("directory_tree", path=str(folder)).count("a.txt") == 1
        _, shown = call("read_media_file", path=str(folder / "chart.png"))
        assert [shown_image.data for shown_image in shown.images] == [image] and len(shown.text) < 200
        assert call("read_media_file", path=str(folder / "bell.wav"))[0].attachments[0].data == WAV
        assert call.text("read_text_file", path=str(folder / "chart.png")).startswith("[binary data")
        several = call.text(
            "read_multiple_files", paths=[str(folder / name) for name in ("new/a.txt", "chart.png")]
        )
        assert "and three" in several and "IDAT" not in several
        assert len(call.text("read_text_file", path=str(folder / "long.txt"))) <= 20_000
        assert isinstance(call("read_text_file", path=str(tmp_path / "outside.txt"))[0], Failed)

    assert call.held == ["write_file", "edit_file", "move_file"]


def test_memory(tmp_path):
    environment = {"MEMORY_FILE_PATH": str(tmp_path / "memory.jsonl")}
    with Mcp("memory", command=["node", script("memory")], env=environment) as server:
        call = Caller(server)

        ada = {"name": "Ada", "entityType": "person", "observations": ["Likes tea"]}
        assert call.text("create_entities", entities=[ada]).count("Likes tea") == 1
        call.text("add_observations", observations=[{"entityName": "Ada", "contents": ["Plays chess"]}])
        server.close()
        assert call.text("search_nodes", query="chess").count("Plays chess") == 1
        assert call.text("delete_entities", entityNames=["Ada"]).count("deleted") == 1
        assert call("read_graph")[0] == Done({"entities": [], "relations": []})

    assert call.held == ["delete_entities"]


def test_git(tmp_path):
    repository = tmp_path / "repository"
    subprocess.run(["git", "init", "--quiet", repository], check=True)
    (repository / "plan.txt").write_text("Première étape\n", encoding="utf-8")
    python = INSTALLED / "git" / ("Scripts" if os.name == "nt" else "bin") / "python"
    command, here = (
        [python, "-m", "mcp_server_git", "--repository", repository],
        {"repo_path": str(repository)},
    )

    with Mcp("git", command=command, cwd=repository, env={"HOME": str(tmp_path)}) as server:
        call = Caller(server)

        assert "plan.txt" in call.text("git_status", **here)
        call.text("git_add", files=["plan.txt"], **here)
        call.text("git_commit", message="Add the plan", **here)
        assert call.text("git_log", **here).count("Add the plan") == 1
        assert "Première étape" in call.text("git_show", revision="HEAD", **here)
        call.text("git_create_branch", branch_name="next", **here)
        call.text("git_reset", **here)
        assert isinstance(call("git_show", revision="no-such-revision", **here)[0], Failed)

    assert call.held == ["git_reset"]
