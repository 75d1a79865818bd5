"""What a card says: of like calls that wait, and of a call that no longer does."""

from collections.abc import Sequence
from dataclasses import dataclass

from claw_core import Approval, Tier
from claw_core.text import visible
from claw_core.web.arguments import LONGEST_IN_LIST, ArgumentRow, argument_rows
from claw_core.web.guards import is_web_address
from claw_core.web.viewer import Viewer


def consent_links_for(approval: Approval, viewer: Viewer) -> list[dict[str, str]]:
    """Whoever opens a link attaches their own account to the call's user, so an administrator gets no other's."""
    if approval.user_id != viewer.user_id or approval.state != "pending":
        return []
    links = [link for link in approval.consent_links if is_web_address(link["url"])]
    return [{"url": link["url"], "covers": link["covers"]} for link in links]


@dataclass(frozen=True, slots=True)
class Card:
    """Like calls, which one decision answers."""

    approvals: Sequence[Approval]
    #: Whether values are shown however long they are.
    is_whole: bool = False

    @property
    def first(self) -> Approval:
        return self.approvals[0]

    @property
    def is_group(self) -> bool:
        return len(self.approvals) > 1

    @property
    def tier(self) -> Tier:
        return max(approval.tier for approval in self.approvals)

    @property
    def expires(self) -> float:
        return min(approval.expires for approval in self.approvals)

    @property
    def shared_reasons(self) -> list[str]:
        return [why for why in self.first.reasons if all(why in other.reasons for other in self.approvals)]

    @property
    def remember_options(self) -> list[str]:
        return [
            option
            for option in self.first.remember_options
            if all(option in other.remember_options for other in self.approvals)
        ]

    @property
    def grant_scopes(self) -> list[str]:
        return list(dict.fromkeys(approval.grant_scope for approval in self.approvals))

    def consent_links(self, viewer: Viewer) -> list[dict[str, str]]:
        return consent_links_for(self.first, viewer)

    def rows(self, arguments: dict[str, object]) -> list[ArgumentRow]:
        return argument_rows(arguments, None if self.is_whole else LONGEST_IN_LIST)


@dataclass(frozen=True, slots=True)
class Ending:
    """How a call's wait ended."""

    #: "good", "bad" or "neutral", which gives it its colour.
    tone: str
    headline: str
    detail: str


GONE = Ending("neutral", "No longer here", "This call has been removed.")


def ending_of(approval: Approval, viewer: Viewer) -> Ending:
    by = ""
    if approval.answered_by:
        by = " by you" if approval.answered_by == viewer.user_id else f" by {visible(approval.answered_by)}"
    approved = "Approved" if approval.edited_arguments is None else "Edited and approved"
    match approval.state:
        case "approved" | "used" if approval.consent_toolkit:
            return Ending("good", "Connected", "The agent can go on with the call.")
        case "rejected" if approval.consent_toolkit and not by:
            return Ending("bad", "Not connected", "The call will not run.")
        case "approved" if approval.is_paused:
            return Ending("good", f"{approved}{by}", "It runs when the agent goes on.")
        case "approved":
            return Ending("good", f"{approved}{by}", "It runs when the agent tries it again.")
        case "used":
            return Ending("good", f"{approved}{by}", "The agent has made the call.")
        case "rejected":
            return Ending("bad", f"Rejected{by}", "The call will not run.")
        case "expired" if approval.answered:
            return Ending(
                "neutral", "Expired", f"It was approved{by}, but the agent did not make the call in time."
            )
        case "expired":
            return Ending("neutral", "Expired", "Nobody answered in time, so the call did not run.")
        case _:
            return Ending("neutral", "Withdrawn", "The agent no longer needs this call.")
