"""Serve SmolLM2 on loopback behind the OpenAI protocol, with an Ollama server of its own.

python benchmarks/local_model.py FOLDER [COMMAND ...]

It runs the command with --model and --base-url added, and then stops the server. With no command, it serves until
Ctrl+C. The first run downloads the makers' weights (3.4 GB), and keeps an 8-bit copy in FOLDER.
"""

import argparse
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
from huggingface_hub import snapshot_download

WEIGHTS = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
NAME = "smollm2-1.7b"
SETTINGS = Path(__file__).with_suffix(".modelfile")


@contextmanager
def served(folder):
    """Gives the server's base URL. It logs to FOLDER/server.log."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        host = f"127.0.0.1:{listener.getsockname()[1]}"
    folder.mkdir(parents=True, exist_ok=True)
    # With a home of its own, it leaves the developer's models and Ollama account alone.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("OLLAMA_")}
    environment |= {
        "HOME": str(folder),
        "OLLAMA_HOST": host,
        "OLLAMA_NO_CLOUD": "1",
        "OLLAMA_KEEP_ALIVE": "-1",
    }
    log = folder / "server.log"
    with (
        log.open("wb") as output,
        subprocess.Popen(["ollama", "serve"], env=environment, stdout=output, stderr=output) as server,
    ):
        try:
            while not is_ready(host):
                if server.poll() is not None:
                    sys.exit(f"Ollama stopped. {log} says why.")
                time.sleep(0.5)
            if httpx.post(f"http://{host}/api/show", json={"model": WEIGHTS}, timeout=60).is_error:
                import_weights(folder, environment)
            create(NAME, f"FROM {WEIGHTS}\n{SETTINGS.read_text(encoding='utf-8')}", folder, environment)
            yield f"http://{host}/v1"
        finally:
            server.terminate()


def is_ready(host):
    try:
        return httpx.get(f"http://{host}").is_success
    except httpx.TransportError:
        return False


def import_weights(folder, environment):
    # Ollama refuses the links of which Hugging Face's cache is made.
    with tempfile.TemporaryDirectory(dir=folder) as source:
        snapshot_download(WEIGHTS, local_dir=source, allow_patterns=["*.json", "model.safetensors"])
        create(WEIGHTS, f"FROM {source}", folder, environment, "--quantize", "q8_0")


def create(name, recipe, folder, environment, *options):
    path = folder / "Modelfile"
    path.write_text(recipe, encoding="utf-8")
    subprocess.run(["ollama", "create", name, "--file", path, *options], env=environment, check=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("command", nargs=argparse.REMAINDER)
    options = parser.parse_args()
    if not shutil.which("ollama"):
        sys.exit("This needs the ollama program on the path. Install Ollama; it need not be running.")
    with served(options.folder.absolute()) as url, suppress(KeyboardInterrupt):
        if options.command:
            sys.exit(subprocess.call([*options.command, "--model", NAME, "--base-url", url]))
        print(f"Serving {NAME} at {url}. Press Ctrl+C to stop.", flush=True)
        while True:
            time.sleep(60)


if __name__ == "__main__":
    main()
