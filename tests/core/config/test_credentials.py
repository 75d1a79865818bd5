import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from claw_core import ClawError
from claw_core.config import credentials
from claw_core.config.settings import Settings

KEY = "arc_proj1a2b3c4d5e6f7g8h9i0jklmnopqrstuv"


def test_credentials_of_format_one_open(home, write):
    saved = {"version": 1, "profiles": {"default": {"arcade": {"api_key": KEY, "user_id": "kim"}}}}
    write(home / "credentials.json", json.dumps(saved))

    assert (Settings().get("arcade.api_key"), Settings().user_of("arcade").value) == (KEY, "kim")


def test_credentials_of_a_newer_format_are_not_overwritten(home, write):
    path = write(home / "credentials.json", '{"version": 2}')

    with pytest.raises(ClawError, match="newer claw"):
        credentials.store("default", {"arcade": {"api_key": KEY}})
    assert path.read_text() == '{"version": 2}'


@given(
    st.text(max_size=200)
    | st.recursive(
        st.none() | st.integers() | st.text(max_size=9),
        lambda inner: st.dictionaries(
            st.sampled_from(["apiKey", "userId", "arcade", "version", "profiles"]), inner
        ),
    ).map(json.dumps)
)
def test_any_credentials_file_is_read_or_refused_in_words(home, write, text):
    write(home / "credentials.json", text.encode(errors="replace").decode())
    try:
        key = Settings().get("arcade.api_key")
    except ClawError as error:
        assert "credentials.json" in str(error)
    else:
        assert key is None or isinstance(key, str)
