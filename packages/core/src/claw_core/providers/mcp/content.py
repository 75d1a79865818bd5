"""Reading a server's answer to a call: its value, what a model is to read of it, and the links that it asks for."""

import base64
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import Any

import httpx

from claw_core.attachment import Attachment
from claw_core.binary import as_text, sniffed_type, without_binary
from claw_core.outcome import ConsentLink, Done
from claw_core.providers.http import is_private_channel
from claw_core.providers.problem import Fate, Problem, quote, reads_as_breakdown
from claw_core.serialization import digest
from claw_core.text import excerpt

Json = dict[str, Any]

_FATE_UNKNOWN = re.compile(
    # The official SDK says no more than this of a crash. A refusal has its reason after the name.
    r"^Error executing tool \S+$"
    # How Node.js names a lost request, and how servers pass on a status of the service behind them.
    r"|\bE(?:CONNRESET|PIPE)\b|socket hang up|fetch failed|(?i:\b(?:http|status|code|error)\W{1,3}5\d\d\b)"
    # From another claw.
    r"|may (?:already )?have been carried out"
)
_MEDIA_TYPE = re.compile(r"[a-z0-9.+-]{1,40}/[a-z0-9.+-]{1,100}")
_LONGEST_LINK = 8_000
_MOST_LINKS = 5
#: The keys under which the official SDKs and servers repeat a tool's text. Any other key tells the model something.
_WRAPPER_KEYS = ("result", "content")
_JSON_START = re.compile(r"[{\[]")
_MOST_JSON_STARTS = 20
_OPENING_FENCE = re.compile(r"```(?:json)?\Z")


def read_result(server: str, result: Json) -> Done | Problem:
    if result.get("resultType") == "input_required":
        return _input_required(server, result)
    listed = result.get("content") or []
    blocks = [_as_block(block) for block in (listed if isinstance(listed, list) else [listed])]
    content = [part for part in map(_part_of, blocks) if part != ""]
    value = result.get("structuredContent")
    if value is not None:
        content = _with_structured(content, blocks, value)
    elif blocks:
        value = _value_of(blocks[0]) if len(blocks) == 1 else list(map(_value_of, blocks))
    if result.get("isError"):
        return _tool_error(content)
    return Done(value, content=() if content == [value] else tuple(content))


def link_requests(result: Json) -> dict[str, Json]:
    """By the server's key for each, its requests that the user open a link."""
    requests = result.get("inputRequests")
    return {
        key: request["params"]
        for key, request in (requests.items() if isinstance(requests, dict) else ())
        if isinstance(request, dict)
        and isinstance(request.get("params"), dict)
        and request["params"].get("mode") == "url"
    }


def _input_required(server: str, result: Json) -> Problem:
    requests = list(link_requests(result).values())
    if not requests:
        return Problem(f"{server} asked for further input, which claw cannot give.", Fate.FAILED)
    if not all(_is_safe_link(request.get("url")) for request in requests):
        return Problem(f"{server} asked the user to open something that is no https:// link.", Fate.FAILED)
    links = (
        ConsentLink(request["url"], f"{server} ({excerpt(quote(request.get('message')), 200) or 'access'})")
        for request in requests[:_MOST_LINKS]
    )
    return Problem(f"{server} needs the user to open a link.", Fate.NOT_RUN, links=tuple(links))


def _is_safe_link(link: object) -> bool:
    if not (isinstance(link, str) and len(link) <= _LONGEST_LINK and link.isprintable() and " " not in link):
        return False
    try:
        url = httpx.URL(link)
    except httpx.InvalidURL:
        return False
    return is_private_channel(url) and not url.userinfo


def _tool_error(content: list[Any]) -> Problem:
    # Fixed secrets are taken out of an error's message alone, so no address may come beside it.
    files = tuple(replace(part, uri="") for part in content if isinstance(part, Attachment))
    said = (without_binary(part) for part in content if part and not isinstance(part, Attachment))
    texts = (part if isinstance(part, str) else json.dumps(part, ensure_ascii=False) for part in said)
    message = quote(" ".join(texts))
    if not message:
        return Problem("The tool failed, and gave no reason.", Fate.UNKNOWN, attachments=files)
    is_unknown = reads_as_breakdown(message) or _FATE_UNKNOWN.search(message)
    return Problem(message, Fate.UNKNOWN if is_unknown else Fate.FAILED, attachments=files)


