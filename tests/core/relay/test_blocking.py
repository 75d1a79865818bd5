from claw_core.relay import BlockingRelayClient


def test_a_script_can_acknowledge_by_itself(network):
    client = BlockingRelayClient(network.url, network.token("bob"))
    with client:
        for number in range(2):
            client.send(number, "bob")
        _, second = client.receive(), client.receive()
        client.acknowledge(second)
        client.send(2, "bob")
    with client:
        assert [client.receive().payload for _ in range(2)] == [0, 2]
