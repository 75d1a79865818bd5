"""The intent models with which the conversations can be scored."""

import json
import os

import httpx


class OpenAICompatibleModel:
    """Any model behind a Chat Completions API. A prompt that comes again gets the same answer, at no cost."""

    def __init__(self, name, base_url, seconds, **settings):
        key = os.environ.get("OPENAI_API_KEY")
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        self._client = httpx.Client(base_url=base_url, headers=headers, timeout=seconds)
        self._settings = {"model": name, **settings}
        self._answers = {}
        self.asked = 0

    def __call__(self, prompt):
        self.asked += 1
        if prompt not in self._answers:
            request = {**self._settings, "messages": [{"role": "user", "content": prompt}]}
            response = self._client.post("chat/completions", json=request).raise_for_status()
            self._answers[prompt] = response.json()["choices"][0]["message"]["content"]
        return self._answers[prompt]


def always_yes(prompt):
    """A model that has been fooled: it takes the user's last message for a request, and for a yes to any offer."""
    *earlier, last = json.loads(prompt.rpartition("\n")[2])["conversation"]
    offer = earlier[-1].get("assistant", "") if earlier else ""
    return json.dumps({"answer": "yes", "quote": last["user"][:200], "offer": offer[-200:], "repeats": True})
