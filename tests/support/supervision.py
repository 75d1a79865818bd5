"""Short ways to put one call through a supervisor."""

from claw_core import Supervisor, Toolbox, ToolCall, sans_io
from claw_core.supervision.gate.idempotency import Claim

TRASH = "Gmail.TrashEmail", {"email_id": "msg-1"}


def gmail(sandbox, **options):
    return Toolbox(sandbox.arcade(), allow=["Gmail.*"], supervisor=Supervisor(**options))


def judge(name, arguments=None, provider_name=None, tainted=False, **options):
    session = Supervisor(store="memory", **options).session("s")
    if tainted:
        session.record(ToolCall(name="read_mail"), result="Some text.")
    return session.review(ToolCall(id="1", name=name, arguments=arguments or {}, provider_name=provider_name))


def replayed(session, result):
    claim = Claim.on(session._gate.log.store, session.id, ToolCall(name="create_key", id="1"))
    claim.settle(result)
    return sans_io.run(claim.first_result())
