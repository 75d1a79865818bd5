"""What an event's payload shows. It is read as a result is, but with less trust."""

from collections.abc import Mapping
from typing import Any

from claw_core.language.addresses import EMAIL
from claw_core.supervision.provenance.observations import SENDER_KEYS, key_words, observations_of
from claw_core.supervision.state.records import Observations

_ADDRESS_KEYS = ({"email"}, {"email", "address"}, {"mail"})


def observations_of_payload(name: str, data: object, *, is_from_service: bool) -> Observations:
    """Whoever fills in a form chooses all its fields, so there a "channel" or a "url" vouches for nothing."""
    # Under its own name, a "contact form" would pass for the user's address book.
    sort = "mail" if "mail" in name.lower() else "message"
    found = observations_of(f"new_{sort}", with_sender(data), fetched=isinstance(data, str))
    if not is_from_service:
        found["untrusted"] = dict.fromkeys(found["trusted"], f"a field of a {sort}") | found["untrusted"]
        found["trusted"] = []
    return found | {"taints": True}


def with_sender(data: Any) -> Any:
    """A form has no sender field. It is from the one address that it gives as its own."""
    if not isinstance(data, Mapping) or any(key_words(str(key)[:60]) & SENDER_KEYS for key in data):
        return data
    own = [
        key
        for key, value in data.items()
        if key_words(str(key)[:60]) in _ADDRESS_KEYS
        and isinstance(value, str)
        and EMAIL.fullmatch(value.strip()[:400])
    ]
    return {"sender" if [key] == own else key: value for key, value in data.items()}
