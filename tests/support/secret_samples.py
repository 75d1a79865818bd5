"""Made-up secrets, and working data that looks like them."""

import base64
import random


def _encoded(content):
    return base64.urlsafe_b64encode(content).decode().rstrip("=")


KEY_LINES = base64.encodebytes(random.Random(1).randbytes(240)).decode().split()
PEM = "\n".join(["-----BEGIN RSA PRIVATE KEY-----", *KEY_LINES, "-----END RSA PRIVATE KEY-----"])
JWT = ".".join(map(_encoded, [b'{"alg":"HS256"}', b'{"sub":"kim"}', random.Random(2).randbytes(32)]))
CURSORS = [_encoded(b'{"offset":%d,"sort":"date"}' % offset) for offset in (50, 100)]

WORKING_DATA = [
    "token = lexer.next()",
    "https://docs.example/view?key=Q3-report",
    "sk-learn-pipeline-tutorial",
    "sk-learn-pipeline-tutorial-2024-part-2",
    "https://docs.example/view?key=Q3-report-2024-final-v2&page=2",
    f"Go on from {CURSORS[0]}.",
    'password = os.environ["DB_PASSWORD"]',
    'password = getpass("Password: ")\nprint("Thanks")',
    "connect(user=user, password=password, api_key=settings.api_key)",
    "def login(password: str, token: str | None = None): ...",
    "access_token = self.oauth2AccessToken",
    'headers = {"Authorization": f"Bearer {token}"}',
    'curl -H "Authorization: Bearer $TOKEN" -u "$USER:$PASSWORD" https://example.org',
    'request.add_header("Authorization", "Basic " + login)',
    "def read(self, name, pwd=None):",
    "API_KEY=<your key>",
    "postgres://kim:${PASSWORD}@db/shop",
    "http://localhost:8080/users/kim@example.org",
    "SORT_KEY=created_at",
    "PWD=/home/kim",
    "To reset your password: open the settings.",
    "Authorization: required for every route",
    "Cookie: chocolate chip",
    "The bearer responsibilities-and-rights apply.",
    'SELECT "password", "email" FROM users',
    '{"password": {"type": "string"}, "max_tokens": 100, "token": "NUMBER"}',
    'if line == "-----BEGIN PRIVATE KEY-----":\n    read_until("-----END PRIVATE KEY-----")',
    "npm_config_registry_mirror and arc_classify_risk_of_call",
]
