import pytest

from claw_core import ClawError
from claw_core.config.settings import Settings

KEY = "arc_proj1a2b3c4d5e6f7g8h9i0jklmnopqrstuv"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('alow = ["Gmail.*"]', "'alow' is not a known key. Did you mean allow"),
        ("[arcade]\ncache = 5", r"\[arcade\]: 'cache' is not a known key"),
        ('[profiles.work.supervision]\nmod = "log"', r"profile work, \[supervision\].*Did you mean mode"),
        ('user_id = "${NOBODY}"', "user_id needs the variable NOBODY"),
        ('user_id = "${NOBODY"', "opens no variable"),
        ('[arcade]\napi_key = "secret-of-mine"', "arcade.api_key holds a key itself"),
        (f'user_id = "{KEY}"', "user_id holds a key itself"),
        ('[supervision]\nmode = "strict"', "must be one of off, log, advise, enforce"),
        ("[arcade]\ncache_seconds = -1", "must be a number"),
        ("arcade = 1", "must be a table"),
        ("allow = [", "not valid TOML"),
    ],
)
def test_a_fault_names_its_place(text, cause, write):
    write("claw.toml", text)

    with pytest.raises(ClawError, match=cause) as error:
        Settings()
    assert "claw.toml" in str(error.value)
    assert "secret-of-mine" not in str(error.value)
    assert KEY not in str(error.value)


def test_a_key_cannot_be_smuggled_into_another_setting(write, monkeypatch):
    monkeypatch.setenv("ARCADE_API_KEY", KEY)
    write("claw.toml", 'user_id = "${ARCADE_API_KEY}"')

    with pytest.raises(ClawError, match="no place for the secret"):
        Settings()


def test_a_file_as_people_save_it(home, write):
    write(
        home / "claw.toml",
        '\ufeffAllow = [" Gmail.* "]\r\nuserId = "${WHO:-kim}"\r\n[Supervision]\r\nMODE = " Log"\r\n',
    )

    assert [Settings().get(name) for name in ("allow", "user_id", "supervision.mode")] == [
        ["Gmail.*"],
        "kim",
        "log",
    ]


@pytest.mark.parametrize(
    "text",
    ['store = "~no-such-user/x"', 'store = "a\\u0000b"', "arcade.cache_seconds = 1" + "0" * 400],
    ids=["home", "null", "large"],
)
def test_a_value_that_python_refuses_names_its_place(write, text):
    write("claw.toml", text)

    with pytest.raises(ClawError, match=r"claw\.toml.*(store|cache_seconds)"):
        Settings()
