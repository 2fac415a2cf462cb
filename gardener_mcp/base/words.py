"""What search and the hints know about words, most of them English and German."""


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

_GERMAN_FILLERS = _set(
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

FILLERS = {
    "english": ENGLISH_FILLERS,
    "german": _GERMAN_FILLERS,
    "french": _set(
        """à au aux avec avons ce ces cette combien comment dans de des du elle en est est-ce et il
        je la le les ne nos notre nous on ont ou où par pas pour pourquoi quand que quel quelle
        quelles quels qui quoi se sont sur un une"""
    ),
    "spanish": _set(
        """a al como cómo con cuál cuáles cuándo cuántas cuánto cuántos de del dónde el en es está
        están hay hemos la las lo los no nuestro para por que qué quién se sobre son un una y"""
    ),
    "italian": _set(
        """a abbiamo al che chi come con cosa da dei del della delle di dove e è gli ha i il in la
        le lo nel nella non per perché quale quali quando quanti quanto si sono sul un una"""
    ),
    "portuguese": _set(
        """a ao as com como da das de do dos e é em está estão foi na não no o onde os para por qual
        quando quanto quantos que quem são se sobre um uma"""
    ),
    "dutch": _set(
        """aan bij dat de die dit een en hebben heeft het hoe hoeveel ik in is met naar niet onze op
        over te van voor waar waarom wanneer wat we welke wie wij zijn"""
    ),
    "swedish": _set(
        "att av de den det en ett för har hur i inte jag med när och om på som till vad var varför"
        " vem vi vilken är"
    ),
    "danish": _set(
        "af at de den det en er et for har hvad hvem hvilken hvor hvordan hvorfor hvornår i ikke"
        " jeg med og om på som til vi"
    ),
    "norwegian": _set(
        "av de den det en er et for har hva hvem hvilken hvor hvordan hvorfor i ikke jeg med når og"
        " om på som til vi å"
    ),
    "finnish": _set(
        "ei että ja jos kanssa kuinka kuka kun me miksi mikä milloin missä miten mitä oli on ovat"
        " se tai tämä"
    ),
    "polish": _set(
        "co czy dla dlaczego do gdzie i jak jest kiedy kto na nie o od się są to w z że"
    ),
    "turkish": _set(
        "bir biz bu da de hangi için ile kim mi mı mu nasıl ne neden nedir nerede ve veya şu"
    ),
}
"""The small words of each language in Latin letters whose forms search knows."""

FILLERS_IN_OTHER_SCRIPTS = _set(
    """был была были было в во где для до за зачем и из или к как какая какие какой когда кто куда
    ли мы на нас наш наша наши не о об от по почему при про с сколько у что это я
    أو أين إلى التي الذي على عن في كان كم كيف لماذا ما ماذا متى مع من نحن هذا هذه هل هو هي
    אנחנו איזה איך איפה את האם הוא היא זה כמה למה מה מי מתי על עם של
    और कब कहाँ कहां का कितना कितने किस की के कैसे को कौन क्या क्यों था थी थे ने पर में यह से हम हमने है हैं
    από για γιατί είναι η και με να ο οι ποια ποιο ποιος πού πόσο πότε πώς σε στη στην στο τα την
    της τι το τον του"""
)
"""Small words that their script alone tells from those of any other language."""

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

CONVERSATIONS = _set("activity chat chats conversation conversations session sessions")
"""Of those, the ones that may as well be a topic, as login sessions are."""

WHAT_OR_WHERE = _set("what where who wo woran")
PAST = _set("did happened has have was were waren haben hat")
"""With one of each, a question asks about the past: "what did", "where were"."""

PROGRAMS = _set(
    """cat chmod chown clang cmake codesign cp curl df du ffmpeg ffprobe find g++ gcc go gradle grep
    gzip java javac keytool ln ls lsof magick mkdir mv mvn netstat openssl powershell ps pwsh rm
    rsync scp sed sort ss ssh sudo tar terraform unzip wget xargs xcodebuild zip"""
)
"""Programs whose options often look like words. Those that write `--long`, such as git and docker,
are left out: as a query's first word they are more often its topic."""

TOOLS = _set(
    """apt aws brew bun bundle cargo docker dotnet gcloud gh git go gradle helm kubectl make mvn
    node npm npx pip pnpm poetry pytest python python3 systemctl terraform uv yarn"""
)
"""Programs that are often run without any option, as in `git checkout fix/login`."""

REPLIES = _set(
    """actually ah alright anyway awesome cool correct exactly fine great hello hey hi hm hmm idea
    instead lets maybe nah nice nope oh ok okay perfect pls probably sorry sounds sure thank thanks
    wait wrong yeah yep yes yup i'd i'll i'm i've it's that's there's we'd we'll we're we've what's
    you're above anyone below even everyone everything following nothing someone stuff
    alles danke genau gut hallo ja jetzt klar mal nein nichts nochmal passt prima super"""
)
"""What people say in reply to anything, and the words with which they point at it."""

ROUTINE = _set(
    """add analyse analyze apply branch bug build changelog check ci clean code comment commit
    conflict continue create debug delete diff doc documentation draft edit error explain fail
    failure feature file finish folder function help implement implementation issue line lint linter
    main master merge message modify move open output pass plan pr problem proceed project pull push
    read readme rebase refactor remove rename repo repository request resolve retry revert review
    start step stop summary task test touch undo update variable verify write
    ändere änderungen aktualisiere behebe datei erkläre fehler mach mache prüfe schreib schreibe
    teste weiter"""
)
"""The words of any day's work on any project. A prompt needs others to name a topic."""
