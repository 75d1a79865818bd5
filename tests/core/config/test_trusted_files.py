import json
from pathlib import Path

import pytest

from claw_core import ClawError
from claw_core.config import trusted_files
from claw_core.config.settings import Settings


def test_trust_holds_for_one_text_in_one_folder(write, tmp_path, monkeypatch):
    text = 'user_id = "bob"\n'
    path = write("claw.toml", text).absolute()
    trusted_files.trust(path, text)
    write(path, "\ufeff" + text.replace("\n", "\r\n"))  # As Git on Windows, or Notepad, saves the same text.
    assert Settings().get("user_id") == "bob"

    write(path, text + "# More.\n")
    with pytest.raises(ClawError, match="changed since you trusted it"):
        Settings()

    write(path, text)
    (tmp_path / "clone").mkdir()
    monkeypatch.chdir(tmp_path / "clone")
    Path("claw.toml").symlink_to(path)
    with pytest.raises(ClawError, match="only found"):
        Settings()


@pytest.mark.parametrize(
    ("record", "cause"),
    [
        ("{", "damaged"),
        ("[]", "damaged"),
        ('{"version": 1}', "damaged"),
        (json.dumps({"version": 2}), "newer"),
    ],
)
def test_a_record_that_cannot_be_read_trusts_nothing_and_is_kept(home, write, record, cause):
    path = write("claw.toml", 'user_id = "bob"')
    kept = write(home / "trusted.json", record)

    for action in (Settings, lambda: trusted_files.trust(path, "")):
        with pytest.raises(ClawError, match=cause):
            action()
    assert kept.read_text() == record
