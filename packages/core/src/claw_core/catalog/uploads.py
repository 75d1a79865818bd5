"""Local files as arguments, from the folders that the application lists and no others."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from claw_core.catalog.arguments import BadArguments
from claw_core.catalog.schema.references import map_children

MAX_BYTES = 100 * 1024 * 1024


def with_file_paths(node: Any) -> Any:
    """The schema, with each upload parameter taking a path."""
    if not isinstance(node, dict):
        return node
    if not node.get("file_uploadable"):
        return map_children(node, with_file_paths)
    how = "Give the path of a file in one of the upload folders, as a string; it is uploaded for you."
    return {
        "type": ["string", "object"],
        "description": f"{node.get('description', '')} {how}".lstrip(),
        "file_uploadable": True,
        "nullable": node.get("nullable"),
    }


def locate(name: str, folders: Sequence[Path]) -> Path:
    """The file that a model named. The error is the same whether or not a file outside exists."""
    for folder in folders:
        try:
            path = (folder / name).resolve()
            found = path.is_relative_to(folder) and path.is_file()
        except (OSError, ValueError, RuntimeError):
            continue
        if found:
            if path.stat().st_size > MAX_BYTES:
                raise BadArguments(f"The file {name!r} is over the limit of {MAX_BYTES >> 20} MiB.")
            return path
    raise BadArguments(f"{name!r} is not a file in one of the upload folders.")
