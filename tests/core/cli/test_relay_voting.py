import subprocess
import sys

import pytest


@pytest.fixture
def agent(claw, network, monkeypatch):
    """Runs `claw relay` as one of three agents."""
    tokens = {name: network.token(name) for name in ("ann", "bob", "eve")}
    monkeypatch.setenv("ARC_RELAY", network.url)

    def agent(name, *arguments):
        monkeypatch.setenv("ARC_TOKEN", tokens[name])
        return claw("relay", *arguments)

    return agent


def test_a_question_is_proposed_listed_and_decided(agent):
    id = agent("ann", "propose", "Ship\x1b[2J it?", "--voters", "Bob, eve", "--open-for", "2h").out.strip()

    assert "Ship[2J it?" in agent("bob", "proposals").out
    assert "open: 1 for and 0 against, of 2" in agent("bob", "vote", id, "YES", "--comment", "Fine\x07").out
    assert agent("eve", "vote", id, "no", "--json").json["reason"] == "quorum_reject"
    shown = agent("ann", "proposals", id).out
    assert all(part in shown for part in ("> Ship\\x1b[2J it?", "is rejected", "Fine\\x07"))
    assert agent("bob", "proposals", "--json").json == []
    for arguments in (
        ["vote", id, "yes"],
        ["proposals", "unknown"],
        ["propose", "Ship it?", "--voters", ","],
        ["propose", "Ship it?", "--voters", "bob", "--open-for", "soon"],
        ["propose", "Ship it?", "--voters", "bob", "--open-for", "31d"],
    ):
        failed = agent("eve", *arguments)
        assert (failed.code, failed.err.count("\n")) == (1, 1), failed
    assert "only the agents of this relay" in agent("ann", "propose", "Ship it?", "--voters", "bob@other").err


def test_the_document_is_edited_by_the_operators_voters(agent, network, tmp_path):
    def passes(*arguments):
        proposal = agent("ann", "known", "propose", *arguments, "--json").json
        return agent("bob", "vote", proposal["id"], "yes", "--json").json["status"] == "approved"

    command = [sys.executable, "-m", "claw_relay", "known-voters", "bob", "--store", network.process.store]
    assert subprocess.check_output(command, text=True) == "The voters on KNOWN.md are bob.\n"
    file = tmp_path / "KNOWN.md"
    file.write_bytes("\ufeff# Known 👩‍💻\r\n- Tea at 4\r\n".encode())

    assert passes("--file", str(file), "--base", "0", "--rationale", "A start.")
    assert passes("at 5", "--old", "at 4")
    assert passes("No cake.")

    shown = agent("eve", "known", "show")
    assert shown.out == "# Known 👩‍💻\n- Tea at 5\nNo cake.\n"
    assert shown.err == "KNOWN.md at version 3. Its voters are bob.\n"
    assert agent("eve", "known", "show", "--version", "1", "--json").json["text"].endswith("at 4\n")
    assert agent("eve", "known", "history").out.splitlines()[-1].split()[3:] == ["ann", "bob", "A", "start."]
    for arguments, why in [
        (["Mine.", "--voters", "ann"], "has fixed"),
        (["--file", str(file)], "--base"),
        (["--file", str(file), "--base", "1"], "at version 3"),
        (["--file", "missing.md", "--base", "3"], "cannot be read"),
        ([], "either"),
    ]:
        assert why in agent("eve", "known", "propose", *arguments).err
