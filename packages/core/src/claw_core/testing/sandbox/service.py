"""All of the sandbox's state, behind one lock. It outlives the server's stops and starts."""

import threading

from .arcade import ArcadeApi
from .catalog import Catalog
from .composio import ComposioApi
from .consent import CONSENT_PATH, Links
from .consent_page import ConsentPage
from .exchange import Exchange, Refusal, Reply, Request
from .faults import Fault, FaultQueue
from .runner import Runner


class Service:
    def __init__(self, api_key: str, page_size: int | None) -> None:
        self.page_size = page_size
        self.lock = threading.RLock()
        self.requests: list[Request] = []
        self.faults = FaultQueue()
        self.catalog = Catalog()
        self.links = Links(self.lock)
        self.runner = Runner()
        self.arcade = ArcadeApi(api_key, self.catalog.arcade, self.links, self.runner)
        self.composio = ComposioApi(api_key, self.catalog.composio, self.links, self.runner)
        self._consent_page = ConsentPage(self.links)

    def admit(self, request: Request) -> Fault | None:
        """Record an API request, and return the fault that is due for it."""
        if not (self.arcade.serves(request) or self.composio.serves(request)):
            return None
        with self.lock:
            self.requests.append(request)
            return self.faults.take(request)

    def answer(self, exchange: Exchange) -> Reply:
        request = exchange.request
        try:
            with self.lock:
                if self.arcade.serves(request):
                    return self.arcade.answer(exchange)
                if self.composio.serves(request):
                    return self.composio.answer(exchange)
                if request.path.startswith(CONSENT_PATH):
                    return self._consent_page.answer(exchange)
        except Refusal as refusal:
            return refusal.reply
        message = "This is claw's sandbox. Arcade's API is under /v1, and Composio's under /api/v3.1."
        return Reply.json({"message": message}, 404)
