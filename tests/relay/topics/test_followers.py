import json
import random

import pytest

from claw_relay.topics import followers as module
from claw_relay.topics.embeddings import embedding_of
from claw_relay.topics.followers import Followers, Topic
from claw_relay.topics.keywords import keywords_of
from claw_relay.wire import InvalidMessage

WORDS = ["invoice", "refund", "outage", "deploy", "garden", "python"]


def body(payload, **fields):
    return json.dumps({"payload": payload, **fields}).encode()


@pytest.mark.parametrize(
    ("query", "message", "is_match"),
    [
        ("Invoices and refunds", body("We REFUNDED it."), True),
        ("invoices and refunds", body("The cat and the dog"), False),
        ("art", body("Restart the party"), False),
        ("deployments", body({"events": [{"what": "deploying"}], "size": 1}), True),
        ("size", body({"size": 1}), False),
        ("outage", body("It is down.", keywords=["outages"]), True),
        ("outage", b'{"payload": [1e999, "outage"], "keywords": 7}', True),
        ("Straße café", body("cafe\u0301"), True),
        ("数据库", body("今天数据库很慢"), True),
        ("数据库", body("今天天气很好"), False),
        ("किताब", body("कातिब"), False),
        ("outage", body("word " * 4000 + "outage"), False),
    ],
)
def test_keywords(query, message, is_match):
    followers = Followers()
    followers.follow("ann", Topic(query, keywords_of(query), None, 0.5))

    assert followers.matching(message, None) == ({"ann"} if is_match else set())


def test_the_index_agrees_with_a_look_at_each_topic():
    chance, followers, followed = random.Random(1), Followers(), {}

    def some_embedding():
        vector = [chance.gauss(0, 1) for _ in range(chance.choice([2, 3]))]
        return chance.choice([None, embedding_of(vector, chance.choice(["", "one", "other"]))])

    def is_match(topic, words, embedding):
        own = topic.embedding
        if own and embedding and len(own.vector) == len(embedding.vector):
            names = {own.model, embedding.model} - {""}
            if len(names) < 2:
                pairs = zip(
                    memoryview(own.vector).cast("f"), memoryview(embedding.vector).cast("f"), strict=True
                )
                return sum(one * other for one, other in pairs) >= topic.threshold
        return bool(set(topic.query.split()) & set(words))

    for _ in range(1500):
        who, query = chance.choice("abcde"), " ".join(sorted(chance.sample(WORDS, 2)))
        if chance.random() < 0.1:
            followers.unfollow_all(who)
            followed = {key: topic for key, topic in followed.items() if key[0] != who}
        elif chance.random() < 0.5:
            followers.unfollow(who, query)
            followed.pop((who, query), None)
        else:
            followed[who, query] = Topic(query, keywords_of(query), some_embedding(), chance.random())
            followers.follow(who, followed[who, query])
        words, embedding = chance.sample(WORDS, 1), some_embedding()

        assert followers.matching(body(words), embedding) == {
            who for (who, _), topic in followed.items() if is_match(topic, words, embedding)
        }

    for who in "abcde":
        followers.unfollow_all(who)
    assert not any(value for name, value in vars(followers).items() if name != "_tables")


def test_the_embeddings_of_a_process_are_limited(monkeypatch):
    monkeypatch.setattr(module, "TOPIC_VECTOR_BYTES", 8)
    followers, topic = Followers(), Topic("cats", keywords_of("cats"), embedding_of([1, 2], ""), 0.5)
    followers.follow("ann", topic)
    followers.follow("ann", topic)

    with pytest.raises(InvalidMessage, match="Follow by keywords"):
        followers.follow("bob", topic)
    followers.unfollow_all("ann")
    followers.follow("bob", topic)
