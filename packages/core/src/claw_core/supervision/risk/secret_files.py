"""The files in which people usually keep keys and passwords. To read one is to gain access."""

import re

from claw_core.supervision.risk.finding import Risk
from claw_core.text import excerpt
from claw_core.tool import Tier

_LONGEST_PATH = 4_096
_SECRET_FILE = re.compile(
    r"""(?: ^ | [/@=] ) (?:
        (?: \.ssh | \.gnupg ) (?: /.* )?
        | id_(?: rsa | dsa | ecdsa | ed25519 ) (?: _\w+ )?
        | \.aws (?: /credentials | /\* )? | \.kube/config | \.docker/config\.json | \.config/gh/hosts\.yml
        | \.netrc | \.pgpass | \.git-credentials | \.npmrc | \.pypirc | \.env (?: \.\w+ | \* )?
        | etc/shadow | proc/\w+/environ
    ) /? $""",
    re.VERBOSE | re.DOTALL,
)
_NO_SECRET = (".pub", "/known_hosts", ".example", ".sample", ".template", ".dist")


def secret_file_risk(path: str) -> Risk | None:
    """The risk of opening the file, if it is one of these."""
    plain = re.sub(r"/(?:\.?/)+", "/", path[-_LONGEST_PATH:].strip().replace("\\", "/").lower())
    if not _SECRET_FILE.search(plain) or (plain.endswith(_NO_SECRET) and "*" not in plain):
        return None
    return Risk(Tier.HIGH_IMPACT, f"It opens {excerpt(path)}, which usually holds keys or passwords.")
