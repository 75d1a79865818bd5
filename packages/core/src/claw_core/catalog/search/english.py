"""The English that search knows: words to skip, verbs by what they do, and everyday synonyms."""

from claw_core.text import word_set

STOP_WORDS = word_set("""
    a about above actually after again also am an and any anything are as at be because been before being
    below both but by can cannot could d did didn do does doesn doing don down during each either else even
    ever for from further going had has have having he hello help her here hers hey hi him his how however
    i if im in into is isn it its itself just kindly let like ll m may maybe me might mine more most much
    must myself need no nor not now of off oh ok okay on once only onto or other our ours out over own per
    please re really s same shall she should since so some something such sure t than thank thanks that
    the their them then there these they thing things this those though through to too try trying under
    until up upon us ve very via want wanted was we were what when where whether which while whom whose
    why will with within without won would yes yet you your yours
""")

#: These mostly give an argument's value, and say little of which tool is meant.
WEAK_WORDS = word_set("""
    all my who new one two three four five six seven eight nine ten twenty hundred first second third last
    next previous ago today tomorrow yesterday tonight morning afternoon evening minute hour day week month
    quarter year monday tuesday wednesday thursday friday saturday sunday january february march april june
    july august september october november december called named titled say following include use
""")

QUESTION_WORDS = word_set(
    "what which who whose when where why how is are was were am do does did has have any"
)

#: The verbs of each action. A request's verb also stands for the first three of its row.
ACTIONS = {
    "read": "get list search retrieve fetch find show read view display see look lookup check tell give "
    "browse query count describe inspect locate summarize compare download",
    "create": "create add insert make write compose draft generate schedule book append upload register",
    "send": "send post reply publish share forward respond answer notify",
    "change": "update edit set change modify rename move reschedule mark replace patch adjust assign fix",
    "delete": "delete remove trash erase discard cancel clear drop purge destroy archive",
}

#: Each row holds words that people use for one thing. A hyphen joins the words of a phrase.
SYNONYMS = """
    email mail inbox
    message chat dm
    conversation thread chat channel
    reply respond response answer
    comment reply remark
    event meeting appointment
    calendar agenda schedule
    free available availability
    document doc
    page note article
    spreadsheet sheet workbook worksheet
    presentation slide deck
    folder directory
    image picture photo
    video clip movie
    song track music
    issue ticket bug
    task todo
    repository repo
    pr pull-request
    database db
    user person people member
    customer client
    company organization org business
    invoice bill
    payment charge
    product item
    price cost
    url link
    website site webpage web internet
    direction route
    location place address
    job vacancy
    hotel accommodation
    news headline
    information info detail metadata
    content text body
    title name
    label tag
    status state
    rule policy guideline
    setting configuration config preference
    count number many
    recent latest newest
    search find lookup
    run execute
    start begin launch
    stop pause halt
    copy duplicate clone
    buy purchase order
"""
