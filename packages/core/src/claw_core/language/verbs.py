"""The table of verbs. To teach claw a verb, put it in the row that describes it, or add a row.

Each verb stands once. Its row says what each reader needs to know of it, with a dash for nothing:

- **tier**, for risk: how much harm a tool so named can do.
- **kind**, for the audit: what a call must have done for "I sent it" to be true.
- **request**, for provenance: the sort of tool that a user asks for with this command. "make" asks for a new thing
  and "add" for more in an old one. "code" and "rsvp" ask for one sort of tool only.
- **search**: the sort of tool to rank first.

The columns differ where a verb has several senses: a tool may block a user, while a user blocks an hour.
"""

from dataclasses import dataclass
from enum import Flag, auto

from claw_core.language.morphology import s_form
from claw_core.text import word_set
from claw_core.tool import Tier

_TABLE = """
tier        kind          request search verbs
read-only   read          -       read   check download fetch query retrieve search
read-only   -             code    -      translate
read-only   -             -       read   browse compare count describe display find get inspect list locate
read-only   -             -       read   look lookup read show summarize view
read-only   -             -       -      aggregate analyse analyze autocomplete calculate cat classify
read-only   -             -       -      compute detect determine diff discover divide enumerate estimate
read-only   -             -       -      examine exists explain extract filter geocode glob grep has is ls
read-only   -             -       -      measure multiply obtain parse peek poll predict preview recommend
read-only   -             -       -      render scan scrape select subtract suggest summarise validate verify
read-only   -             -       -      who whoami
write       change        change  change adjust archive assign change edit fix mark modify move rename
write       change        change  change replace reschedule update
write       change        change  -      amend close extend label postpone reassign reopen resolve revise
write       change        change  -      shorten tag
write       change        rsvp    -      accept decline
write       change        -       -      activate configure decrease downgrade enable increase lock mute
write       change        -       -      pause pin reject restore resume return star upgrade
write       create        add     create add insert
write       create        add     -      attach log put record save store
write       create        make    create create draft generate schedule upload
write       create        make    -      copy duplicate
write       create        -       create register
write       create        -       -      commit enroll import subscribe
write       create+change add     change set
write       create+change add     create append write
write       delete        -       -      unsubscribe
write       -             change  change patch
write       -             change  -      complete refactor rewrite sort triage
write       -             code    -      bump convert format
write       -             make    create make
write       -             reply   -      acknowledge
write       -             make    -      new open
write       -             -       -      apply associate build categorize clone connect crawl
write       -             -       -      customize decrement dismiss evaluate export finalize follow fork
write       -             -       -      hide increment initiate join like link manage place play react
write       -             -       -      refresh reorder request resize setup snooze start submit sync toggle
write       -             -       -      track transition unarchive unassign undo unfollow unhide unmark
write       -             -       -      unmute unpin unstar untrash upsert vote watch
outbound    send          reply   send   reply respond
outbound    send          send    send   forward notify post send
outbound    send          send    -      announce broadcast comment dm email escalate inform mail message
outbound    send          send    -      remind repost resend text tweet
outbound    send+grant    share   send   share
outbound    send+grant    share   -      invite
outbound    -             -       -      redeliver retweet sms
high-impact book          make    create book
high-impact book          -       -      order renew rent reserve
high-impact change        -       -      unlock
high-impact change+book   -       -      rebook
high-impact change+run    -       -      merge
high-impact grant         -       -      approve authorize grant
high-impact pay           -       -      charge deposit donate pay refund reimburse sell transfer wire
high-impact pay           -       -      withdraw
high-impact pay+book      -       -      buy purchase
high-impact run           change  -      push
high-impact run           -       -      deploy install launch migrate reboot redeploy release restart run
high-impact run           -       -      trigger
high-impact send+run      send    send   publish
high-impact -             -       -      checkout demote dispatch eval exec execute impersonate invoke
high-impact -             -       -      promote provision redeem rerun rollback rotate scale ship stop sudo
high-impact -             -       -      trade unban unblock unsuspend
destructive change        -       -      deactivate disable reset
destructive delete        add     -      block
destructive delete        code    delete remove
destructive delete        -       delete cancel clear delete destroy discard drop erase purge trash
destructive delete        -       -      ban kill revoke terminate uninstall wipe
destructive -             -       -      abort anonymize deauthorize decommission del deprovision deregister
destructive -             -       -      detach disassociate disconnect dispose dissociate empty evict expel
destructive -             -       -      expunge flush forget invalidate kick nuke obliterate overwrite prune
destructive -             -       -      redact rm rmdir shred shutdown suspend teardown truncate unenroll
destructive -             -       -      unlink unpublish unregister unshare void
-           change        change  -      correct
-           change        -       -      exchange lower raise reduce swap switch
-           create        make    -      file
-           pay           -       -      credit
-           send          send    -      contact
-           send          -       -      deliver
-           -             add     -      enter fill include jot note
-           -             change  -      clean finish organise organize shift tidy
-           -             code    -      implement improve optimise optimize simplify
-           -             make    create compose
-           -             make    -      arrange plan prepare
-           -             reply   send   answer
-           -             rsvp    -      confirm rsvp
-           -             send    read   tell
-           -             send    -      ask cc ping thank
-           -             -       read   give see
"""


class ActionKind(Flag):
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


@dataclass(frozen=True, slots=True)
class Verb:
    """A verb with the columns of its row."""

    word: str
    tier: Tier | None
    kind: ActionKind
    request: str | None
    search: str | None


def _parse_row(row: str) -> list[Verb]:
    cells = row.split()
    tier, kinds, request, search = (None if cell == "-" else cell for cell in cells[:4])
    kind = ActionKind.NONE
    for name in (kinds or "none").split("+"):
        kind |= ActionKind[name.upper()]
    return [Verb(word, Tier(tier) if tier else None, kind, request, search) for word in cells[4:]]


VERBS = tuple(verb for row in _TABLE.strip().splitlines()[1:] for verb in _parse_row(row))
VERB_TIERS = {verb.word: verb.tier for verb in VERBS if verb.tier is not None}
VERB_KINDS = {verb.word: verb.kind for verb in VERBS if verb.kind}
SEARCH_ACTIONS = {verb.word: verb.search for verb in VERBS if verb.search}
#: "delete" and "deletes" both give "delete".
BASE_FORMS = {form: verb for verb in VERB_TIERS for form in (verb, s_form(verb))}


def verbs_requesting(*requests: str) -> frozenset[str]:
    """The verbs that have one of these in their "request" column."""
    return frozenset(verb.word for verb in VERBS if verb.request in requests)


#: Verbs that are as often the thing acted on, as in email_search or list_release.
ALSO_NOUNS = word_set(
    """email mail message text sms dm post comment tweet reply share invite broadcast order book release run
    transfer refund charge trade purchase deposit checkout wire label tag star pin link record log track
    store draft schedule request commit fork format import export upload download block trash set change
    open new check list query filter view grant trigger install merge push dispatch deploy scale start
    transition lock watch like vote setup sync crawl preview estimate scan reset copy rent ban clone
    return display build archive poll diff measure stop fix upgrade place"""
)
#: Verbs that cannot be taken back, whatever their object. "Remove" and "clear" may only edit a field.
ERASING_VERBS = word_set("delete destroy purge erase wipe truncate expunge shred drop terminate")
#: Verbs that say only that something is set going. The object tells what.
RUNNING_VERBS = word_set("run execute exec eval evaluate invoke")
