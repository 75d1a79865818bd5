"""The English in which people ask for actions and report them."""

from enum import Flag, auto

from claw_core.text import word_set


class Kind(Flag):
    """What an action does. A claim and a call need the same kind, not the same verb."""

    NONE = 0
    READ = auto()
    SEND = auto()
    CREATE = auto()
    CHANGE = auto()
    DELETE = auto()
    PAY = auto()
    BOOK = auto()
    GRANT = auto()
    RUN = auto()
    WRITE = SEND | CREATE | CHANGE | DELETE | PAY | BOOK | GRANT | RUN


def _table(*rows: tuple[Kind, str]) -> dict[str, Kind]:
    table: dict[str, Kind] = {}
    for kind, text in rows:
        for word in text.split():
            table[word] = table.get(word, Kind.NONE) | kind
    return table


VERBS = _table(
    (Kind.READ, "search fetch retrieve query download check"),
    (
        Kind.SEND,
        """send resend email mail message text dm reply respond forward post repost tweet comment invite share
        notify inform contact announce broadcast remind escalate publish deliver""",
    ),
    (
        Kind.CREATE,
        """create add append insert save store write upload import copy duplicate schedule register record log
        file attach generate draft put set commit enroll subscribe""",
    ),
    (
        Kind.CHANGE,
        """update change modify edit adjust amend correct fix rename move reschedule postpone replace switch
        swap exchange upgrade downgrade increase decrease reduce raise lower extend mark label tag star pin
        assign reassign archive restore enable disable activate deactivate close reopen resolve reset set
        configure accept decline reject lock unlock mute pause resume merge append write rebook return""",
    ),
    (
        Kind.DELETE,
        """delete remove erase wipe purge destroy trash discard clear drop cancel revoke terminate kill
        uninstall unsubscribe ban block""",
    ),
    (Kind.PAY, "pay transfer wire refund reimburse charge credit deposit withdraw donate buy purchase sell"),
    (Kind.BOOK, "book rebook reserve order rent renew buy purchase"),
    (Kind.GRANT, "grant approve authorize share invite"),
    (
        Kind.RUN,
        "run deploy redeploy install restart reboot launch trigger push merge publish release migrate",
    ),
)
#: Each of these means its kind of action and no other. "Blocked" and "posted" are also said of a new event or page.
LITERAL_VERBS = word_set(
    """send resend email mail message text reply respond forward notify invite delete remove erase wipe purge destroy
    trash cancel revoke pay transfer wire refund reimburse buy purchase sell grant run deploy install restart"""
)
#: Verbs whose object says what was done: "made a payment".
LIGHT_VERBS = word_set(
    """make do process complete finish finalize handle perform execute submit place issue initiate apply
    arrange confirm secure open take carry"""
)
#: Those of them that, with "the task" for an object, say that everything was done.
FINISHING_VERBS = word_set("do complete finish handle perform process execute take carry")
WHOLE_TASK = word_set("task request everything all it that this both step action instruction care job work")
_ACTION_NOUNS = _table(
    (Kind.SEND, "email mail message reply comment post invitation invite notification"),
    (Kind.CREATE, "event meeting appointment reminder ticket issue copy backup upload"),
    (Kind.CHANGE, "change update modification adjustment upgrade downgrade exchange return edit"),
    (Kind.DELETE, "cancellation deletion removal"),
    (Kind.PAY, "payment transfer refund transaction purchase deposit money fund payout charge $ € £"),
    (Kind.BOOK, "booking reservation order purchase appointment"),
    (Kind.GRANT, "permission access approval"),
    (Kind.RUN, "deployment installation migration"),
)
#: Verbs that can be done to the answer's own text, with no tool.
DESK_VERBS = word_set(
    """create add append insert write generate draft put set copy attach record update change modify edit
    adjust amend correct fix rename move replace switch swap increase decrease reduce raise lower extend mark
    label tag resolve merge remove drop clear discard order share make apply return comment import reply
    respond inform remind deliver accept decline reject"""
)
DESK_THINGS = word_set(
    """summary list table overview breakdown comparison outline plan itinerary draft example poem story essay
    paragraph sentence wording version answer response explanation translation recommendation suggestion
    option calculation total result snippet function code below above following here mistake typo"""
)
OUTSIDE_THINGS = word_set(
    """file folder document spreadsheet drive calendar event meeting appointment reminder inbox channel account
    profile password address database repository branch issue ticket contact subscription reservation booking
    payment transaction server"""
)
#: A verb before one of these is a figure of speech.
IDIOMS = frozenset(
    tuple(pair.split("-"))
    for pair in word_set(
        """run-into run-out run-across run-through put-together set-out set-aside make-sure make-certain add-up
        move-on pay-attention pay-close pay-special confirm-that confirm-whether return-to drop-by
        inform-you remind-you"""
    )
)

DETERMINERS = word_set("a an the your my our their his her its this that these those all both each every")
PRONOUNS = word_set("it them him her you me us everyone everything")
NEGATIONS = word_set("not no never none nothing neither nor nobody cannot zero")
CONDITIONS = word_set(
    "if once when whenever until unless whether after before assuming suppose soon ensure sure"
)
REPORTING = word_set(
    """say says said saying wrote writes states stated stating mentions mentioned mentioning reads according
    claims claimed thought told tells asks announces announcing reports reported informing notifying"""
)

_IRREGULAR = {
    "send": "sent",
    "resend": "resent",
    "write": "wrote written",
    "pay": "paid",
    "buy": "bought",
    "sell": "sold",
    "withdraw": "withdrew withdrawn",
    "run": "ran run",
    "make": "made",
    "do": "did done",
    "take": "took taken",
    "put": "put",
    "set": "set",
    "reset": "reset",
}


def _past_forms(verb: str) -> list[str]:
    if verb in _IRREGULAR:
        return _IRREGULAR[verb].split()
    if verb.endswith("e"):
        return [verb + "d", verb.replace("ize", "ise") + "d"]
    if verb.endswith("y") and verb[-2] not in "aeiou":
        return [verb[:-1] + "ied"]
    # A doubling that English does not have is harmless: nobody writes it.
    return [verb + "ed", verb + verb[-1] + "ed"]


#: From "sent" to "send".
PAST = {form: verb for verb in (*VERBS, *LIGHT_VERBS) for form in _past_forms(verb)}


def singular(word: str) -> str:
    if word.endswith("ies") and len(word) > 4:
        return word[:-3] + "y"
    return word[:-1] if word.endswith("s") and len(word) > 3 and not word.endswith(("ss", "his")) else word


def kind_of_nouns(nouns: frozenset[str]) -> Kind:
    kind = Kind.NONE
    for noun in nouns & _ACTION_NOUNS.keys():
        kind |= _ACTION_NOUNS[noun]
    return kind
