"""What goes from a record, from data that is kept, and from data that is passed on."""

import base64
import json
import random
import string
from collections import deque

import pytest

from claw_core.redaction import REDACTED, redact, redact_keys, redact_value, redact_whole
from support.secret_samples import CURSORS, JWT, KEY_LINES, PEM, WORKING_DATA

# In each of these, the secret is the text that holds "Zq".
PASSWORDS = [
    'password="Zq1 Zq2"',
    "password = 'Zq1 Zq2'",
    'password: str = "Zq1 Zq2"',
    r'password="Zq1\" Zq2"',
    'password="Zq1\nZq2"',
    'secret = """Zq1\n"Zq2"\n"""',
    'password="Zq1 Zq2',
    "'password' => 'Zq1 Zq2'",
    'config["api_key"] = "Zq1 Zq2"',
    '{"password":\n    "Zq1 Zq2"}',
    "PGPASSWORD=Zq1&Zq2,Zq3 psql",
    "db:\n  password: Zq1 Zq2\n  port: 1",
    "password: |\n  Zq1\n\n  Zq2\nport: 1",
    "login --password 'Zq1 Zq2'",
    "login --client-secret=Zq1",
    '["login", "--password", "Zq1 Zq2"]',
    "curl -u kim:Zq1 https://example.org",
    "curl --user 'kim:Zq1 Zq2' https://example.org",
    "mysql -u root -pZq1 shop",
    "sshpass -p 'Zq1 Zq2' ssh host",
    "ALTER USER kim PASSWORD 'Zq1''Zq2'",
    "create user kim identified by 'Zq1 Zq2'",
    "<password>Zq1 Zq2</password>",
    '<add key="DbPassword" value="Zq1 Zq2"/>',
    '{"name": "DB_PASSWORD", "value": "Zq1 Zq2"}',
    "- name: API_KEY\n  value: Zq1",
    "Server=db;User Id=kim;Password=Zq1 Zq2;Encrypt=true",
    "Driver=x;Pwd=Zq1;",
    "AccountName=shop;AccountKey=Zq1+Zq2==;",
    "postgres://kim:Zq1@Zq2@db/shop",
    "amqp://kim:Zq1/Zq2@queue",
    "redis://:Zq1@cache:6379",
    "Authorization: Basic Zq1=",
    "Proxy-Authorization: NTLM Zq1",
    "authorization: token Zq1",
    'Authorization: Digest username="kim", nonce="Zq1", response="Zq2"',
    "Authorization: AWS4-HMAC-SHA256 Credential=Zq1/s3, SignedHeaders=host;date, Signature=Zq2",
    '{"Authorization": "Basic Zq1="}',
    "curl -H 'Cookie: theme=Zq1; sid=Zq2' https://example.org",
    "Set-Cookie: sid=Zq1; Path=/",
    "X-Api-Key: Zq1",
]
LOGIN = base64.b64encode(b"kim:hunter").decode()
KEYS = [
    (f"Authorization: Basic {LOGIN}", LOGIN),
    (f"Use {JWT} for it.", JWT.rpartition(".")[2]),
    ("ghp_" + "a1B2" * 9, "a1B2"),
    ("sk-" + "a1B2" * 9, "a1B2"),
    ("Bearer " + "a1B2" * 9, "a1B2"),
    ("refresh_token=" + "a1B2" * 9, "a1B2"),
]


def in_json(text, times):
    for _ in range(times):
        text = json.dumps({"text": text})
    return text


@pytest.mark.parametrize("text", PASSWORDS)
def test_a_labelled_secret_is_neither_recorded_nor_kept(text):
    for clean in (redact, redact_value, redact_whole):
        assert "Zq" not in clean(text)
        assert clean(clean(text)) == clean(text)


@pytest.mark.parametrize("depth", [1, 2, 3])
def test_nor_is_one_in_escaped_json(depth):
    on_one_line = [text for text in PASSWORDS if "\n" not in text]

    assert [text for text in on_one_line if "Zq" in redact(in_json(text, depth))] == []


@pytest.mark.parametrize(("text", "secret"), KEYS)
def test_a_key_is_not_even_passed_on(text, secret):
    for clean in (redact, redact_whole, redact_keys):
        assert secret not in clean(text) + clean(in_json(f"Line\n{text}", 1))


@pytest.mark.parametrize(
    "text",
    [
        PEM,
        PEM.replace("\n", "\r\n"),
        PEM.replace("\n", " "),
        PEM.replace("\n", "\n    "),
        PEM.replace("RSA", "OPENSSH"),
        PEM[:200].replace("KEY-----", "KEY-----\nProc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,0A1B\n"),
        in_json(PEM, 2),
    ],
)
def test_a_private_key_goes_wherever_it_is_cut(text):
    pieces = {line[at : at + 8] for line in KEY_LINES for at in range(len(line) - 8)}
    cuts = [text[:end] for end in range(0, len(text), 7)] + [text]
    if text.count(" ") < 8 and "END" in text:
        cuts += [text[start:] for start in range(0, len(text), 7)]

    for cut in cuts:
        left = redact(cut)
        assert not [piece for piece in pieces if piece in left], cut
    assert not [line for line in KEY_LINES if line in redact_keys(text) + redact_whole(text)]


