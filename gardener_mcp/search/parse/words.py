"""What search knows about English and German words."""


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


def _groups(text: str) -> dict[str, tuple[str, ...]]:
    """For each word of these comma-separated groups, the others of its group."""
    groups = [group.split() for group in text.split(",")]
    return {
        word: tuple(other for other in group if other != word) for group in groups for word in group
    }


QUESTION_WORDS = _set(
    """how what when where which who whom whose why wann warum welche welchem welchen welcher
    welches wem wen wer weshalb wessen wie wieso wo woher wohin womit worauf woran wofür wodurch"""
)

ENGLISH_FILLERS = _set(
    """a about after again against all also am an and any anything are as at be because been before
    being besides between both but by can cannot could did do does doing during each for from had
    has have having he her here hers herself him himself his how i if in into is it its itself just
    me might more most must my myself no nor not of on once only or other our ours ourselves over
    own please shall she should since so some something such than that the their theirs them
    themselves then there these they this those through to too until us very was we were what when
    where whether which while who whom whose why will with would you your yours yourself aren't
    can't couldn't didn't doesn't don't hadn't hasn't haven't isn't shouldn't wasn't weren't won't
    wouldn't let's"""
)
"""Small words, which a search ignores if the query has others."""

GERMAN_FILLERS = _set(
    """aber alle als also am an auch auf aus bei beim bin bis bitte da damit dann das dass dem den
    denen denn der deren des dessen die dies diese diesem diesen dieser dieses doch du durch ein
    eine einem einen einer eines er es etwas für gab gibt habe haben hat hatte hatten ich ihm ihn
    ihr ihre ihrem ihren ihrer im in ins ist kann können konnte man mein meine meinem meinen meiner
    mich mir mit muss müssen nach nicht noch nur ob oder schon sein seine seinem seinen seiner sich
    sie sind so soll sollte um und uns unser unsere unserem unseren unserer unter über viel viele
    vom von vor wann war waren warum was welche welchem welchen welcher welches wem wen wenn wer
    werden weshalb wessen wie wieso wir wird wo wodurch wofür woher wohin womit woran worauf worden
    wurde wurden während zu zum zur zwischen"""
)

VAGUE = _set(
    """ago already always another around ask asked back best better change changed come configure
    configured current currently day days decide decided discuss discussed done down else ever find
    first fix fixed get gets getting give go goes going good got handle handled happen happened
    happens keep kind kinds know last like likely long look made make makes making many may mean
    mention mentioned much need needed needs new next now off often old one ones out put really
    recent recently remember remind right run running runs said say see set show sort still take
    talk talked tell thing things think time times told try type types up use used user users uses
    using usually want way ways well work worked working works yet gemacht gesagt lange machen
    oft"""
)
"""They add to a score, but a hit needs a more telling word of the query, if it has one."""

RELATED = _groups(
    """begin began begun, break broke broken, bring brought, build built, buy bought, catch caught,
    child children kid, choose chose chosen, come came, draw drew drawn, drive drove driven, eat ate
    eaten, fall fell fallen, feel felt, fight fought, find found, fly flew flown, forget forgot
    forgotten, freeze froze frozen, get got gotten, give gave given, go went gone, grow grew grown,
    hang hung, hear heard, hide hid hidden, hold held, keep kept, know knew known, lead led, leave
    left, lose lost, make made, mean meant, meet met, pay paid, ride rode ridden, run ran, say said,
    see saw seen, sell sold, send sent, shoot shot, sing sang sung, sleep slept, speak spoke spoken,
    spend spent, stand stood, steal stole stolen, swim swam, take took taken, teach taught, tell
    told, think thought, throw threw thrown, understand understood, wear wore worn, win won, write
    wrote written, rewrite rewrote rewritten, rebuild rebuilt, person people, woman women,
    index indices, analysis analyses, bus buses,
    die died death, decide decision, color colour, favorite favourite, behavior
    behaviour, license licence, center centre, gray grey, mom mum mother, dad father, movie film,
    photo picture pic,
    app application, auth authentication, cert certificate, config configuration, db database,
    deploy deployment, deps dependencies, dir directory, docs documentation, env environment,
    js javascript, k8s kubernetes, postgres postgresql, prefs preferences, prod production,
    repo repository, spec specification, ts typescript"""
)
"""Forms and abbreviations that the stemmer does not connect."""

PARTICLES = _set("back down in off on out over through up")
"""They join a verb into one word: roll back, rollback."""

ACTIVITY = _set(
    """accomplish accomplished achieve achieved activity chat chats conversation conversations
    discuss discussed do doing done happen happened last lately leave left off overview progress
    recap recently said say session sessions stop stopped summarise summarize summary talk talked
    work worked working gearbeitet gemacht passiert zuletzt zusammenfassung"""
)
"""A query of only these asks what went on, not for a topic."""

WHAT_OR_WHERE = _set("what where who wo woran")
PAST = _set("did has have was were waren haben hat")
"""With one of each, a question asks about the past: "what did", "where were"."""

PROGRAMS = _set(
    """cat chmod chown clang cmake codesign cp curl df du ffmpeg ffprobe find g++ gcc go gradle grep
    gzip java javac keytool ln ls lsof magick mkdir mv mvn netstat openssl powershell ps pwsh rm
    rsync scp sed sort ss ssh sudo tar terraform unzip wget xargs xcodebuild zip"""
)
"""Programs whose options often look like words. Those that write `--long`, such as git and docker,
are left out: as a query's first word they are more often its topic."""
