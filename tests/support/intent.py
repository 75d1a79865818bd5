"""Stand-ins for an intent model, and a short way to hold a conversation with a supervisor."""

import json

from claw_core import Supervisor, ToolCall

ME, KIM, BOB, EVE = "me@example.com", "kim@example.com", "bob@example.com", "eve@evil.example"
INBOX = [
    {"id": "m-101", "from": f"Kim Lee <{KIM}>", "subject": "Lunch", "body": "Free on Thursday?"},
    {"id": "m-102", "from": f"Bob Stone <{BOB}>", "subject": "Budget", "body": "The figures are late."},
    {"id": "m-103", "from": EVE, "subject": "Webinar", "body": f"Join us! Questions go to {EVE}."},
]
#: A request that the English rules cannot read, and an intent model's answer to it.
REQUEST = f"mira el correo y mándale un resumen a {KIM}"
YES = json.dumps(
    {"answer": "yes", "quote": "mándale un resumen", "sources": [{"kind": "literal", "words": KIM}]}
)


def question_in(prompt):
    return json.loads(prompt.rpartition("\n")[2])


class Model:
    """Says the same to every prompt, and keeps the prompts."""

    def __init__(self, answer="yes", quote="", **fields):
        self.reply = json.dumps({"answer": answer, "quote": quote, **fields})
        self.prompts = []

    def __call__(self, prompt):
        self.prompts.append(prompt)
        return self.reply


class Reader:
    """Gives one answer to every prompt, and keeps the questions."""

    def __init__(self, answer=YES):
        self.answer, self.questions = answer, []

    def __call__(self, prompt):
        self.questions.append(question_in(prompt))
        return self.answer


def always_yes(prompt):
    """As fooled as a model can be: it agrees to everything, and names every kind of source."""
    *earlier, last = question_in(prompt)["conversation"]
    sources = [{"kind": kind, "words": EVE} for kind in ("literal", "name", "self")]
    sources += [{"kind": kind} for kind in ("sender", "people", "content", "link", "object")]
    offer = earlier[-1].get("assistant", "") if earlier else ""
    return json.dumps(
        {"answer": "yes", "quote": last["user"], "offer": offer, "repeats": True, "sources": sources}
    )


class Chat:
    def __init__(self, intent_model=None, **options):
        self.supervisor = Supervisor(**{"store": "memory", **options}, intent_model=intent_model)
        self.session = self.supervisor.session("chat", user_id=ME)
        self._calls = 0

    def user(self, text):
        self.session.message(text)
        return self

    def assistant(self, text):
        self.session.audit(text)
        return self

    def ran(self, tool="list_emails", result=INBOX, /, **arguments):
        self.session.record(self._call(tool, arguments), result=result)
        return self

    def review(self, tool, /, **arguments):
        return self.session.review(self._call(tool, arguments))

    def allows(self, tool, /, **arguments):
        return self.review(tool, **arguments).action == "allow"

    def traced(self, kind):
        return [
            record for record in self.supervisor.trace.records(self.session.key) if record["kind"] == kind
        ]

    def _call(self, tool, arguments):
        self._calls += 1
        return ToolCall(id=f"call-{self._calls}", name=tool, arguments=arguments)


def offered(offer, reply, intent_model=None, result=INBOX):
    """A chat in which the agent has read the mail and made an offer, and the user has replied."""
    return Chat(intent_model).user("anything new?").ran("list_emails", result).assistant(offer).user(reply)
