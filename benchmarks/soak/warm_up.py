"""The fork server imports this. One small run in each framework loads all that a worker would load after each kill."""

import asyncio
import gc
import os
import tempfile
from unittest.mock import patch

from claw_core import Supervisor, Toolbox
from claw_core.testing import Sandbox

from . import script
from .application import DRIVERS
from .drivers import Setup, Thread


def _warm_up(sandbox: Sandbox) -> None:
    supervisor = Supervisor(store="memory", intent_model=script.intent_model)
    toolbox = Toolbox(sandbox.arcade(), sandbox.composio(), allow=script.TOOLS, supervisor=supervisor)
    recipient = script.COLLEAGUES[0]
    sandbox.grant("warm-up", "gmail")
    for name, driver in DRIVERS.items():
        turns = [script.read(name), script.send(name, recipient), script.ANSWER]
        setup = Setup(toolbox, turns, supervisor, is_guarded=True, console=supervisor)
        asyncio.run(driver(setup).say(Thread(name, "warm-up", None), script.request(recipient)))


with tempfile.TemporaryDirectory() as home, patch.dict(os.environ, CLAW_HOME=home), Sandbox() as running:
    _warm_up(running)
gc.freeze()  # Collections in the workers then skip the frameworks' modules.
