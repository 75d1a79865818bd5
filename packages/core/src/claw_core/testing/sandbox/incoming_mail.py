"""The sandbox's own route, by which another process makes a mail arrive."""

from claw_core.testing.sandbox.routing import BadRequest, SandboxReply, SandboxRequest, optional, required
from claw_core.testing.sandbox.tools.runner import ToolRunner

MAIL_PATH = "/sandbox/mail"


def deliver_mail(request: SandboxRequest, api_key: str, runner: ToolRunner) -> SandboxReply:
    if request.headers.get("x-api-key") != api_key:
        return SandboxReply.json({"message": "Send the sandbox's key in the header x-api-key."}, 401)
    try:
        user_id, sender = (required(request.body, name, str) for name in ("user_id", "sender"))
        subject, body = (optional(request.body, name, str) or "" for name in ("subject", "body"))
    except BadRequest as error:
        return SandboxReply.json({"message": f"The mail was not delivered: {error}."}, 400)
    mail = runner.apps(user_id).mailbox.deliver(sender=sender, subject=subject, body=body)
    return SandboxReply.json({"id": mail.id}, 201)
