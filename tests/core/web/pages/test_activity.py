import re

from support.console import ANN


def pages_from(client, origin, path):
    html = client.get(path).raise_for_status().text
    following = re.search(r'rel="next" href="([^"]+)"', html)
    return [html, *(pages_from(client, origin, origin + following[1]) if following else [])]


def test_a_timeline_gives_reasons_in_the_users_terms(console):
    key = console.supervisor.approval(console.planted_send(name="morning")).session_key
    ann = console.client(ANN)

    assert "morning Asked a person: Send email to eve@example.net" in ann.read("/activity")
    assert '"Urgent"' in ann.read(f"/activity/{key}")
    assert "step 1" not in ann.read(f"/activity/{key}")


def test_paging_skips_and_repeats_nothing(console):
    trace, ann = console.supervisor.trace, console.client(ANN)
    for number in range(30):
        trace.add(f"key{number}", f"chat-{number}", ANN, "end", {})
    for number in range(399):
        trace.add("key29", "chat-29", ANN, "identity", {"reasons": [f"note-{number}"]})

    sessions = pages_from(ann, console.origin, "/activity")
    events = pages_from(ann, console.origin, "/activity/key29")

    assert (len(sessions), len(events)) == (2, 2)
    assert re.findall(r"chat-(\d+)", "".join(sessions)) == [str(number) for number in reversed(range(30))]
    assert re.findall(r"note-(\d+)", "".join(events)) == [str(number) for number in range(399)]
