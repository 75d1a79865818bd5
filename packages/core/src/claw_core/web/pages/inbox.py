"""The inbox, the page of one approval, and the answers that both send."""

import time
from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

from starlette.responses import Response

from claw_core import AlreadyAnswered
from claw_core.errors import ClawError, NotFound
from claw_core.supervision.gate.approval import grouped
from claw_core.web.access import MOST_IDS
from claw_core.web.arguments import edited_arguments
from claw_core.web.cards import GONE, Card, ending_of
from claw_core.web.responses import (
    INBOX_SIZE,
    count_waiting,
    fragment,
    json_response,
    page,
    redirect,
    wants_json,
)
from claw_core.web.visit import Visit, page_route

#: The like calls of a step arrive one by one. An open inbox gets them once they have stopped for this long.
_GATHERING_SECONDS = 0.75
_REMEMBERED = {
    "conversation": "Calls like it no longer ask in this conversation.",
    "always": "Calls like it no longer ask.",
}


def inbox(visit: Visit) -> Response:
    after = visit.query("after")
    pending = visit.access.approvals("pending", INBOX_SIZE + 1, after)
    following = pending[INBOX_SIZE - 1].cursor if len(pending) > INBOX_SIZE else None
    cards = [Card(group) for group in grouped(pending[:INBOX_SIZE])]
    return page(visit, "inbox.html", cards=cards, after=after, following=following)


def approval_page(visit: Visit) -> Response:
    """A notice links here, and chat apps fetch links to preview them, so this only shows."""
    approval = visit.access.approval(visit.path("approval_id"))
    if approval.state != "pending":
        ending = ending_of(approval, visit.viewer)
        return page(visit, "closed.html", card=Card([approval], is_whole=True), ending=ending)
    others = [] if visit.query("alone") else visit.access.like_calls(approval)
    if len(others) > MOST_IDS or all(other.id != approval.id for other in others):
        others = [approval]
    return page(visit, "approval.html", card=Card(others, is_whole=len(others) == 1))


def answer(visit: Visit) -> Response:
    ids, action = visit.form.getlist("id"), visit.form.get("action")
    try:
        _apply(visit, ids, action)
    except AlreadyAnswered as error:
        if not wants_json(visit.request):
            return redirect(visit, "approvals", error.approval.id)
        return json_response({"endings": _endings(visit, ids), "waiting": count_waiting(visit)}, 409)
    if not wants_json(visit.request):
        return redirect(visit, "approvals", ids[0])
    endings = _endings(visit, ids)
    if action in _REMEMBERED:
        endings = {key: {**ending, "detail": _REMEMBERED[action]} for key, ending in endings.items()}
    return json_response({"endings": endings, "waiting": count_waiting(visit)})


def _apply(visit: Visit, ids: list[str], action: str | None) -> None:
    match action:
        case "approve" | "conversation" | "always":
            # Someone who has corrected a recipient and presses the wrong button must not send to the old one.
            if _edit_in_form(visit, ids) is not None:
                raise ClawError(
                    'You have changed the arguments. Choose "Approve with these changes", or undo them.'
                )
            visit.access.approve(ids, None, None if action == "approve" else action)
        case "edit" if len(ids) == 1:
            visit.access.approve(ids, _edit_in_form(visit, ids), None)
        case "reject":
            visit.access.reject(ids, visit.form.get("note", ""))
        case _:
            raise ClawError("The form does not say what to do. Reload the page and try again.")


def _edit_in_form(visit: Visit, ids: list[str]) -> dict[str, Any] | None:
    if len(ids) != 1:
        return None
    approval = visit.access.approval(ids[0])
    if approval.state != "pending":  # Its arguments are redacted by now, and no longer match the form's.
        raise AlreadyAnswered(approval)
    return edited_arguments(approval.arguments, visit.form)


def updates(visit: Visit) -> Response:
    """Tell an open page how the calls that it shows have ended, and give an open inbox the cards that it lacks."""
    shown = set(visit.form.getlist("id"))
    pending = visit.access.approvals("pending", INBOX_SIZE, visit.query("after"))
    cards = []
    if visit.query("cards"):
        groups = grouped([approval for approval in pending if approval.id not in shown])
        cards = [Card(group) for group in groups if abs(time.time() - group[-1].created) > _GATHERING_SECONDS]
    return json_response(
        {
            "cards": [fragment(visit, "card.html", card=card) for card in cards],
            "endings": _endings(visit, shown - {approval.id for approval in pending}),
            "waiting": count_waiting(visit) if visit.query("after") else len(pending),
        }
    )


def _endings(visit: Visit, ids: Iterable[str]) -> dict[str, dict[str, Any]]:
    endings = {}
    for approval_id in ids:
        try:
            approval = visit.access.approval(approval_id)
        except NotFound:
            endings[approval_id] = asdict(GONE)
            continue
        if approval.state != "pending":
            endings[approval_id] = asdict(ending_of(approval, visit.viewer))
    return endings


ROUTES = [
    page_route("GET", "/", inbox),
    page_route("GET", "/approvals/{approval_id}", approval_page),
    page_route("POST", "/answer", answer),
    # It changes nothing, but the ids that it is sent would not fit in an address.
    page_route("POST", "/updates", updates),
]
