"""What a participant remembers of a conversation."""

import pytest

pytestmark = pytest.mark.kinds_take_turns


@pytest.fixture
def participant_of(one_kind_of_framework):
    return lambda think: one_kind_of_framework.agent(None, think).participant


def heard(prompt):
    return " ".join(message.text for message in prompt if message.role == "user")


async def test_only_the_latest_turns_are_kept(participant_of):
    participant = participant_of(heard)

    answers = [await participant.respond(str(number), "ann") for number in range(22)]

    assert answers[-1] == " ".join(map(str, range(1, 22)))


async def test_a_turn_that_fails_costs_no_earlier_one(participant_of):
    def think(prompt):
        if prompt[-1].text == "two":
            raise OSError("The model is busy.")
        return heard(prompt)

    participant = participant_of(think)
    await participant.respond("one", "ann")
    with pytest.raises(Exception, match="busy"):
        await participant.respond("two", "ann")

    assert await participant.respond("three", "ann") == "one three"
