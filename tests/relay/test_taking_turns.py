def test_each_senders_next_message_passes_a_full_window_and_all_keep_their_order(relay, join):
    bob, senders = join(relay, "bob"), {name: join(relay, name) for name in ("eve", "ann", "kim")}
    for name, count in {"eve": 14, "ann": 3, "kim": 3}.items():
        for number in range(count):
            senders[name].post("bob", [number, "x" * 200_000], f"{name}-{number}")
    bob.ask("open_mailbox", take_turns=True)

    received = [bob.receive() for _ in range(13)]
    assert [message["from"] for message in received] == ["eve"] * 11 + ["ann", "kim"]
    assert bob.drain() == []

    bob.acknowledge(*received)
    received += [bob.receive() for _ in range(7)]
    for name, count in {"eve": 14, "ann": 3, "kim": 3}.items():
        assert [m["payload"][0] for m in received if m["from"] == name] == list(range(count))
