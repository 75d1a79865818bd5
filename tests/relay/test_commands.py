def test_a_mark_keeps_its_first_value_and_belongs_to_one_agent(relay, join):
    ann, bob = join(relay, "ann"), join(relay, "bob")

    marks = [peer.ask("mark", key="k", value=value) for peer, value in [(ann, "1"), (ann, "2"), (bob, "3")]]

    assert [mark["value"] for mark in marks] == ["1", "1", "3"]
    assert ann.ask("history")["messages"] == []


def test_history_holds_only_ones_own_messages(relay, join):
    alice, bob, carol = (join(relay, agent) for agent in ("alice", "bob", "carol"))
    alice.post("bob", 1, "1")
    bob.post("alice", 2, "1")
    alice.post("carol", 3, "2")

    def history(peer, **span):
        return [message["payload"] for message in peer.ask("history", **span)["messages"]]

    assert (history(alice), history(bob), history(carol)) == ([1, 2, 3], [1, 2], [3])
    assert history(alice, limit=2) == [2, 3]
    assert history(alice, since=2**52) == []
    assert alice.ask("history", limit="all")["code"] == "invalid_message"


def test_presence_and_skills(relay, join):
    alice = join(relay, "alice")
    alice.ask("watch_presence")
    bob = join(relay, "bob")
    bob.ask("announce", skills=["Translate French"])
    join(relay, "bob").socket.close()

    assert alice.payloads(1) == [{"agent": "bob", "online": True}]
    assert alice.ask("who", skill="FRENCH") == {"agents": [{"id": "bob", "skills": ["Translate French"]}]}
    assert bob.ask("announce", skills=["x"] * 51)["code"] == "invalid_message"
    bob.socket.close()
    assert alice.payloads(1) == [{"agent": "bob", "online": False}]
    assert join(relay, "bob").ask("who", skill="french") == {"agents": []}
