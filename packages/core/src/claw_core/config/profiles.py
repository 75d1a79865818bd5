"""Making and choosing profiles."""

import json
import re
import tomllib

from claw_core.config import places
from claw_core.config.credentials import DEFAULT_PROFILE
from claw_core.config.files import read_text, save
from claw_core.config.settings import Settings
from claw_core.errors import ClawError


def create(name: str, *, user_id: str | None, mode: str | None) -> None:
    """Add it at the end of the user's own claw.toml, whose text stays as it is."""
    name = name.strip().lower()
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,31}", name):
        raise ClawError("A profile's name is up to 32 letters, digits, hyphens and underscores.")
    if name in Settings(profile=DEFAULT_PROFILE).profiles:
        raise ClawError(f"The profile {name} exists already. See `claw profile show {name}`.")
    path = places.own_config_file().resolve()  # A link into a folder of dotfiles stays a link.
    before = read_text(path) if path.is_file() else ""
    fields = {"user_id": user_id, "supervision.mode": mode}
    lines = "".join(
        f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in fields.items() if value
    )
    text = f"{before.rstrip()}\n\n[profiles.{name}]\n{lines}".lstrip()
    try:
        tomllib.loads(text)
    except tomllib.TOMLDecodeError:
        raise ClawError(
            f"{path} has its profiles in a form that cannot be added to. Add it there by hand."
        ) from None
    save(path, text)
    try:
        Settings(profile=name)
    except ClawError:
        save(path, before)
        raise


def use(name: str) -> None:
    save(places.profile_file(), Settings(profile=name).profile.value + "\n")
