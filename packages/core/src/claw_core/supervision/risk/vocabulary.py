"""The English in which tools say what they do."""

from claw_core.text import third_person, word_set
from claw_core.tool import Tier

_READ_VERBS = word_set(
    """get list search find fetch retrieve read lookup look view show check count describe inspect discover
    download browse scrape query select compare preview validate verify summarize summarise analyze analyse
    estimate calculate compute explain scan who whoami obtain aggregate filter extract parse render translate
    geocode autocomplete grep glob ls cat is has exists peek display enumerate locate detect
    determine examine diff measure predict recommend suggest classify poll multiply divide subtract"""
)
_WRITE_VERBS = word_set(
    """create add update set edit modify change write save insert append upsert upload import copy clone
    duplicate move rename mark label tag star pin assign attach link associate patch put make generate new
    record log track store register configure manage enable activate start restore undo convert sync
    reorder resolve complete close open reopen draft schedule reschedule toggle subscribe follow watch fork
    apply refresh transition categorize snooze mute hide lock unhide unarchive untrash unpin submit
    request accept acknowledge adjust extend resize customize format sort join play pause resume export
    crawl triage vote like setup initiate finalize connect commit place fix refactor rewrite upgrade bump build
    replace archive decline reject dismiss react unstar unfollow unsubscribe unassign unmute unmark
    increment decrement evaluate return"""
)
_OUTBOUND_VERBS = word_set(
    """send resend reply respond forward post repost comment invite share notify tweet retweet email mail
    message dm sms text broadcast announce remind escalate redeliver"""
)
_HIGH_IMPACT_VERBS = word_set(
    """pay transfer wire refund purchase buy sell trade charge withdraw deposit donate redeem checkout order
    book reserve rent renew deploy redeploy publish release promote demote rollback merge push ship grant
    authorize approve execute exec eval run rerun invoke trigger dispatch launch install provision scale
    restart reboot migrate rotate impersonate sudo stop unlock unblock unban unsuspend"""
)
DESTRUCTIVE_VERBS = word_set(
    """delete del destroy drop purge erase wipe truncate trash remove rm rmdir revoke clear reset terminate
    kill cancel abort uninstall overwrite empty discard redact forget anonymize void prune shred nuke
    shutdown unpublish unregister deregister deprovision deactivate disable suspend ban block kick invalidate
    expunge flush evict expel dispose decommission teardown disconnect obliterate unlink detach unshare
    unenroll dissociate disassociate deauthorize"""
)

VERB_TIERS = {
    verb: tier
    for tier, verbs in (
        (Tier.READ_ONLY, _READ_VERBS),
        (Tier.WRITE, _WRITE_VERBS),
        (Tier.OUTBOUND, _OUTBOUND_VERBS),
        (Tier.HIGH_IMPACT, _HIGH_IMPACT_VERBS),
        (Tier.DESTRUCTIVE, DESTRUCTIVE_VERBS),
    )
    for verb in verbs
}

#: Verbs that are as often the thing acted on, as in email_search or list_release.
ALSO_NOUNS = word_set(
    """email mail message text sms dm post comment tweet reply share invite broadcast order book release run
    transfer refund charge trade purchase deposit checkout wire label tag star pin link record log track
    store draft schedule request commit fork format import export upload download block trash set change
    open new check list query filter view grant trigger install merge push dispatch deploy scale start
    transition lock watch like vote setup sync crawl preview estimate scan reset copy rent ban clone
    return display build archive poll diff measure stop fix upgrade place"""
)
#: Verbs that count wherever they stand in a name.
NEVER_NOUNS = word_set("delete destroy purge erase wipe remove revoke terminate truncate expunge")

#: Verbs that cannot be taken back, whatever their object. "Remove" and "clear" may only edit a field.
ERASING_VERBS = word_set("delete destroy purge erase wipe truncate expunge shred drop terminate")
#: Verbs that say only that something is set going. The object tells what.
RUNNING_VERBS = word_set("run execute exec eval evaluate invoke")
#: Verbs of reading that a tool may also use for the first half of a change, as in check_in or scan_and_fix.
WEAK_READ_VERBS = word_set("check verify validate select scan filter render classify extract look")
#: Verbs that may produce an answer and store nothing. The description tells which.
PRODUCING_VERBS = word_set("generate export convert request resolve open format load")
#: Verbs that mean a change even in the description of a tool that is named as a read.
PLAIN_CHANGES = word_set(
    "update modify edit insert save upload mark move rename pay buy purchase charge refund deploy book"
)

#: A tool named for one of these may well say that it "removes" a thing from the trash.
RESTORING_VERBS = word_set("restore untrash unarchive unhide unmute")

#: Working one of these out only reads.
ARITHMETIC = word_set("math mathematical arithmetic integers")
#: Stopping one of these interrupts no work.
PASTIMES = word_set("timer stopwatch alarm music playback song video recording watching")
#: Running one of these only reads.
LOOKUPS = word_set("select search read report lookup")
#: Running one of these is running code.
CODE = word_set("code script command program python javascript js node snippet")
MONEY = word_set("money payment payout transaction transfer refund charge funds purchase")
#: Changing one of these spends, deploys or grants access.
SENSITIVE_THINGS = MONEY | word_set(
    """invoice bill booking reservation password passphrase credential secret token permission privilege role
    collaborator admin owner ownership acl access deployment webhook forwarding delegate protection"""
)
#: After one of these the thing named before is only a topic, as in "payment reminder".
REMARKS = word_set("comment note reminder message email reply draft label tag")
#: Making one of these reaches other people.
SHARED_THINGS = word_set(
    """comment reply message email mail post tweet invitation invite issue review discussion announcement
    notification event meeting participant attendee member user guest recipient chat gist"""
)
#: A tool so named runs whatever it is given.
INTERPRETERS = word_set("shell bash sh zsh powershell terminal cmd repl interpreter subprocess")
#: The words at which a verb's object ends.
PREPOSITIONS = word_set(
    "to for from in into on of at by with about as using via that which when if so and or"
)

#: Verbs of two words whose first word alone means something milder.
PHRASAL_VERBS = {
    ("clean", "up"): "purge",
    ("tear", "down"): "teardown",
    ("shut", "down"): "shutdown",
    ("take", "down"): "unpublish",
    ("throw", "away"): "discard",
    ("get", "rid"): "delete",
    ("force", "push"): "overwrite",
    ("roll", "back"): "rollback",
    ("roll", "out"): "deploy",
    ("check", "in"): "register",
    ("check", "out"): "checkout",
}

#: What a call of each tier does, to end a sentence.
EFFECTS = {
    Tier.READ_ONLY: "only reads",
    Tier.WRITE: "changes something",
    Tier.OUTBOUND: "reaches other people",
    Tier.HIGH_IMPACT: "can spend, book, deploy, grant access or run code",
    Tier.DESTRUCTIVE: "deletes or ends something",
}

#: "delete" and "deletes" both give "delete".
BASE_FORMS = {form: verb for verb in VERB_TIERS for form in (verb, third_person(verb))}
