"""The `claw relay` commands for voting and for KNOWN.md."""

import sys
from collections.abc import Mapping
from dataclasses import asdict
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from claw_core.cli.context import seconds_of
from claw_core.cli.output import AsJson, print_json, print_table, say, say_aside, when
from claw_core.cli.relay_options import RelayOption, client_at
from claw_core.errors import ClawError
from claw_core.text import excerpt, visible

if TYPE_CHECKING:
    from claw_core.relay import Ballot, Proposal

app = typer.Typer()
known = typer.Typer(help="Read the relay's KNOWN.md, and propose edits.", no_args_is_help=True)
app.add_typer(known, name="known")

_Voters = Annotated[list[str], typer.Option("--voters", help="Ids, with commas between them.")]
_OpenFor = Annotated[str, typer.Option("--open-for", help="How long the vote stays open, such as 30m or 2d.")]


class _VoteChoice(StrEnum):
    YES = "yes"
    NO = "no"


@app.command()
def propose(
    question: Annotated[str, typer.Argument(help="What is proposed.")],
    voters: _Voters,
    open_for: _OpenFor = "7d",
    relay: RelayOption = None,
    as_json: AsJson = False,
) -> None:
    """Put a question to a vote, and print the proposal's id.

    \b
    Example: claw relay propose "Ship on Friday?" --voters researcher,writer,editor
    """
    seconds = seconds_of(open_for, "--open-for")
    with client_at(relay) as client:
        proposal_id = client.propose(question, _split(voters), seconds=seconds)
    _print_id(proposal_id, as_json)


@app.command()
def vote(
    proposal_id: Annotated[str, typer.Argument(metavar="ID")],
    choice: Annotated[_VoteChoice, typer.Argument(case_sensitive=False)],
    comment: Annotated[str, typer.Option(help="A reason, which the proposer and the voters see.")] = "",
    relay: RelayOption = None,
    as_json: AsJson = False,
) -> None:
    """Cast or change this agent's vote.

    \b
    Example: claw relay vote 5f0c9a1be2d47c3380a6 yes --comment "The tests pass."
    """
    with client_at(relay) as client:
        proposal = client.vote(proposal_id.strip().lower(), choice is _VoteChoice.YES, comment)
    if as_json:
        print_json(asdict(proposal))
    else:
        say(f"Voted {choice}. {_standing(proposal)}")


@app.command()
def proposals(
    proposal_id: Annotated[str | None, typer.Argument(metavar="[ID]", help="Show this one in full.")] = None,
    relay: RelayOption = None,
    as_json: AsJson = False,
) -> None:
    """List the open proposals that this agent made or may vote on, or show one with its votes.

    \b
    Example: claw relay proposals
    """
    from claw_core.relay.proposals import subject_of

    with client_at(relay) as client:
        found = [client.proposal(proposal_id.strip().lower())] if proposal_id else client.proposals()
    if as_json:
        print_json(asdict(found[0]) if proposal_id else list(map(asdict, found)))
    elif proposal_id:
        [proposal] = found
        say(f"Proposed by {proposal.proposer}, with a deadline of {when(proposal.expires_at / 1000)}:")
        for line in subject_of(proposal).splitlines():
            say(f"> {line}")
        say(_standing(proposal))
        rows = [(voter, *_ballot_cells(proposal.ballots.get(voter))) for voter in proposal.voters]
        print_table(("Voter", "Vote", "Comment"), rows)
    else:
        print_table(
            ("Id", "From", "Deadline", "Voted", "Proposal"),
            [
                (
                    each.id,
                    each.proposer,
                    when(each.expires_at / 1000),
                    f"{len(each.ballots)} of {len(each.voters)}",
                    excerpt(subject_of(each), 90),
                )
                for each in found
            ],
            if_empty="No proposal is open.",
        )


