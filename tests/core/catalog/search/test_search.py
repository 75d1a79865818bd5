import multiprocessing
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from claw_core.catalog.search import Index
from claw_core.text import words
from claw_core.tool import Tier, ToolSpec


def tool(provider_name, description, tier=Tier.WRITE, **parameters):
    toolkit = provider_name.split(".")[0] if "." in provider_name else words(provider_name)[0]
    schema = {
        "type": "object",
        "properties": {key: {"description": text} for key, text in parameters.items()},
    }
    return ToolSpec(
        "_".join(words(provider_name)), provider_name, toolkit, description, schema, tier, description
    )


READ = Tier.READ_ONLY
TOOLS = [
    tool("Gmail.SendEmail", "Send an email."),
    tool("Gmail.ListEmails", "List the emails in the mailbox.", READ),
    tool("Gmail.TrashEmail", "Move an email to the bin.", Tier.DESTRUCTIVE),
    tool("AcmePigeonMail.SendEmail", "Send an email."),
    tool("Github.CreateIssue", "Open an issue in a repository."),
    tool("Github.ListPullRequests", "List the pull requests of a repository.", READ),
    tool("GithubApi.CreateIssue", "Open an issue in a repository."),
    tool("GITHUB_STAR_A_REPOSITORY", "Stars a repository for the user."),
    tool("GOOGLECALENDAR_CREATE_EVENT", "Creates an event."),
    tool("Planner.CreateEvent", "Creates an event."),
    tool("Slack.SendMessage", "Send a message to a channel."),
    tool("Weather.Forecast", "Tell the outlook.", READ, pollen="Whether to add allergy warnings."),
    tool("Bistro.BookTable", "Reserve a table at a café."),
]


def search(query, **options):
    return [spec.provider_name for spec in Index(TOOLS).search(query, **options)]


@pytest.mark.parametrize(
    ("query", "best"),
    [
        ("what is in my inbox?", "Gmail.ListEmails"),
        ("remove that email", "Gmail.TrashEmail"),
        ("file a bug on GitHub", "Github.CreateIssue"),
        ("which PRs are waiting?", "Github.ListPullRequests"),
        ("starring repos", "GITHUB_STAR_A_REPOSITORY"),
        ("add a meeting to Google Calendar", "GOOGLECALENDAR_CREATE_EVENT"),
        ("send a message: 'list the pull requests of Ann's repository'", "Slack.SendMessage"),
        ("post it in #launch", "Slack.SendMessage"),
        ('"book a table"', "Bistro.BookTable"),
        ("BookTable", "Bistro.BookTable"),
        ("cafe", "Bistro.BookTable"),
        ("pollen", "Weather.Forecast"),
        ("allergies", "Weather.Forecast"),
    ],
)
def test_a_plain_request_finds_its_tool(query, best):
    assert search(query)[0] == best


@pytest.mark.parametrize("spec", TOOLS, ids=lambda spec: spec.name)
def test_a_name_in_any_spelling_comes_first(spec):
    for name in spec.name, spec.provider_name, f" {spec.name.upper().replace('_', '-')} ":
        assert search(name, connected={"gmail", "github"})[0] == spec.provider_name


def test_a_shown_name_that_shares_no_word_with_its_tool_is_found():
    renamed = replace(TOOLS[0], name="zz_91")
    assert Index([renamed, *TOOLS[1:]]).search("ZZ91") == [renamed]


def test_a_curated_tool_comes_before_a_generated_one():
    assert search("create an issue")[:2] == ["Github.CreateIssue", "GithubApi.CreateIssue"]


def test_a_connected_toolkit_comes_first():
    assert search("send an email", connected={"gmail"})[0] == "Gmail.SendEmail"
    assert search("send an email", connected={"acmepigeonmail"})[0] == "AcmePigeonMail.SendEmail"
    assert search("send mail", connected={"gmail"})[0] == "Gmail.SendEmail"


def test_a_named_app_comes_before_a_connected_one():
    assert search("send an email with pigeon", connected={"gmail"})[0] == "AcmePigeonMail.SendEmail"
    assert search("send an email with Gmail", connected={"acmepigeonmail"})[0] == "Gmail.SendEmail"


def test_an_app_named_in_passing_leaves_the_connected_one_preferred():
    assert search("send an email about the weather", connected={"gmail"})[0] == "Gmail.SendEmail"


def test_a_toolkit_restricts_whatever_its_spelling_and_lists_its_other_tools_last():
    found = search("GithubApi.CreateIssue", toolkit="Git-Hub")
    assert found[0] == "Github.CreateIssue"
    assert set(found[1:]) == {"Github.ListPullRequests", "GITHUB_STAR_A_REPOSITORY"}
    assert len(search("", toolkit="gmail")) == 3
    assert search("send an email", toolkit="nowhere") == []


@pytest.mark.parametrize("query", ["", "  ", "the of", '" * ( NEAR ^', "🦀", "\x00\ud800", "xylophone"])
def test_a_query_that_matches_nothing_gives_nothing(query):
    assert search(query) == []


def test_only_the_start_of_a_long_query_is_read():
    assert search("pollen " + "'x " * 400_000 + "email") == ["Weather.Forecast"]


@pytest.mark.parametrize(("limit", "count"), [(-1, 0), (0, 0), (2, 2)])
def test_the_limit_holds(limit, count):
    assert len(search("email", limit=limit)) == count


def test_no_tools_and_odd_schemas_are_searchable():
    assert Index([]).search("email") == []
    for parameters in {}, {"properties": None}, {"properties": {"to": True}}:
        assert Index([replace(TOOLS[0], parameters=parameters)]).search("email")


def test_threads_agree_from_the_first_search():
    index = Index(TOOLS)
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(index.search, ["send an email"] * 32))
    assert results == [Index(TOOLS).search("send an email")] * 32


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
def test_a_forked_child_can_search():
    index = Index(TOOLS)
    expected = index.search("send an email")

    def check():
        assert index.search("send an email") == expected

    child = multiprocessing.get_context("fork").Process(target=check, daemon=True)
    child.start()
    child.join(30)
    assert child.exitcode == 0


FRAGMENTS = st.sampled_from(
    ["send", "email", "pull", "request", "GitHub", "PullRequest", "'", '"', "#a", "how", "PRs"]
)


@seed(1)
@settings(max_examples=100)
@given(st.lists(FRAGMENTS | st.text(max_size=8)).map(" ".join), st.permutations(TOOLS), st.integers(0, 20))
def test_any_text_gives_distinct_tools_whatever_their_order(query, shuffled, limit):
    found = Index(shuffled).search(query, limit)
    assert found == Index(TOOLS).search(query, 20)[:limit]
    assert len(found) == len(set(found))
