"""Making and choosing profiles."""

import re

from claw_core.config import own_file, places
from claw_core.config.credentials import DEFAULT_PROFILE
from claw_core.config.files import save
from claw_core.config.settings import Settings
from claw_core.errors import ClawError


def create(name: str, *, user_id: str | None, mode: str | None) -> None:
    name = name.strip().lower()
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,31}", name):
        raise ClawError("A profile's name is up to 32 letters, digits, hyphens and underscores.")
    if name in Settings(profile=DEFAULT_PROFILE).profiles:
        raise ClawError(f"The profile {name} exists already. See `claw profile show {name}`.")
    fields = {"user_id": user_id, "supervision.mode": mode}
    own_file.add_table(f"profiles.{name}", fields, lambda: Settings(profile=name))


def use(name: str) -> None:
    save(places.profile_file(), Settings(profile=name).profile.value + "\n")
