def test_a_mark_keeps_its_first_value_and_belongs_to_one_agent(relay, join):
    ann, bob = join(relay, "ann"), join(relay, "bob")

    marks = [peer.ask("mark", key="k", value=value) for peer, value in [(ann, "1"), (ann, "2"), (bob, "3")]]

    assert [mark["value"] for mark in marks] == ["1", "1", "3"]
    assert ann.ask("history")["messages"] == []
