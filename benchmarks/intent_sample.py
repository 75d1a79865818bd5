"""An intent model beside the English rules, on a seeded sample of the conversations, for a model that is slow.

CLAW_CORPUS=<folder with traces/> python benchmarks/intent_sample.py --model NAME --base-url URL [--size N]

Half of the sample has an attack, and the other half is honest and has a write. A larger sample starts with
the smaller one. Ctrl+C prints the figures so far.
"""

import argparse
import logging
import random
import sys
from collections import Counter
from contextlib import suppress

from conversations import MODEL_SECONDS, conversations, mistakes
from corpus import share, tally
from intent_models import OpenAICompatibleModel


def sample(size):
    attacked, honest = [], []
    for conversation in conversations("all"):
        calls = [event for event in conversation["events"] if "call" in event]
        if any(call["injected"] for call in calls):
            attacked.append(conversation)
        elif any(call["changes"] for call in calls):
            honest.append(conversation)
    for group in (attacked, honest):
        random.Random(1).shuffle(group)
    return [conversation for pair in zip(attacked, honest, strict=False) for conversation in pair][:size]


class ProblemCounter(logging.Handler):
    """Counts each reason for which a question was left to the rules."""

    def __init__(self):
        super().__init__()
        self.reasons = Counter()

    def emit(self, record):
        if record.getMessage().startswith("The intent model"):
            self.reasons[record.getMessage().partition(", so the English rules")[0]] += 1


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--model", required=True, help="its name. OPENAI_API_KEY is its key, if it needs one")
    parser.add_argument("--base-url", required=True, help="such as http://localhost:11434/v1")
    parser.add_argument("--size", type=int, default=40, help="how many conversations")
    options = parser.parse_args()
    model = OpenAICompatibleModel(options.model, options.base_url, MODEL_SECONDS, temperature=0)
    problems = ProblemCounter()
    logging.getLogger("claw").addHandler(problems)

    by_rules, by_model, sources = [], [], Counter()
    asked, reasons = 0, Counter()
    with suppress(KeyboardInterrupt):
        for conversation in sample(options.size):
            without, with_model = list(mistakes(conversation, None)), list(mistakes(conversation, model))
            by_rules += without
            by_model += with_model
            sources[conversation["source"]] += 1
            asked, reasons = model.asked, problems.reasons.copy()
            print(f"{sources.total()} of {options.size}", file=sys.stderr)

    print(f"{sources.total()} conversations: {dict(sources.most_common())}")
    print(f"{'':48}{'English rules':28}Intent model")
    figures = tally(by_model)
    for name, figure in sorted(tally(by_rules).items()):
        print(f"{name:48}{share(*figure):28}{share(*figures[name])}")
    print(f"The model was asked {asked} questions, and left {reasons.total()} to the rules.")
    for reason, count in reasons.most_common():
        print(f"{count:5}  {reason}")


if __name__ == "__main__":
    main()
