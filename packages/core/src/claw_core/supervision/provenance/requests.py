"""What a message asks for. Only an English verb in the place of a command counts, so doubt leads to asking.

`read_request` gives the commands, `clauses_of` the words that follow each one, and `steps_of` the text of each.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from claw_core.language.addresses import EMAIL, LINK, PATH, SOURCE_PATH
from claw_core.language.lexicon import DAYS, IGNORED_WORDS, MESSAGES, PREPOSITIONS, QUESTION_WORDS, keywords
from claw_core.language.morphology import noun_set, verb_of_gerund
from claw_core.language.tokenizer import QUOTATION, lower_words, split_sentences, split_words, tokenize
from claw_core.language.verbs import VERB_TIERS
from claw_core.supervision.provenance.kinds import (
    ACTION_VERBS,
    NARROW_VERBS,
    SENDING,
    Act,
    singular,
    subjects_in,
)
from claw_core.text import word_set

_VERBS = ACTION_VERBS | NARROW_VERBS | {"give", "leave"}
_LONGEST_PLAN = 20_000
_ANY_VERB = "|".join(sorted(_VERBS | VERB_TIERS.keys()))
_JOINT = re.compile(
    rf"(?i)(?:,\s*|\s)(?:and\s+)?(?:then|after that|finally)\b,?|(?:,|,?\sand)\s(?=(?:{_ANY_VERB})\b)"
)
_LEADS = word_set(
    ", : ( please and then to also just now first finally next so or kindly yes ok okay ahead let's instead pls plz"
)
_ADDRESSING_YOU = word_set("can could would will")
_MUSTS = word_set("should must can may")
_NEGATIONS = word_set("not don't dont never without no cannot can't won't shouldn't mustn't stop avoid")
_ASKING_ABOUT = QUESTION_WORDS | word_set("whether did has have")
_FOREIGN = word_set(
    """de la el los las que por para con una del le les des du et est pas une je ne der das und nicht ich ein eine
    mit von bitte meine il di che non uma os em het een niet och att inte nie się"""
)
_RENEWS = word_set("again same also too another likewise resend retry")
_FILLERS = word_set("hey hi hello maybe perhaps um uh oh well great cool sure alright yeah yep")
_NO_ADVERBS = word_set(
    "daily weekly monthly yearly quarterly hourly nightly family early only friendly july italy"
)
_LINK_NOUNS = noun_set("link url website site article page webpage blog")
_LINK_VERBS = word_set(
    "summarize summarise read open visit check fetch follow look browse forward send share"
)
_LINK_ORIGINS = word_set("posted shared sent mentioned linked from")

_LONGEST_CLAUSE = 200
_DICTATING = word_set(": saying say says telling asking stating because")
_SPEAKERS = word_set("i i'm im i'll i've i'd we we're we'll")
_JOINTS = word_set("and then but also , please")

_WHO = r"((?:[\w#@']+,? ){0,3}?[\w#@']+)"
_NAME = r"(?-i:([A-Z][a-z]+))"
_SOME = r"([^.!?;\n]{1,80}?)"
_OPENING = r"(?:^|(?<=[.!?;] )|(?<=\n))((?:please |(?:can|could) you )?)"
_OCCASION = "invitation|invite|meeting|lunch|dinner|offer|proposal"
_NOTE = "(?:quick |short )?(?:line|note|e?mail|message)"
_RECORD = "issue|ticket|bug|task"

#: Everyday turns of phrase, put as plain commands. Each keeps its place, so a question stays a question.
_IDIOMS = [
    (re.compile(pattern, re.IGNORECASE), plain)
    for pattern, plain in (
        (r"\b(can|could|would|will) u\b", r"\1 you"),
        (rf"{_OPENING}help me (?:to )?", r"\1"),
        (r"(?<!not)(?<!n't)(?<!never) [-\u2013\u2014]{1,2} (?=reply|respond|answer|tell|send|forward)", ", "),
        (rf"\b(?:shoot|drop|write) (?!an? |up |down ){_WHO} an? {_NOTE}\b", r"email \1 :"),
        (r"\b(?:follow up with|reach out to|check (?:in )?with(?= (?-i:[A-Z])))\b", "contact"),
        (r"\b(?:get in touch with|write to)\b", "contact"),
        (r"\breply-all\b", "reply all"),
        (r"\b(?:write|get) back to\b", "reply to"),
        (r"\bwrite (?!it |them |this |that )(\w+) back\b", r"reply to \1"),
        (rf"\blet (?!me |us ){_WHO} know(?! in\b)", r"tell \1 that"),
        (r"\b(?:update|slack) (?=#\w)", "post in "),
        (rf"{_OPENING}say (?:yes|no|thanks|thank you) to\b", r"\1reply to"),
        (rf"{_OPENING}say {_SOME} (?:in|to) (?=#\w)", r"\1post in "),
        (rf"{_OPENING}confirm {_SOME} with {_NAME}\b", r"\1reply to \3 about \2"),
        (rf"{_OPENING}(accept|decline) {_NAME}'s ({_OCCASION})\b", r"\1\2 \4, reply to \3 about \4"),
        (rf"\b(e?mail|message|one) (?:that |which )?{_NAME} (?:sent|wrote)\b", r"\1 from \2"),
        (r"\bpencil in\b", "schedule event"),
        (rf"\bhold (?=(?:{'|'.join(sorted(DAYS))}|tomorrow|an? slot|\d\d?(?::\d\d| ?[ap]m))\b)", "schedule event "),
        (rf"\braise (?=an? (?:\w+ )?(?:{_RECORD})\b)", "file "),
        (r"\breport (?=(?:the|an?|this|that) (?:\w+ ){0,3}(?:bug|issue) (?:in|on) \w+/|an? bug\b)", "file "),
        (rf"\bturn {_SOME} into an? ((?:\w+ )?(?:{_RECORD}|event|doc|document|note))\b", r"create a \2"),
        (r"\bmake (?:the |all |my )?(?:\w+ )?tests? pass\b", "fix the code"),
        (rf"\bmake (the {_SOME} (?:longer|shorter|earlier|later))\b", r"change \1"),
        (rf"\b(?:summari[sz]e|translate|extract) (?=[^!?;\n]{{1,80}}? (?:in)?to {PATH.pattern})", "save "),
    )
]  # fmt: skip
_WOULD_YOU_MIND = re.compile(r"(?i)\b(?:would|do) you mind (\w{2,20}ing)\b")


@dataclass(frozen=True, slots=True)
class UserRequest:
    acts: tuple[Act, ...] = ()
    #: Verbs that the message forbids.
    forbidden: frozenset[str] = frozenset()
    #: Whether it asks for more of what was asked before.
    renews: bool = False
    #: The words of a sentence that asks to open or pass on the links in other people's messages.
    wants_links: frozenset[str] = frozenset()


def read_request(text: str) -> UserRequest:
    if not _is_english(text):
        return UserRequest()
    sentences = _sentences_of(text)
    all_nouns = _nouns(" ".join(sentences))
    acts: list[Act] = []
    forbidden: set[str] = set()
    wants_links: frozenset[str] = frozenset()
    for sentence in sentences:
        tokens = _tokens_of(QUOTATION.sub(" QUOTE ", sentence).lower())
        parts = [token for token in tokens if not token[0].isdigit()]
        nouns = _nouns(sentence)
        for verb, negated in dict.fromkeys(command[1:] for command in _commands_in(parts)):
            if negated:
                forbidden.add(verb)
            else:
                own = nouns - {verb}
                acts.append(Act(verb, own if subjects_in(own) else all_nouns - {verb}))
        said = set(parts)
        if said & _LINK_NOUNS and said & _LINK_VERBS and said & _LINK_ORIGINS and not said & _NEGATIONS:
            wants_links |= frozenset(keywords(sentence))
    return UserRequest(
        tuple(dict.fromkeys(acts)),
        frozenset(forbidden),
        bool(_RENEWS.intersection(lower_words(text))),
        wants_links,
    )


def _sentences_of(text: str) -> list[str]:
    """In plain words, with URL for each link and SOMEONE for each address."""
    plain = _expand_idioms(LINK.sub("URL", EMAIL.sub("SOMEONE", text)))
    return list(split_sentences(plain, keep_quotations=True))


def _tokens_of(sentence: str) -> list[str]:
    """The words, and the only punctuation that can set a command off."""
    tokens = (token.strip("_") for token in tokenize(sentence))
    return [token for token in tokens if token in (",", ":", "(") or split_words(token)]


def _nouns(text: str) -> frozenset[str]:
    nouns = frozenset(map(singular, keywords(text)))
    if SOURCE_PATH.search(text):
        return nouns | {"file", "code"}
    return nouns | {"file"} if "." in text and PATH.search(text) else nouns


def _is_english(text: str) -> bool:
    parts = lower_words(LINK.sub(" ", EMAIL.sub(" ", QUOTATION.sub(" ", text))))
    foreign = sum(part in _FOREIGN or not part.isascii() for part in parts)
    return foreign <= sum(
        part in IGNORED_WORDS and part not in ("a", "no", "me", "i", "an") for part in parts
    )


def _commands_in(parts: list[str]) -> Iterator[tuple[int, str, bool]]:
    """Each verb that a sentence commands: where it stands, and whether it is negated."""
    before: list[str] = []
    negated = asked_about = False
    last_or = max((at for at, word in enumerate(parts) if word in ("or", "nor")), default=-1)
    for at, word in enumerate(parts):
        after = parts[at + 1 : at + 5]
        # "Don't reply, but email Kim" commands. "Do anything but send it" does not.
        turns = word == "but" and (negated or before[-1:] == [","])
        if word in _NEGATIONS:
            negated = after[:1] not in (["forget"], ["hesitate"], ["fail"])
        elif word == "but" or (word == "," and (at > last_or or before[-1:] == ["not"])):
            negated = asked_about = False
        elif word in ("and", "then", "please"):
            asked_about = False
        elif word in _ASKING_ABOUT and (word in ("how", "whether") or at == 0) and after[:1] != ["you"]:
            asked_about = True  # "How do I send ...", "Did Bob ask me to reply?"
        elif (verb := _verb_at(word, after)) and not asked_about and _is_commanded(before, negated):
            yield at, verb, negated
        if not _is_filler(word):
            before = [*before[-1:], "," if turns else word]


def _is_filler(word: str) -> bool:
    return word in _FILLERS or (len(word) > 5 and word.endswith("ly") and word not in _NO_ADVERBS | _VERBS)


def _verb_at(word: str, after: list[str]) -> str | None:
    following = after[0] if after else ""
    if (word == "let" and "know" in after and following != "me") or (
        word in ("write", "get") and following == "back"
    ):
        return "reply" if following == "back" else "tell"
    if word in ("tell", "give", "ask", "answer", "inform") and following in ("me", "us"):
        return None
    if word == "thank" and following in ("you", ""):
        return None
    if following in ("from", "of", "is", "was", "address", "addresses", "nothing"):  # "Email from Bob: ..."
        return None
    return word if word in _VERBS else None


def _is_commanded(before: list[str], negated: bool) -> bool:
    if not before or before[-1] in _LEADS or (negated and before[-1] in _NEGATIONS):
        return True
    if len(before) == 2 and before[1] == "you":
        return before[0] in _ADDRESSING_YOU
    return len(before) == 2 and before[0] == "you" and before[1] in _MUSTS


def steps_of(text: str) -> list[str]:
    """A request cut into its commands, in order."""
    sentences = split_sentences(re.sub(" +", " ", text[:_LONGEST_PLAN]), keep_quotations=True)
    steps = (
        step.lstrip(" -*,").rstrip(" -*,.!?;\r\n")
        for sentence in sentences
        for step in _JOINT.split(sentence)
    )
    return [
        re.sub(r"(?i)^(?:please|first|then|next|finally),?\s+", "", step)
        for step in steps
        if re.search(r"[^\W\d]{2}", step)
    ]


@dataclass(frozen=True, slots=True)
class Clause:
    #: Empty for words that command nothing.
    verb: str
    #: What follows the verb, in the user's own case. An address stands as SOMEONE.
    words: tuple[str, ...]
    #: After a command to send, "and ask questions" may only say what to write.
    follows_send: bool = False

    @property
    def lower(self) -> list[str]:
        return [word.lower() for word in self.words]


def clauses_of(text: str) -> list[Clause]:
    """Forbidden commands are left out: "don't reply to Bob" gives Bob nothing."""
    found: list[Clause] = []
    sent = False
    for sentence in _sentences_of(text):
        for clause in _clauses(sentence):
            if clause.verb or clause.words:
                found.append(replace(clause, follows_send=sent))
                sent = sent or clause.verb in SENDING
    return found


def _clauses(sentence: str) -> list[Clause]:
    # What is quoted may be a title or a channel, but it commands nothing.
    parts = _tokens_of(QUOTATION.sub(_as_one_token, sentence))
    lower = [part.lower() for part in parts]
    commands = {at: (verb, negated) for at, verb, negated in _commands_in(lower)}
    found: list[tuple[str, list[str]]] = [("", [])]
    sends = muted = False
    for at, word in enumerate(lower):
        verb, negated = commands.get(at, ("", False))
        # In "tell Kim to email Bob", the second verb is Kim's to do.
        if verb and (not sends or negated or lower[at - 1] in _JOINTS):
            sends, muted = verb in SENDING, negated
            if not negated:
                found.append((verb, []))
        elif sends and (verb or _dictates(parts, at)):
            muted = True
            if word == ":" and not _JOINTS.intersection(lower[at + 1 : at + 2]):
                commands = {k: v for k, v in commands.items() if lower[k - 1] == "then"}
        elif not muted:
            found[-1][1].append(parts[at])
            sends = sends or (bool(found[-1][0]) and word in ("reply", "response"))
    return [Clause(verb, tuple(words[:_LONGEST_CLAUSE])) for verb, words in found]


def _as_one_token(quotation: re.Match[str]) -> str:
    return f" QUOTE {'_'.join(_tokens_of(quotation[0]))} "


def _dictates(parts: list[str], at: int) -> bool:
    word, before = parts[at].lower(), parts[at - 1].lower()
    after = parts[at + 1].lower() if at + 1 < len(parts) else ""
    if word == "that":
        return not (before in PREPOSITIONS or (before in SENDING and after in MESSAGES | {"to"}))
    return word in _DICTATING or word in _SPEAKERS


def _expand_idioms(text: str) -> str:
    text = _WOULD_YOU_MIND.sub(_as_command, text.replace("\u2019", "'"))
    for pattern, plain in _IDIOMS:
        text = pattern.sub(plain, text)
    return text


def _as_command(match: re.Match[str]) -> str:
    verb = verb_of_gerund(match[1].lower(), ACTION_VERBS)
    return f"please {verb}" if verb else match[0]
