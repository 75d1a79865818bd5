"""A trace's records in words."""

import json
from collections.abc import Mapping
from typing import Any


def describe(record: Mapping[str, Any]) -> tuple[str, list[str]]:
    """A line that says what happened, and the sentences that say why."""
    match record["kind"]:
        case "message":
            line = f"message from {record['source']}{' (stopped)' * bool(record['reasons'])}"
        case "verdict":
            arguments = json.dumps(record["arguments"], ensure_ascii=False)
            line = f"{record['action']} {record['tool']} ({record['tier']}) {arguments}"
        case "approval":
            line = f"approval {record['approval_id']} of {record['tool']}: {record['state']}"
        case "call":
            line = f"{record['tool']}: {record['state'].replace('_', ' ')}"
        case "audit":
            line = f"answer: {record['status']}, confidence {record['confidence']:.2f}"
        case "speech":
            line = f"said by {record['speaker']}"
        case "identity":
            line = "user changed"
        case _:
            line = "session ended"
    content = [json.dumps(record["content"], ensure_ascii=False)] if "content" in record else []
    return line, [*record.get("reasons", ()), *content]
