"""Telling the supervisor what a LlamaIndex conversation holds."""

import logging

from workflows import Context

from claw_core.errors import StoreError
from claw_core.supervision.session import Session
from claw_core.tool import digest

logger = logging.getLogger("claw")


async def catch_up(session: Session, context: Context) -> None:
    memory = await context.store.get("memory", default=None)
    said = (
        [message.content or "" for message in await memory.aget_all() if message.role == "user"]
        if memory
        else []
    )
    if said:
        try:
            session.message(said[-1], id=digest(len(said), said[-1]))
        except StoreError as error:
            logger.error("%s", error)
