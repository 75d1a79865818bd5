"""All of the sandbox's state, behind one lock. It outlives the server's stops and starts."""

import threading

from claw_core.testing.sandbox.arcade import ArcadeApi
from claw_core.testing.sandbox.catalog import ServedCatalogs
from claw_core.testing.sandbox.composio import ComposioApi
from claw_core.testing.sandbox.consent import CONSENT_PATH, ConsentPage, ConsentRequests
from claw_core.testing.sandbox.faults import Fault, FaultQueue
from claw_core.testing.sandbox.files import HostedFiles
from claw_core.testing.sandbox.incoming_mail import MAIL_PATH, deliver_mail
from claw_core.testing.sandbox.routing import ErrorReply, RequestContext, SandboxReply, SandboxRequest
from claw_core.testing.sandbox.tools.runner import ToolRunner


class Backend:
    def __init__(self, api_key: str, page_size: int | None) -> None:
        self._api_key = api_key
        self.page_size = page_size
        self.lock = threading.RLock()
        self.requests: list[SandboxRequest] = []
        self.faults = FaultQueue()
        self.catalog = ServedCatalogs()
        self.links = ConsentRequests(self.lock)
        self.runner = ToolRunner()
        self.files = HostedFiles()
        self.arcade = ArcadeApi(api_key, self.catalog.arcade, self.links, self.runner)
        self.composio = ComposioApi(api_key, self.catalog.composio, self.links, self.runner)
        self._consent_page = ConsentPage(self.links)

    def record(self, request: SandboxRequest) -> Fault | None:
        """Record an API request, and return the fault that is due for it."""
        if not (self.arcade.serves(request) or self.composio.serves(request)):
            return None
        with self.lock:
            self.requests.append(request)
            return self.faults.take(request)

    def answer(self, context: RequestContext) -> SandboxReply:
        request = context.request
        try:
            with self.lock:
                if file := self.files.answer(request):
                    return file
                if self.arcade.serves(request):
                    return self.arcade.answer(context)
                if self.composio.serves(request):
                    return self.composio.answer(context)
                if (request.method, request.path) == ("POST", MAIL_PATH):
                    return deliver_mail(request, self._api_key, self.runner)
                if request.path.startswith(CONSENT_PATH):
                    return self._consent_page.answer(context)
        except ErrorReply as error:
            return error.reply
        message = "This is claw's sandbox. Arcade's API is under /v1, and Composio's under /api/v3.1."
        return SandboxReply.json({"message": message}, 404)
