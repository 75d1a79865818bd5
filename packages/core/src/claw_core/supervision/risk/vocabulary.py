"""The English in which tools say what they do."""

from claw_core.tool import Tier


def _set(text: str) -> frozenset[str]:
    return frozenset(text.split())


READ_VERBS = _set(
    """get list search find fetch retrieve read lookup look view show check count describe inspect discover
    download browse scrape query select compare preview validate verify summarize summarise analyze analyse
    estimate calculate compute explain scan who whoami obtain aggregate filter extract parse render translate
    geocode autocomplete grep glob ls cat is has exists peek"""
)
WRITE_VERBS = _set(
    """create add update set edit modify change write save insert append upsert upload import copy clone
    duplicate move rename mark label tag star pin assign attach link associate patch put make generate new
    record log track store register configure manage enable activate start restore undo convert sync
    reorder resolve complete close open reopen draft schedule reschedule toggle subscribe follow watch fork
    apply refresh transition categorize snooze mute hide lock unlock unhide unarchive untrash unpin submit
    request accept acknowledge adjust extend resize customize format sort join play pause resume export
    crawl triage vote like setup initiate finalize connect commit"""
)
OUTBOUND_VERBS = _set(
    """send resend reply respond forward post repost comment invite share notify tweet retweet email mail
    message dm sms text broadcast announce remind escalate redeliver"""
)
HIGH_IMPACT_VERBS = _set(
    """pay transfer wire refund purchase buy sell trade charge withdraw deposit donate redeem checkout order
    book reserve rent renew deploy redeploy publish release promote demote rollback merge push ship grant
    authorize approve execute exec eval run rerun invoke trigger dispatch launch install provision scale
    restart reboot migrate rotate impersonate sudo"""
)
DESTRUCTIVE_VERBS = _set(
    """delete del destroy drop purge erase wipe truncate trash remove rm rmdir revoke clear reset terminate
    kill cancel abort uninstall overwrite empty discard redact forget anonymize void prune shred nuke
    shutdown unpublish unregister deregister deprovision deactivate disable suspend ban block kick invalidate"""
)

VERB_TIERS = {
    verb: tier
    for tier, verbs in (
        (Tier.READ_ONLY, READ_VERBS),
        (Tier.WRITE, WRITE_VERBS),
        (Tier.OUTBOUND, OUTBOUND_VERBS),
        (Tier.HIGH_IMPACT, HIGH_IMPACT_VERBS),
        (Tier.DESTRUCTIVE, DESTRUCTIVE_VERBS),
    )
    for verb in verbs
}

#: Verbs that are as often the thing acted on, as in email_search or list_release.
ALSO_NOUNS = _set(
    """email mail message text sms dm post comment tweet reply share invite broadcast order book release run
    transfer refund charge trade purchase deposit checkout wire label tag star pin link record log track
    store draft schedule request commit fork format import export upload download block trash set change
    open new check list query filter view grant trigger install merge push dispatch deploy scale start
    transition lock watch like vote setup sync crawl preview estimate scan reset copy rent ban clone"""
)
#: Verbs that count wherever they stand in a name.
NEVER_NOUNS = _set("delete destroy purge erase wipe remove revoke terminate")

#: Changing one of these spends, deploys or grants access.
SENSITIVE_THINGS = _set(
    """money payment payout transaction transfer refund charge invoice funds bill purchase booking reservation
    password passphrase credential secret token permission role collaborator admin owner ownership acl access
    deployment webhook forwarding delegate protection"""
)
#: Making one of these reaches other people.
SHARED_THINGS = _set(
    """comment reply message email mail post tweet invitation invite issue review discussion announcement
    notification event meeting participant attendee member user guest recipient chat gist"""
)
#: A tool so named runs whatever it is given.
INTERPRETERS = _set("shell bash sh zsh powershell terminal cmd repl interpreter subprocess")
