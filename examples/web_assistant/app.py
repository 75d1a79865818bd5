"""The routes. Each takes its user from the sign-in, and never from what the request says."""

import asyncio
import json
import logging
from contextlib import aclosing, asynccontextmanager
from typing import Annotated
from urllib.parse import urlsplit

from fastapi import APIRouter, Depends, FastAPI, Form, HTTPException, Request
from fastapi.responses import JSONResponse, RedirectResponse, StreamingResponse
from fastapi.staticfiles import StaticFiles
from starlette.middleware.body_limit import RequestBodyLimitMiddleware

from claw_core import ClawError, web

from . import sign_in
from .assistant import JOB_INSTRUCTION, Assistant
from .pages import FOLDER, HEADERS, page
from .sign_in import User

LONGEST_MESSAGE = 4_000

logger = logging.getLogger("web_assistant")
router = APIRouter()


def create_app(assistant, url):
    """`url` is the address at which people open the application, such as "https://app.example.com"."""
    # The inbox, the verifier at /claw/connections/verify and the webhook at /claw/events. It has its own guards.
    console = web.create_app(
        assistant.supervisor,
        assistant.toolbox,
        viewer=sign_in.viewer,
        hosts=[urlsplit(url).netloc],
        sign_in_url="/sign-in",
        home_url="/",
        on_event=assistant.on_event,
    )

    @asynccontextmanager
    async def lifespan(app):
        # Both take up the work that an earlier process left unfinished.
        async with console.router.lifespan_context(console):
            resuming = asyncio.create_task(assistant.resume_missed())
            yield
            resuming.cancel()

    app = FastAPI(lifespan=lifespan, dependencies=[Depends(refuse_other_sites)], openapi_url=None)
    app.state.assistant, app.state.url = assistant, url
    app.add_middleware(RequestBodyLimitMiddleware, max_body_size=1024 * 1024)
    app.add_exception_handler(ClawError, show_failure)
    app.include_router(router)
    app.include_router(sign_in.router)
    app.mount("/claw", console)
    app.mount("/static", StaticFiles(directory=FOLDER / "static"))
    return app


def refuse_other_sites(request: Request):
    """Stops cross-site request forgery. With each POST, a browser names the site whose page sent it."""
    if request.method != "GET" and request.headers.get("origin") != request.app.state.url:
        raise HTTPException(403, f"This request did not come from a page of {request.app.state.url}.")


def show_failure(request, error):
    logger.error("%s failed. %s", request.url.path, error)  # claw's message is for you, not for your user.
    return page(request, "failure.html", status=502)


def assistant_of(request: Request):
    return request.app.state.assistant


TheAssistant = Annotated[Assistant, Depends(assistant_of)]


@router.get("/")
async def home(request: Request, user: User, assistant: TheAssistant):
    # Consent ends on this page, so a call that was paused for it may go on now.
    await assistant.toolbox.auth.anotice_consent(user_id=user.user_id)
    job = {
        "instruction": JOB_INSTRUCTION,
        "is_on": await assistant.is_job_on(user.user_id),
        "missing": await assistant.missing_toolkits(user.user_id),
    }
    return page(request, "chat.html", user=user, job=job, longest_message=LONGEST_MESSAGE)


@router.get("/messages")
async def list_messages(user: User, assistant: TheAssistant):
    messages = [shown(message) for message in await assistant.history(user.user_id)]
    return JSONResponse(messages, headers=HEADERS)


@router.post("/messages")
async def send_message(
    user: User, assistant: TheAssistant, text: Annotated[str, Form(max_length=LONGEST_MESSAGE)]
):
    async def lines():
        async with aclosing(assistant.reply(user.user_id, text)) as pieces:
            async for piece in pieces:
                yield json.dumps(shown(piece)) + "\n"

    return StreamingResponse(lines(), media_type="application/x-ndjson")


def shown(message):
    """What the page gets of a message, or of a piece of one. Of a tool's result, that is only how it ended."""
    if message.type == "tool":
        ending = "done" if message.status == "success" else "not done"
        return {"id": message.id, "role": "tool", "text": f"{message.name}: {ending}"}
    return {
        "id": message.id,
        "role": "user" if message.type == "human" else "assistant",
        "text": message.text,
    }


@router.post("/connect")
async def connect(user: User, assistant: TheAssistant, toolkit: Annotated[str, Form()]):
    login = await assistant.toolbox.auth.alogin_toolkit(toolkit, user_id=user.user_id)
    return RedirectResponse(login.link or "/", 303)


@router.post("/job/start")
async def start_job(user: User, assistant: TheAssistant):
    await assistant.start_job(user.user_id)
    return RedirectResponse("/", 303)


@router.post("/job/stop")
async def stop_job(user: User, assistant: TheAssistant):
    await assistant.stop_job(user.user_id)
    return RedirectResponse("/", 303)
