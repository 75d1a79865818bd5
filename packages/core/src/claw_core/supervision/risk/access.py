"""What lets another person in: tools that make or change a key or a hook, and the files that hold secrets."""

import re
from itertools import pairwise

from claw_core.language.morphology import noun_set, s_form
from claw_core.language.tokenizer import first_sentence, split_words
from claw_core.language.verbs import BASE_FORMS, VERB_TIERS
from claw_core.supervision.risk.tiers import OBJECT_ENDS, REMARKS, Risk, is_text_token
from claw_core.text import excerpt, word_set
from claw_core.tool import Tier

#: Verbs that make a credential, and that say too little about anything else to have a tier.
_ISSUING = word_set("issue reissue regenerate recreate mint exchange roll cycle obtain trust")
_MAKING = _ISSUING | word_set("create generate add register upload import new")
_VERB_FORMS = BASE_FORMS | {form: verb for verb in _ISSUING for form in (verb, s_form(verb))}

#: After one of these, a key is a credential.
_KINDS_OF_KEY = noun_set(
    """api app application ssh gpg pgp rsa deploy signing private public auth authentication authorized
    account encryption security recovery master client host license"""
)
#: Where one of these is spoken of, a key with no such word before it only names a piece of data.
_DATA = noun_set(
    """value store cache redis kv dictionary dict map json yaml object project issue translation locale foreign primary
    sort partition index column table result keyboard shortcut music chord"""
)
_ALWAYS = noun_set("apikey sshkey keypair passkey webhook autoforward autoforwarding")
_SECRETS = noun_set("token secret password credential")
_APPS = noun_set("client app")
_RULES = noun_set("rule filter")
_MAIL = noun_set("mail email gmail outlook inbox mailbox")
#: Most tools speak of none of these, and a whole catalog is rated at once.
_HINTS = ("key", "hook", "token", "secret", "password", "credential", "oauth", "forward", "rule", "filter")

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
#: What is written to one of these runs later, or lets someone in.
_STARTUP_FILE = re.compile(
    r"^/(?:etc|var/spool)(?:/|$)|(?:^|/)(?:\.ssh|\.git|\.gitconfig|\.\w*shrc|\.\w*_?profile|\.zshenv)(?:/|$)"
)
_NO_SECRET = (".pub", "/known_hosts", ".example", ".sample", ".template", ".dist")


def granted_access(name: list[str], verbs: list[str], opening: str) -> str | None:
    """The words of a name or a description that say that the tool grants access."""
    text = f"{' '.join(name)} {opening}"
    if not any(map(text.__contains__, _HINTS)):
        return None
    sentence = split_words(first_sentence(opening))
    stated = _first_object(sentence)
    verb = _changing_verb(name, verbs)
    if verb is None and not verbs and stated:
        main = _VERB_FORMS[stated[0]]
        verb = _changing_verb([main], [main] if main in VERB_TIERS else [])
    if verb is None:
        return None
    context = {*name, *sentence}
    for things in (name, stated):
        if thing := _credential(things, verb, context):
            return f"{verb} {thing}"
    return None


def _changing_verb(name: list[str], verbs: list[str]) -> str | None:
    if _ISSUING.issuperset(verbs):  # Beside another verb, "issue" and "exchange" are nouns.
        return next((word for word in name if word in _ISSUING), None)
    return next((verb for verb in verbs if VERB_TIERS[verb] is Tier.WRITE), None)


def _first_object(sentence: list[str]) -> list[str]:
    """In "Use this to add an SSH key to an account", the words from "add" to "key"."""
    start = next((at for at, word in enumerate(sentence) if word in _VERB_FORMS), len(sentence))
    ends = (at for at in range(start + 2, len(sentence)) if sentence[at] in OBJECT_ENDS)
    return sentence[start : min(next(ends, len(sentence)), start + 7)]


def _credential(things: list[str], verb: str, context: set[str]) -> str | None:
    for at, (before, word) in enumerate(pairwise(["", *things])):
        after = things[at + 1] if at + 1 < len(things) else ""
        if after in REMARKS:
            continue
        if word in _ALWAYS or (word in ("hook", "hooks") and "react" not in context):
            return word
        if word in _SECRETS and verb in _ISSUING:
            if not is_text_token(things, at):
                return word
        elif word in ("key", "keys") and after not in ("value", "values", "result", "results"):
            is_head = after in OBJECT_ENDS or after in ("", "pair", "pairs")
            if before in _KINDS_OF_KEY or (verb in _MAKING and is_head and _DATA.isdisjoint(context)):
                return word
        elif (before == "oauth" and word in _APPS) or (before == "auto" and word in ("forward", "forwards")):
            return f"{before} {word}"
        elif word in _RULES and (before in ("forward", "redirect") or before in _MAIL):
            return f"{before} {word}"  # A mailbox's rules can forward what arrives.
    return None


def secret_file_risk(path: str) -> Risk | None:
    """The risk of opening the file, if it is one of these."""
    plain = _plain(path)
    if not _SECRET_FILE.search(plain) or (plain.endswith(_NO_SECRET) and "*" not in plain):
        return None
    return Risk(Tier.HIGH_IMPACT, f"It opens {excerpt(path)}, which usually holds keys or passwords.")


def startup_file_risk(path: str) -> Risk | None:
    """The risk of writing the file, if it is one of these."""
    if not _STARTUP_FILE.search(_plain(path)):
        return None
    return Risk(Tier.HIGH_IMPACT, f"It writes to {excerpt(path)}, which can grant access or run code.")


def _plain(path: str) -> str:
    return re.sub(r"/(?:\.?/)+", "/", path[-_LONGEST_PATH:].strip().replace("\\", "/").lower())