@known.command()
def show(
    version: Annotated[int | None, typer.Option(min=0, help="Default: the latest.")] = None,
    relay: RelayOption = None,
    as_json: AsJson = False,
) -> None:
    """Print the document. Its version goes to standard error.

    \b
    Example: claw relay known show > KNOWN.md
    """
    with client_at(relay) as client:
        document = client.read_known(version)
    if as_json:
        print_json(asdict(document))
        return
    voters = f" Its voters are {', '.join(document.voters)}." if document.voters else ""
    say_aside(f"KNOWN.md at version {document.version}.{voters}")
    if sys.stdout.isatty():
        typer.echo(visible(document.text, keep_lines=True), nl=not document.text.endswith("\n"))
    else:  # A file gets the exact text, so that it can be edited and proposed.
        typer.echo(document.text.encode(), nl=False)


@known.command()
def history(
    limit: Annotated[int, typer.Option(min=1, help="The most versions to list.")] = 20,
    relay: RelayOption = None,
    as_json: AsJson = False,
) -> None:
    """List the edits that have passed, and who voted, newest first.

    \b
    Example: claw relay known history --limit 5
    """
    with client_at(relay) as client:
        versions = client.known_history(limit)
    if as_json:
        print_json(list(map(asdict, versions)))
        return
    rows = [
        (
            each.version,
            when(each.committed_at / 1000),
            each.proposer,
            _names(each.ballots, approve=True),
            _names(each.ballots, approve=False),
            excerpt(each.rationale),
        )
        for each in versions
    ]
    print_table(("Version", "When", "From", "For", "Against", "Reason"), rows, if_empty="No edit has passed.")


@known.command("propose")
def propose_edit(
    text: Annotated[
        str | None, typer.Argument(help="Markdown to add at the end, or in place of --old.")
    ] = None,
    old: Annotated[str, typer.Option(help="The passage to change. An empty TEXT removes it.")] = "",
    file: Annotated[Path | None, typer.Option(help="Replace the whole document with this file.")] = None,
    base: Annotated[
        int | None,
        typer.Option(min=0, help="The version that you read. Default: the latest, but not for --file."),
    ] = None,
    voters: _Voters = [],  # noqa: B006
    rationale: Annotated[str, typer.Option(help="The reason, which the history keeps.")] = "",
    open_for: _OpenFor = "7d",
    relay: RelayOption = None,
    as_json: AsJson = False,
) -> None:
    """Put an edit to a vote, and print the proposal's id. Put -- before a TEXT that starts with a hyphen.

    \b
    Example: claw relay known propose "Invoices are due in 30 days." --voters researcher,writer
    """
    from claw_core.config.files import read_text

    if (text is None) == (file is None) or (file and old):
        raise ClawError("Give either a TEXT, with --old if it changes a passage, or --file.")
    if file and base is None:
        raise ClawError("--file needs --base, the version that you edited, so that it undoes no later edit.")
    content = read_text(file) if file else text or ""
    operation = "update" if old else "append"
    seconds = seconds_of(open_for, "--open-for")
    with client_at(relay) as client:
        proposal_id = client.propose_known(
            content,
            base_version=client.read_known().version if base is None else base,
            operation="replace" if file else operation,
            old=old,
            voters=_split(voters),
            rationale=rationale,
            seconds=seconds,
        )
    _print_id(proposal_id, as_json)


def _split(voters: list[str]) -> list[str]:
    return " ".join(voters).replace(",", " ").split()


def _print_id(proposal_id: str, as_json: bool) -> None:
    if as_json:
        print_json({"id": proposal_id})
    else:
        say(proposal_id)


def _standing(proposal: "Proposal") -> str:
    approvals = sum(ballot.approve for ballot in proposal.ballots.values())
    reasons = {"timeout": ", as its time ran out", "invalid": ", as KNOWN.md or its voters have changed"}
    return (
        f"The proposal is {proposal.status}{reasons.get(proposal.reason or '', '')}: "
        f"{approvals} for and {len(proposal.ballots) - approvals} against, of {len(proposal.voters)}."
    )


def _ballot_cells(ballot: "Ballot | None") -> tuple[str, str]:
    if ballot is None:
        return "", ""
    return "yes" if ballot.approve else "no", ballot.comment


def _names(ballots: Mapping[str, "Ballot"], *, approve: bool) -> str:
    return ", ".join(voter for voter, ballot in ballots.items() if ballot.approve == approve)
