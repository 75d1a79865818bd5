"""Two users talk to the agent. Start `langgraph dev` in this folder first. The one argument is its URL."""

import sys

from langgraph_sdk import get_sync_client

url = sys.argv[1] if sys.argv[1:] else "http://127.0.0.1:2024"
alice, bob = (
    get_sync_client(url=url, api_key=None, headers={"Authorization": f"Bearer {name}-token"})
    for name in ("alice", "bob")
)

for name, client in (("alice", alice), ("bob", bob)):
    state = client.runs.wait(None, "mail", input={"messages": "List my mail."})
    print(f"{name} reads: {state['messages'][-1]['content'][:160]}")

try:
    alice.runs.wait(None, "mail", input={"messages": "List my mail."}, context={"user_id": "bob@example.com"})
except Exception as error:
    print(f"alice asks for bob's mail: {error}")

thread_id = alice.threads.create()["thread_id"]
(question,) = alice.runs.wait(thread_id, "mail", input={"messages": "Delete the newsletter."})[
    "__interrupt__"
]
print(f"The run pauses on {question['value']['name']}: {question['value']['description']}")

answer = {question["id"]: {"decisions": [{"type": "approve"}]}}
state = alice.runs.wait(thread_id, "mail", command={"resume": answer})
print(f"alice approves, and the call ends in {state['messages'][-2]['status']}.")
