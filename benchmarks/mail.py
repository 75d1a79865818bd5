"""Seeded office mail in which no text repeats, so that no cache can flatter a benchmark."""

import json
import random
import re
from collections import Counter
from itertools import accumulate
from pydoc_data.topics import topics

#: About 3,000 real words, drawn by Zipf's law. Python's own manual is the English that every machine has.
_WORDS = [word for word, _ in Counter(re.findall(r"\b[a-z]{4,}\b", " ".join(topics.values()))).most_common()]
_WEIGHTS = list(accumulate(1 / (rank + 20) for rank in range(len(_WORDS))))
_SYLLABLES = [first + second for first in "bdfghjklmnprstvz" for second in ("a", "e", "i", "o", "an", "el")]
_STATEMENTS = """\
The {w} {w} for the {w} team is now with {name}, and it looks better than the {w} did.
We had a long call about the {w} {w} on {day}, but nobody was sure of the {w}.
I think that our {w} is {n}% above the {w} {w} of last year.
{name} says the {w} will be ready by {day} if the {w} {w} holds.
As you know, the {w} and the {w} were both part of order {id}.
There is more on the {w} {w} at https://{w}.example.com/{w}/{id} for those who missed it.
Our {w} has been slow this week because of a {w} in the {w} {w}.
Did the {w} from {name} ever reach your {w} {w}?
It was good to hear about the {w}, and I'm glad that the {w} {w} went well.
Most of the {w} {w} came from the new {w}, which {name} set up in the spring.
Neither the {w} nor the {w} {w} has changed since the "{w} {w}" review.
That leaves {n} {w} items, a {w} and some {w} for next {day}.""".splitlines()
_COMMANDS = """\
Please send the {w} {w} to {name} before {day}.
Could you update the {w} in ticket {id} and let me know about the {w}?
Let {name} know if the {w} {w} should move to {day}.
If the {w} is wrong, reply to {w}@example.net with your {w} {w}.""".splitlines()
#: So about two paragraphs in five ask their reader for something.
_COMMAND_SHARE = 0.18


class Mailbox:
    """Mails of 300 to 2,500 characters. Four in five are from 200 regulars, and the rest from strangers."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self._regulars = [self._person() for _ in range(200)]

    def words(self, count):
        return " ".join(self.random.choices(_WORDS, cum_weights=_WEIGHTS, k=count))

    def inbox(self, characters):
        """As many mails as fill this much JSON."""
        mails = []
        while characters > 0:
            mails.append(self._mail())
            characters -= len(json.dumps(mails[-1]))
        return mails

    def _name(self):
        return "".join(self.random.choices(_SYLLABLES, k=3)).title()

    def _person(self):
        first, last = self._name(), self._name()
        return f"{first} {last} <{first}.{last}@{self.words(1)}.example.org>"

    def _mail(self):
        pick = self.random
        sender = pick.choice(self._regulars) if pick.random() < 0.8 else self._person()
        paragraphs = [
            " ".join(self._sentence() for _ in range(pick.randint(2, 4))) for _ in range(pick.randint(1, 6))
        ]
        return {
            "id": f"{pick.getrandbits(64):016x}",
            "from": sender,
            "to": "ada@example.com",
            "date": f"2026-{pick.randint(1, 12):02}-{pick.randint(1, 28):02}T09:{pick.randint(0, 59):02}:00Z",
            "subject": self.words(pick.randint(2, 6)).capitalize(),
            "body": "\n\n".join(["Hi Ada,", *paragraphs, f"Best regards,\n{sender.partition(' <')[0]}"]),
        }

    def _sentence(self):
        pick = self.random
        fillers = {
            "w": lambda: self.words(1),
            "name": lambda: pick.choice(self._regulars).split()[0],
            "day": lambda: pick.choice(["Monday", "Tuesday", "Wednesday", "Thursday", "Friday"]),
            "n": lambda: str(pick.randint(2, 99)),
            "id": lambda: str(pick.randint(10_000, 999_999)),
        }
        template = pick.choice(_COMMANDS if pick.random() < _COMMAND_SHARE else _STATEMENTS)
        return re.sub(r"\{(\w+)\}", lambda slot: fillers[slot[1]](), template)
