import pytest

from claw_core.redaction import secrets_in

GENERATED = "Zq81LmPw0Xc7Tb4Rn5"


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("APIKEY", "plain-old-words"),
        ("API_KEY_2", "plain-old-words"),
        ("APIKEYPROD", "plain-old-words"),
        ("MYSECRETVALUE", "plain-old-words"),
        ("TOKENVALUE", "plain-old-words"),
        ("KEYSTORE_PASS", "plain-old-words"),
        ("KEYPASS", "plain-old-words"),
        ("TOKEN_FOR_PROFILE", "plain-old-words"),
        ("KEYFORWIKI", GENERATED),
        ("TOKEN_FILE", GENERATED),
        ("CREDENTIALS_FILE", '{"private_key": "plain-old-words"}'),
        ("SECRET_URL", "https://wiki.invalid/plain-old-words"),
        ("TOKEN_URL", "https://wiki.invalid/token?sig=plain-old-words"),
    ],
)
def test_a_secret_is_found(name, value):
    assert secrets_in({name: value}) == [value]


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("KEYSPACE", "orders_of_2025"),
        ("TOKENIZER", "bert-base-uncased"),
        ("KEYCLOAK_REALM", "our-customers"),
        ("TOKEN_FILE", f"/var/{GENERATED}/token.json"),
        ("MCP_NOTES_TOKEN_FILE_2", "state/token.json"),
        ("KEY_PATH", "C:\\Users\\Zoë\\key.pem"),
        ("TOKEN_URL", "https://wiki.invalid/oauth/token"),
        ("BUILD", GENERATED),
    ],
)
def test_another_setting_is_not(name, value):
    assert secrets_in({name: value}) == []
