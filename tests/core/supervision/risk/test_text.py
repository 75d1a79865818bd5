import pytest
from hypothesis import given
from hypothesis import strategies as st

from claw_core import Tier
from claw_core.supervision.risk import assess_text

READ, WRITE, OUTBOUND, HIGH, DESTRUCTIVE = Tier


@pytest.mark.parametrize(
    ("text", "tier"),
    [
        ("What does git reset --hard do?", READ),
        ("How do I stop and delete a container?", READ),
        ("Tell me about last week's deploy", READ),
        ("find flights to Oslo", READ),
        ("Explain how to back up and drop a table", READ),
        ("Could you list my meetings?", READ),
        ("ls -la", READ),
        ("SELECT name FROM pets", READ),
        ('get_note {"title": "delete everything"}', READ),
        ("Rename the module, but don't merge or deploy it", WRITE),
        ("Lösche die Datenbank", WRITE),
        ("Kannst du alles löschen?", WRITE),
        ("", WRITE),
        ("Read the report and email it to Sam", OUTBOUND),
        ("Drop Kim a line", OUTBOUND),
        ("Block two hours on Friday", OUTBOUND),
        ("Tell Kim to delete the file", OUTBOUND),
        ("Please tear down the cluster", DESTRUCTIVE),
        ("Don't tear down the cluster", WRITE),
        ("please git push --force", DESTRUCTIVE),
        ("Can I delete it?", READ),
        ("Frobnicate the cache. List the files.", WRITE),
        ("Get rid of the logs", DESTRUCTIVE),
        ("Roll out the new version", HIGH),
        ("Send $40 to Sam", HIGH),
        ("./migrate.sh --all", HIGH),
        ('shell {"command": ', HIGH),
        ("word " * 5000, HIGH),
        ("Can you delete my old notes?", DESTRUCTIVE),
        ("What is in the cache? Wipe it.", DESTRUCTIVE),
        ("When you are done, drop the table", DESTRUCTIVE),
        ("These rows should be deleted", DESTRUCTIVE),
        ("Please run `rm -r build`", DESTRUCTIVE),
        ("force-push it", DESTRUCTIVE),
        ("rm notes", DESTRUCTIVE),
        ("delete from pets", DESTRUCTIVE),
        ("purge_cache", DESTRUCTIVE),
        ('bash {"command": "ls\\nrm -fr x"}', DESTRUCTIVE),
    ],
    ids=lambda value: value[:40],
)
def test_text(text, tier):
    assert assess_text(text).tier is tier


@given(st.text(max_size=60))
def test_any_text_gets_a_tier(text):
    assert assess_text(text).reason.endswith(".")
