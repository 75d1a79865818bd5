import pytest

from claw_core import dependencies


@pytest.mark.parametrize(
    ("need", "advice"),
    [
        ("httpx>=999", "Run: pip install 'httpx>=999'"),
        ("claw-core==0.0.1", "Install both in one pip command, from the same clone or git URL."),
    ],
)
def test_an_unmet_need_names_a_fix_that_works(monkeypatch, need, advice):
    monkeypatch.setattr(dependencies.metadata, "requires", lambda name: [need])

    assert dependencies.unmet_needs("claw-langchain").endswith(advice)