def test_the_text_around_a_secret_stays():
    assert redact('login(password="a b", user="kim")') == 'login(password="[redacted]", user="kim")'
    assert redact("https://x.example/?token=abc&page=2") == "https://x.example/?token=[redacted]&page=2"
    assert redact(f"Mail {PEM[:150]}\nSend it to Kim.").endswith("[redacted]\nSend it to Kim.")
    assert json.loads(redact_whole(in_json('{"password": "a \\" b", "n": 1}', 1))) == {
        "text": '{"password": "[redacted]", "n": 1}'
    }


@pytest.mark.parametrize("text", WORKING_DATA)
def test_working_data_is_unchanged(text):
    assert redact_keys(text) == redact_whole(text) == text


@pytest.mark.parametrize(
    "name", ["next_cursor", "nextPageToken", "NextContinuationToken", "syncToken", "after"]
)
@pytest.mark.parametrize("cursor", [*CURSORS, JWT])
def test_a_cursor_is_unchanged(name, cursor):
    for value in ({name: cursor}, json.dumps({name: cursor}), f"https://x.example/?{name}={cursor}"):
        assert redact_whole(value) == redact_value(value) == value


@pytest.mark.parametrize(
    "value",
    [
        {"headers": [{"name": "Authorization", "value": "Zq1"}]},
        {"env": [{"Value": "Zq1", "Key": "DB_PASSWORD"}]},
        {"headers": [("X-Api-Key", "Zq1")]},
        {"argv": ["login", "--password", "Zq1 Zq2"]},
        {"credentials": {"user": {"pin": "Zq1"}}},
        {"token": "Zq1-opaque"},
        {"body": b'password="Zq1 Zq2"'},
    ],
)
def test_a_nested_secret_goes(value):
    assert "Zq" not in repr([redact_value(value), redact_whole(value)])


def test_fields_that_only_sound_secret_are_kept():
    value = {
        "tokens": ["if", "identifier", "("],
        "token": "USDC",
        "columns": ["password", "email"],
        "password_policy": "Twelve letters or more",
        "tags": [{"key": "team", "value": "billing"}],
    }

    assert redact_whole(value) == value


def test_a_long_secret_does_not_outlast_the_cut():
    for padding in range(0, 1_100, 50):
        assert "Zq" not in redact_value("x " * (padding // 2) + 'password="' + "Zq " * 5_000 + '"')


@pytest.mark.parametrize("wrap", [lambda v: [v], lambda v: {"a": v}, lambda v: (v,), lambda v: deque([v])])
def test_any_depth_is_redacted(wrap):
    value = {"password": "Zq1"}
    for _ in range(4_000):
        value = wrap(value)

    assert "Zq" not in json.dumps(redact_value(value))
    kept = redact_whole(value)
    if not isinstance(value, deque):
        for _ in range(4_000):
            kept = kept["a"] if isinstance(kept, dict) else kept[0]
        assert kept == {"password": REDACTED}


def test_a_value_that_holds_itself_is_redacted():
    value = {"password": "Zq1"}
    value["again"] = value

    assert redact_whole(value)["again"]["again"]["password"] == REDACTED


def test_random_passwords_in_random_notations_go():
    chance = random.Random(13)
    for _ in range(1_500):
        parts = ["Zq" + "".join(chance.choices(string.printable, k=chance.randrange(6))) for _ in range(3)]
        name = chance.choice(["password", "DB_PASSWORD", "clientSecret", "api-key", "passphrase"])
        literal = json.dumps("".join(parts))
        text = chance.choice(["{}={}", "{} = {}", "{}: {}", '"{}": {}', "--{} {}"]).format(name, literal)
        text = in_json(f"{chance.choice(WORKING_DATA[:3])}\n{text} and so on", chance.randrange(3))

        for clean in (redact, redact_whole):
            assert "Zq" not in clean(text), text
            assert "and so on" in clean(text), text


def test_random_text_is_only_ever_shortened_to_markers():
    pieces = [*PASSWORDS, *WORKING_DATA, PEM, JWT, *"\"'\\\n=:{[İé\ud83d", "token", "-----END PRIVATE KEY"]
    chance = random.Random(13)
    for _ in range(1_500):
        text = "".join(piece[: chance.randrange(1, 80)] for piece in chance.choices(pieces, k=6))

        for clean in (redact, redact_whole, redact_keys):
            position = 0
            for kept in clean(text).split(REDACTED):
                position = text.index(kept, position) + len(kept)


@pytest.mark.parametrize(
    "text", ["The secret: start early.", "next_page_token=abc", "max_tokens=100", "if token == other:"]
)
def test_what_only_sounds_secret_is_kept(text):
    assert redact(text) == text


@pytest.mark.parametrize(
    "piece", ["A_", "SECRET_", "token=", "--", "_KEY", "token='", "secret:[", "://a:", "BEGIN PRIVATE KEY\n"]
)
def test_a_secret_is_found_after_much_that_nearly_is_one(piece):
    """A search that went back over the text would not end within the test's timeout."""
    secret = "wJalrXUtnFEMIK7MDENG"

    assert secret not in redact_whole(f"{piece * 50_000} ghp_{secret}")
