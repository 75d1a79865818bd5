import os
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from claw_core import ClawError, Done, Failed
from claw_core.providers.mcp.oauth.encryption import TokenCipher, Undecryptable, token_keys
from support.console import ANN, BOB
from support.oauth_server import KEY, account, minutes_later, quiet, statuses

pytestmark = quiet


NEW_KEY = KEY[::-1]
CIPHER = TokenCipher([KEY])
FIRST_FORMAT = (
    "1.f1664384.J0/F+c1vDx5DPFuBBa0kuzmkjmCl1B71Dx2aKXvGmEAi6F1aBLlHGYwOYcCM7au05hrlX1NFiXxmcDYXbes2"
)


def test_the_first_format_still_opens_and_a_later_one_is_named():
    assert CIPHER.decrypt(FIRST_FORMAT, "ann") == {"token": "secret"}
    with pytest.raises(Undecryptable, match="Upgrade"):
        CIPHER.decrypt("2" + FIRST_FORMAT[1:], "ann")


@settings(max_examples=60)
@given(st.integers(0, len(FIRST_FORMAT) - 5), st.text("Aa0.=+ é\0", max_size=3))
def test_a_changed_value_does_not_open(position, text):
    changed = FIRST_FORMAT[:position] + text + FIRST_FORMAT[position + 1 :]

    if changed != FIRST_FORMAT:
        with pytest.raises(Undecryptable):
            CIPHER.decrypt(changed, "ann")


def test_tokens_that_are_copied_to_another_user_or_server_do_not_open(wiki, tmp_path):
    toolbox = wiki.connect(wiki.toolbox(tmp_path / "store"))
    other = wiki.toolbox(tmp_path / "store", name="other")
    store = toolbox.supervisor.store

    def group(of, user):
        return f"mcp-user:{of.providers[0].accounts.records.owner(user)}"

    for target in (group(toolbox, BOB), group(other, ANN)):
        store.put(target, "tokens", store.get(group(toolbox, ANN), "tokens"), 60)

    assert "made for someone else" in account(toolbox, BOB).message
    assert statuses(toolbox, BOB) == statuses(other, ANN) == ["unreadable"]


def test_a_key_can_be_replaced_and_a_lost_one_costs_a_login(wiki, tmp_path, monkeypatch):
    def worker(keys):
        monkeypatch.setenv("CLAW_TOKEN_KEY", keys)
        toolbox = wiki.toolbox(tmp_path / "store")
        toolbox.tools()
        return toolbox

    wiki.connect(worker(KEY), ANN, BOB)
    with minutes_later(60):
        assert account(worker(f"{NEW_KEY}, {KEY}")) == Done("ann")
    toolbox = worker(NEW_KEY)

    failure = account(toolbox, BOB)
    assert (account(toolbox), type(failure), "CLAW_TOKEN_KEY" in failure.message) == (
        Done("ann"),
        Failed,
        True,
    )
    assert account(wiki.connect(toolbox, BOB), BOB) == Done("bob")


def test_the_listing_users_lost_key_does_not_keep_them_from_connecting_again(wiki, tmp_path, home):
    wiki.connect(wiki.toolbox(tmp_path / "store"))
    (home / "token-key").unlink()

    assert account(wiki.connect(wiki.toolbox(tmp_path / "store"))) == Done("ann")


def test_one_machine_makes_one_private_key(home):
    with ThreadPoolExecutor(8) as pool:
        keys = set(pool.map(lambda _: token_keys(None, "store.sqlite3")[0], range(8)))

    assert (len(keys), [path.name for path in home.iterdir()]) == (1, ["token-key"])
    assert os.name != "posix" or (home / "token-key").stat().st_mode & 0o777 == 0o600


def test_a_key_file_may_be_saved_by_any_editor(home, write):
    write(home / "token-key", f"\ufeff {NEW_KEY}\r\n{KEY} \r\n")

    assert token_keys(None, "store.sqlite3") == [NEW_KEY, KEY]


def test_a_shared_store_needs_a_long_key(home):
    with pytest.raises(ClawError, match="Set CLAW_TOKEN_KEY"):
        token_keys(None, "redis://127.0.0.1")
    with pytest.raises(ClawError, match="32 characters"):
        token_keys(f"{KEY},hunter2", None)
    assert not home.exists()
