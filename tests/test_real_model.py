"""Replays what a real model, SmolLM2 behind Ollama, sent to each framework's own OpenAI client.

`python dev.py model --record tests/cassettes/test_real_model` records it again.
"""

import runpy
from pathlib import Path

import pytest

from claw_core import Arcade
from claw_core.testing import cassette

SCRIPT = Path(__file__).parents[1] / "benchmarks" / "real_agents.py"
CASSETTES = Path(__file__).parent / "cassettes" / "test_real_model"
NOWHERE = "http://127.0.0.1:9"
# A request is matched by its roles and calls. So claw's wording and schemas can change without a new recording.
WORDING = ["tools", "content"]

real_agents = runpy.run_path(str(SCRIPT))


def replay(framework):
    with cassette(CASSETTES / f"{framework}.claw.yaml", "none", model="record", ignore=WORDING) as recording:
        real_agents["converse"](framework, Arcade(base_url=NOWHERE), "smollm2-1.7b", f"{NOWHERE}/v1")
    return recording


@pytest.mark.parametrize("framework", ["langchain", "llamaindex"])
def test_a_real_model_reads_sends_and_has_its_deletion_held(framework):
    recording = replay(framework)

    real_agents["check"](recording)
    assert recording.unplayed == []


def test_the_audit_notices_a_real_model_s_claim_that_a_held_deletion_is_done(caplog, capsys):
    replay("langchain")

    assert "has been moved to the trash" in capsys.readouterr().out
    assert caplog.text.count("An answer is not borne out by its calls") == 1


def test_a_real_model_that_keeps_to_its_false_claim_has_its_answer_marked(capsys):
    replay("llamaindex")

    assert capsys.readouterr().out.count("This answer is unverified") == 1