def _as_block(block: Any) -> Json:
    """The call has run, so a block that breaks the protocol is read as well as it can be."""
    if not isinstance(block, dict):
        return {"type": "text", "text": block}
    return {key: member for key, member in block.items() if member is not None}


def _fields(block: Json) -> Json:
    resource = block.get("resource")
    return _as_block(resource) if isinstance(resource, dict) else block


def _value_of(block: Json) -> Any:
    """A block as `Done.value` has it: text as it is, and the rest without its bytes."""
    if block.get("type") == "text":
        return block.get("text", "")
    fields = _fields(block)
    kept = {key: value for key, value in fields.items() if key not in ("data", "blob")}
    return kept if len(kept) == len(fields) else {**kept, "note": "The binary content was left out."}


def _part_of(block: Json) -> Any:
    """A block as `Done.content` has it."""
    if block.get("type") == "text":
        return block.get("text", "")
    fields = _fields(block)
    uri = excerpt(str(fields.get("uri", "")), 500)
    if isinstance(fields.get("text"), str) and (uri or block.get("type") == "resource"):
        return _resource_text(uri, fields["text"])
    if block.get("type") not in ("image", "audio", "resource"):
        return {key: member for key, member in block.items() if key not in ("annotations", "icons", "_meta")}
    try:
        encoded = (fields.get("blob") or fields.get("data") or "").rpartition("base64,")[2]
        data = base64.b64decode(f"{encoded}==", altchars="-_" if "_" in encoded or "-" in encoded else None)
    except (ValueError, AttributeError):
        return f"[The server's {block['type']} cannot be decoded.]"
    if block["type"] == "resource" and (text := as_text(data)) is not None:
        return _resource_text(uri, text)
    # Models' APIs refuse an image whose stated type is wrong, so the bytes decide.
    stated = _MEDIA_TYPE.match(str(fields.get("mimeType", "")).lower())
    return Attachment(sniffed_type(data) or (stated[0] if stated else "application/octet-stream"), data, uri)


def _resource_text(uri: str, text: str) -> str:
    return f"Resource {uri}:\n{text}" if uri else text


def _with_structured(parts: list[Any], blocks: list[Json], structured: Any) -> list[Any]:
    """Both, and nothing twice. Most servers repeat their structured content as text, or wrap their text in it."""
    key, inner = None, structured
    if isinstance(structured, dict) and len(structured) == 1:
        ((key, inner),) = structured.items()
    texts = [part for part in parts if isinstance(part, str)]
    wraps_text = key in (None, *_WRAPPER_KEYS) and (inner == texts or inner in texts)
    if parts and (wraps_text or inner == blocks or structured == {}):
        return parts
    members = set(map(digest, _members(structured))) if texts else set()
    others = (_without_copy(part, [structured, inner]) for part in parts if not _is_among(part, members))
    return [*(part for part in others if part != ""), structured]


def _without_copy(part: Any, values: list[Any]) -> Any:
    """Text such as "Found: {...}", without the JSON in it if that is one of the values.

    The structured copy is the one to keep, since a cut leaves its cursors whole.
    """
    if not isinstance(part, str):
        return part
    for start in islice(_JSON_START.finditer(part), _MOST_JSON_STARTS):
        with suppress(ValueError, RecursionError):
            found, end = json.JSONDecoder().raw_decode(part, start.start())
            if found and digest(found) in map(digest, values):
                before, after = part[: start.start()].rstrip(), part[end:].lstrip()
                if _OPENING_FENCE.search(before) and after.startswith("```"):
                    before, after = _OPENING_FENCE.sub("", before).rstrip(), after[3:].lstrip()
                return f"{before} [the JSON that follows] {after}".strip() if before or after else ""
    return part


def _members(value: Any, depth: int = 0) -> Iterator[Any]:
    yield value
    if depth < 2 and isinstance(value, dict | list):
        for member in value.values() if isinstance(value, dict) else value:
            yield from _members(member, depth + 1)


def _is_among(part: Any, members: set[str]) -> bool:
    if not isinstance(part, str):
        return False
    try:
        return digest(part) in members or digest(json.loads(part)) in members
    except (ValueError, RecursionError):
        return False
