from support.forked_relay import ForkedRelay


def heard(listener):
    """The broadcasts that come before the direct message which ends them."""
    found = []
    while (message := listener.receive())["to"] == ["*"]:
        found.append(message)
    return found


def test_a_follower_gets_what_matches_and_a_plain_client_gets_all(relay, join):
    ann, bob, plain = join(relay, "ann", "ack, topics"), join(relay, "bob"), join(relay, "plain", "")
    assert bob.ask("semantic_subscribe", query="invoices") == {"topics": ["invoices"]}
    bob.ask("semantic_subscribe", query="outages")

    ann.send("*", "An invoice for the outage.")
    ann.send("*", "Lunch?")
    ann.send("*", "It is down.", keywords=["outage"])
    plain.send("*", "My invoice", keywords=7, embedding="none")  # To this client they are unknown fields.
    plain.drain()
    ann.send("bob", "The end.")
    got = heard(bob)

    assert sorted(each["payload"] for each in got) == [
        "An invoice for the outage.",
        "It is down.",
        "My invoice",
    ]
    assert bob.ask("semantic_unsubscribe", query="invoices") == {"topics": ["outages"]}
    assert bob.ask("semantic_unsubscribe") == {"topics": []}
    ann.drain()
    plain.drain()
    ann.send("*", "Tea?", embedding=[1, 2], embedding_model="m")
    ann.send("*", "Cake?", embedding=[1, 2])
    assert bob.payloads(2) == ["Tea?", "Cake?"]
    assert [plain.receive().get("embedding") for _ in range(2)] == [None, [1, 2]]


def test_a_follower_gets_a_broadcast_that_mentions_it(relay, join):
    ann, bob, plain = join(relay, "ann"), join(relay, "bob"), join(relay, "plain", "")
    bob.ask("semantic_subscribe", query="invoices")
    wanted = ["Lunch?\n@Bob, and @plain.", {"text": "Ask @bob."}, "@bob has the invoice"]
    others = ["ann@bob", "@bob@other", "@bobby", "@bob-two", "@bob.example"]

    for payload in [*wanted, *others]:
        ann.send("*", payload)
    ann.send(["bob", "plain"], "The end.")

    assert [each["payload"] for each in heard(bob)] == wanted
    assert [each["payload"] for each in heard(plain)] == [*wanted, *others]


def test_topics_and_skills_cross_between_processes(redis_url, join):
    with ForkedRelay(redis_url) as one, ForkedRelay(redis_url) as other:
        ann, bob, cat = join(one, "ann", "ack, topics"), join(other, "bob"), join(other, "cat")
        bob.ask("semantic_subscribe", query="money", embedding=[1, 0], embedding_model="m", threshold=0.9)
        bob.ask("announce", skills=["cooking", "billing"], embeddings=[[0, 1], [1, 0]], embedding_model="m")
        cat.ask("announce", skills=["gardening"], embeddings=[[1, 2]], embedding_model="m")

        ann.send("*", "A bill", embedding=[9, 1], embedding_model="m")
        ann.send("*", "Money plants", embedding=[1, 1], embedding_model="m")
        ann.send("*", "Another model's money", embedding=[0, 1], embedding_model="n")
        ann.send("*", "Another model's bill", embedding=[1, 0], embedding_model="n")
        ann.send("*", "Plain money")
        ann.send("bob", "The end.")

        assert [each["payload"] for each in heard(bob)] == ["A bill", "Another model's money", "Plain money"]
        found = ann.ask("find_agents", query="pay", embedding=[1, 0], embedding_model="m")["agents"]
        assert [(each["id"], each["score"]) for each in found] == [("bob", 1), ("cat", 0.447)]
        assert [each["id"] for each in ann.ask("find_agents", query="my garden")["agents"]] == ["cat"]


def test_a_rare_keyword_counts_for_more_and_the_asker_is_left_out(network, join):
    skills = {
        "ann": "French contracts",
        "bob": "translate German",
        "cat": "translate Greek",
        "dan": "French law",
    }
    skills |= {"eve": "translate French", "fay": "translate Irish", "gus": "cooking"}
    peers = {name: join(network.process, name) for name in skills}
    for name, peer in peers.items():
        peer.ask("announce", skills=[skills[name]])

    found = peers["ann"].ask("find_agents", query="Translating into French", limit=3)["agents"]

    assert [each["id"] for each in found] == ["eve", "dan", "bob"]


def test_what_is_beyond_a_limit_is_refused(network, join):
    ann = join(network.process, "ann", "ack, topics")
    refusals = [
        ann.ask("semantic_subscribe", query="x" * 201),
        ann.ask("semantic_subscribe", query="the and ?"),
        ann.ask("semantic_subscribe", query="cats", threshold=2),
        ann.ask("semantic_subscribe", query="cats", embedding=[1] * 4097),
        ann.ask("semantic_subscribe", query="cats", embedding=[0, 0]),
        ann.ask("semantic_subscribe", query="cats", embedding=[1.7e308, 1.7e308]),
        ann.ask("find_agents", query="cats", limit=101),
        ann.ask("announce", skills=["a", "b"], embeddings=[[1]]),
        ann.ask("announce", skills=["a", "b"], embeddings=[[1], [1, 2]]),
        ann.post("*", "Hi", "1", keywords=["word"] * 51),
        ann.post("*", "Hi", "2", embedding=[1] * 4097),
        ann.post("*", "Hi", "3", embedding=["one"]),
    ]
    assert [each["code"] for each in refusals] == ["invalid_message"] * len(refusals)

    for number in [*range(32), 0]:
        assert "topics" in ann.ask("semantic_subscribe", query=f"topic{number}")
    assert "32 topics" in ann.ask("semantic_subscribe", query="more")["message"]
