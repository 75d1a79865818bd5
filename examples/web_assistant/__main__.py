"""Serve the assistant. With no --model it needs no key: Composio is a local sandbox, and the model is scripted."""

import argparse
import asyncio
import logging
import sys
from contextlib import suppress
from pathlib import Path

import uvicorn
from langchain.chat_models import init_chat_model
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver

from claw_core import ClawError, Composio

from .app import create_app
from .assistant import Assistant
from .sign_in import PASSCODES


async def serve(composio, model, *, intent_model, folder, url, port, prepare=None):
    async with AsyncSqliteSaver.from_conn_string(folder / "conversations.sqlite3") as checkpointer:
        store = folder / "claw.sqlite3"
        assistant = Assistant(
            composio, model, intent_model=intent_model, store=store, checkpointer=checkpointer, url=url
        )
        app = create_app(assistant, url)
        if prepare:
            prepare(app)
        print(f"Open {url} and sign in. Press Ctrl+C to stop.")
        for passcode, person in PASSCODES.items():
            print(f"  The passcode of {person.name} is {passcode}", flush=True)
        await uvicorn.Server(uvicorn.Config(app, "127.0.0.1", port, log_level="warning")).serve()


async def main(options):
    url = (options.url or f"http://127.0.0.1:{options.port}").strip().lower().rstrip("/")
    if options.model is None:
        from . import demo

        with demo.stand_ins(url) as stand_ins:
            await serve(**stand_ins, url=url, port=options.port)
    else:
        composio, model = Composio(), init_chat_model(options.model)
        options.data.mkdir(mode=0o700, parents=True, exist_ok=True)  # The conversations hold people's mail.
        await serve(composio, model, intent_model=model, folder=options.data, url=url, port=options.port)


parser = argparse.ArgumentParser(prog="web_assistant", description=__doc__)
parser.add_argument("--model", help="run on real accounts with this model, such as openai:gpt-5")
parser.add_argument("--port", type=int, default=8000, help="the loopback port to listen on")
parser.add_argument("--url", help="the address that people open, if a proxy or a tunnel leads here")
parser.add_argument(
    "--data", type=Path, default="web_assistant_data", help="where a real run keeps its state"
)

logging.basicConfig(format="%(message)s", stream=sys.stdout)
logging.getLogger("web_assistant").setLevel(logging.INFO)
try:
    with suppress(KeyboardInterrupt):
        asyncio.run(main(parser.parse_args()))
except ClawError as error:
    sys.exit(str(error))
