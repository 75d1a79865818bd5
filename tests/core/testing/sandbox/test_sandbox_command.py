import signal
import subprocess
import sys
from importlib.metadata import version

import httpx

CLAW = [sys.executable, "-c", "from claw_core.cli import main; main()"]


def claw(*arguments):
    return subprocess.run([*CLAW, *arguments], capture_output=True, encoding="utf-8", timeout=60)


def test_version():
    assert claw("--version").stdout == f"claw {version('claw-core')}\n"


def test_it_serves_the_catalogs_at_the_address_that_it_prints(tmp_path):
    (tmp_path / "a.jsonl").write_text('{"qualified_name": "Math.Add"}', encoding="utf-8")
    (tmp_path / "b.json").write_text('[{"qualified_name": "Math.Divide"}]', encoding="utf-8")
    command = [*CLAW, "sandbox", "--port", "0", "--catalog", "a.jsonl", "--catalog", "b.json"]
    with subprocess.Popen(
        command, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.PIPE, encoding="utf-8"
    ) as process:
        try:
            settings = {}
            for line in process.stdout:
                if "Ctrl+C" in line:
                    break
                name, _, value = line.strip().partition("=")
                settings[name] = value
            headers = {"authorization": settings["ARCADE_API_KEY"]}
            page = httpx.get(f"{settings['ARCADE_BASE_URL']}/v1/tools", headers=headers, trust_env=False)
            assert [item["qualified_name"] for item in page.json()["items"]] == ["Math.Add", "Math.Divide"]
            if sys.platform != "win32":
                process.send_signal(signal.SIGTERM)
                assert process.wait(timeout=60) == 0
                assert process.stderr.read() == ""
        finally:
            process.kill()


def test_a_taken_port_is_one_line_and_exit_1(sandbox):
    result = claw("sandbox", "--port", str(httpx.URL(sandbox.url).port))
    [line] = result.stderr.splitlines()
    assert (result.returncode, result.stdout) == (1, "")
    assert "Choose another port" in line


def test_an_error_cannot_write_escapes_to_the_terminal(tmp_path):
    result = claw("sandbox", "--catalog", str(tmp_path / "a\n\x1b[2J.jsonl"))
    [line] = result.stderr.splitlines()
    assert result.returncode == 1
    assert r"a\n\x1b[2J.jsonl" in line
