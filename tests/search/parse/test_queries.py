import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from gardener_mcp.search.snippets import highlight_spans


@pytest.mark.parametrize(
    ("query", "wanted", "rival"),
    [
        ("lib/db/pool.py", "The leak is in lib/db/pool.py near the top", "pool db lib py pool"),
        ("src/lib/db/pool.py", "The leak is in pool.py", "The db pool"),
        ("@shop/ui-kit", "We publish @shop/ui-kit from the monorepo", "shop ui kit"),
        ("3.14.2", "Pinned to 3.14.2 until the fix lands", "3 14 2"),
        ("3.14.2", "Pinned to v3.14.2", "Pinned to 3.14.1 and 2"),
        ("load_user_prefs", "Call load_user_prefs first of all things", "load user prefs"),
        ("load_user_prefs", "Call loadUserPrefs first", "The user can load a file"),
        ("user prefs", "Call loadUserPrefs first", "The user left"),
        ("loadUserPrefs", "Call load_user_prefs first", "The user can load a file"),
        ("http server", "class HTTPServer", "a server"),
        ("github", "It is on GitHub", "git hub"),
        ("C++", "The engine is written in C++ for speed", "C is a language, and C is old"),
        ("C", "C is a language", "C++ and C# and C++"),
        ("c#", "The client is in C#.", "C is a language"),
        ("--force", "Never push with --force to the main branch", "force force"),
        ("rm -rf", "Never run rm -rf on the share", "rm deletes"),
        ('find "-name"', "Use find -name to look", "find it"),
        ("can't rebase", "You can't rebase a shared branch", "You can merge"),
        ("pre-commit", "The pre-commit hook runs ruff", "commit often, pre lunch"),
        ("pre-commit", "The precommit hook runs ruff", "commit often"),
        ("precommit", "The pre-commit hook runs ruff", "commit often"),
        ("email", "We send e-mail", "We send mail"),
        ("rollback", "How to roll back a release", "Roll the dice and come back"),
        ("rolled back", "The rollback took an hour", "The ball rolled"),
        ("why can't users log in?", "Login needs a cookie", "The users table"),
        ("time zone", "Set the timezone", "The DNS zone"),
        ("python3.12", "Python 3.12 is required", "Python 3.11"),
        ("oauth expiry", "OAuth2 tokens have an expiry", "The expiry"),
        ("allergies", "She is allergic", "She is alert"),
        ("pool.py:42", "The leak is in lib/db/pool.py", "The pool has 42 seats"),
        ("db/pool.py#L42", "The leak is in lib/db/pool.py", "The pool has 42 seats"),
        ("Sicherung Uhrzeit", "Die Datenbanksicherung läuft nachts", "Die Datenbank"),
        ('"Schlüssel"', "Der Schluessel liegt im Tresor", "Der Tresor"),
        ("webhok", "Webhooks are signed", "The web"),
        ("a:b", "The ratio a:b is fixed", "b then a"),
        ("NEAR", "The NEAR operator", "far away"),
        ("x AND", "x AND y", "this and that"),
        ('"open', "The door is open", "The door is shut"),
        (".env", "Keys go in .env here", "env env"),
        ("to be or not to be", "To be or not to be, that is it", "not to or be be to, be not"),
        ("IT budget", "The IT budget for this year", "The budget"),
        ("Priya's leave", "Priya is on leave", "leave it"),
        ("deploying", "We deployed twice", "We rested"),
        ("statuses", "The status is green", "The state"),
        ("walrus", "Two walruses", "A wall"),
        ("what did we buy", "We bought a rack", "We sold a rack"),
        ("k8s", "It runs on Kubernetes", "It runs on metal"),
        ("cafe", "Meet at the Café", "Meet at the bar"),
        ("café", "Meet at the Cafe\u0301", "Meet at the bar"),
        ("finance", "The ﬁnance team", "The team"),
        ("shipped", "shipped🥳", "ready"),
        ("groesse", "Die Größe der Datei", "Das große Haus"),
        ("grösse", "Die Größe der Datei", "Das große Haus"),
        ("Größe", "Die Groesse der Datei", "Das Haus"),
        ("strasse", "Die Straße", "Der Weg"),
        ("erklärung", "Die Steuererklärung ist fällig", "Die Steuer"),
        ("Wo sind die Rechnungen?", "Die Rechnung liegt im Ordner", "Der Ordner"),
        ("过期", "缓存过期后重启nginx服务", "期间过去"),
        ("重启", "缓存过期后重启nginx服务", "启动重要"),
        ("nginx", "缓存过期后重启nginx服务", "服务"),
        ("缓存过期了怎么办", "缓存过期后重启nginx服务", "怎么办"),
        ("サーバーの設定を変更", "設定はサーバーにあります", "今日は雨です"),
        ("서버를", "서버 재시작", "데이터베이스"),
        ("서버", "서버를 재시작했다", "버스 서다"),
        ("हिन्दी", "यह हिन्दी है", "यह है"),
        ("ПРИВЕТ", "привет мир", "мир"),
    ],
)
def test_the_right_note_comes_first(store, query, wanted, rival):
    store.put(n1=wanted, n2=rival)
    assert store.find(query)[0].content == wanted


@pytest.mark.parametrize("query", ["(", "*", "%", '"', '""', "-", "--", "?!", "\0", "\ud800"])
def test_punctuation_alone_matches_nothing(store, query):
    store.put(note='( * % " - -- ?! text')
    assert store.find(query) == []
    assert "no word" in store.notices(query)


def test_a_question_finds_its_answer_and_an_unknown_topic_nothing(store):
    store.put(n1="Backups are kept for 35 days", n2="The build takes long", n3="We do reviews")
    assert [hit.name for hit in store.find("how long do we retain a backup?")] == ["n1"]
    assert store.find("kafka lag") == []
    assert store.find("how long does kafka take?") == []


def test_one_shared_word_of_a_mostly_unknown_query_is_no_hit(store):
    store.put(**{f"n{n}": f"The production host {n}" for n in range(12)})
    assert store.find("kafka consumer lag in production") == []


def test_one_distinctive_word_among_unknown_keywords_gives_a_few_hits(store):
    store.put(**{f"n{n}": f"Backup {n}" for n in range(5)})
    store.chat(*(f"Turn {n}" for n in range(200)))
    assert len(store.names("backup retention duration horizon")) == 3
    assert store.names("android photo backup app") == []
    assert len(store.names("backup OR snapshot OR tarball")) == 5


def test_colours_and_soft_hyphens_hide_no_word(store):
    store.chat("\x1b[31mFAILED\x1b[0m: mi\xadgration")
    for query in ("failed", "migration"):
        assert [hit.snippet for hit in store.own(query)] == ["FAILED: migration"]
        assert store.notices(query) == ""


def test_ignored_words_are_named(store):
    store.put(note="Backups are kept for 35 days")
    assert store.notices("the backup") == "Ignored common words: the."
    assert store.notices("retain backup") == 'No match for "retain".'
    assert store.notices("backup") == ""


def test_a_long_query_is_cut_to_its_rarest_words(store):
    store.put(note="zebra")
    query = " ".join(f"word{n}x" for n in range(100))
    store.put(many=query)
    assert store.names(query) == ["many"]
    assert "rarest words" in store.notices(query)


def test_a_phrase_must_match_as_a_phrase(store):
    store.put(n1="The connection pool is full", n2="A pool for each connection", n3="It is full")
    assert store.names('"connection pool"') == ["n1"]
    assert store.names("“connection pool” full") == ["n1"]
    assert store.names('"pool connection" full') == []


def test_phrases_joined_by_or_are_choices(store):
    store.put(n1="The connection pool", n2="The eviction policy", n3="A pool policy")
    assert set(store.names('"connection pool" OR "eviction policy"')) == {"n1", "n2"}


def test_the_word_user_alone_makes_no_hit(store):
    store.put(note="The user prefers short answers")
    assert store.names("what is the user's favourite colour?") == []
    assert store.names("user") == store.names("what does the user prefer?") == ["note"]


@pytest.mark.parametrize("query", ["auth*", "authenticat*", "runn*", '"is runn"*'])
def test_a_prefix_finds_words_whatever_their_stem(store, query):
    store.put(n1="Authentication is running", n2="An aunt went on a rum tour")
    assert store.names(query) == ["n1"]


def test_an_absent_identifier_does_not_match_by_one_part(store):
    store.put(n1="ticket-1235 is for the user", n2="Version 3.14.1")
    for query in ("ticket-1234", "load_user_prefs", "3.14.2"):
        assert store.names(query) == []


@pytest.mark.parametrize(
    "query", ["ubernet", "kuberentes", "kubrnetes", "cubernetes", "kuberentis", "3fa9c", "clsuter"]
)
def test_substrings_and_misspellings_are_a_fallback_that_says_so(store, query):
    store.put(note="The Kubernetes cluster runs 3fa9c1d07e")
    hits = store.find(query)
    assert [hit.name for hit in hits] == ["note"]
    assert f'No exact match for "{query}"' in hits.notices[0]


def test_fallbacks_reach_turns(store):
    store.chat("The Kubernetes cluster is down")
    assert store.texts("kuberentes clustr") == ["The Kubernetes cluster is down"]


def test_a_fallback_needs_every_word(store):
    store.put(n1="The Kubernetes cluster", n2="Kubernetes alone", n3="A postgres replica")
    assert store.names("kuberentes clsuter") == ["n1"]
    assert store.names("kuberentes replcia") == []
    assert store.names("kuberentes zeppelin") == []


def test_no_fallback_while_the_word_itself_is_stored(store):
    store.put(n1="A stable release", n2="A staple gun")
    assert store.names("stable") == ["n1"]


def test_no_substrings_while_other_words_match(store):
    store.put(n1="The shell reads transcripts", n2="A shell")
    assert store.notices("shell script") == 'No match for "script".'


def test_short_words_are_not_bent_into_others(store):
    store.put(note="Take a break and read the log")
    assert store.names("bread") == store.names("lag") == []


def test_a_compound_is_found_beside_its_part(store):
    store.put(n1="Die Erklärung fehlt", n2="Die Steuererklärung fehlt")
    assert store.names("erklärung") == ["n1", "n2"]


_SYNTAX = st.sampled_from(
    [
        *"\"'-*()^:+{}\\/ ,.\0\ud800ßİıſ过サ서ำ🥳",
        *("AND", "OR", "NOT", "NEAR(", " -", "--", "title:", "C++", "deploy", "the", "größe"),
        *("in May", "31 February", "2026-13-45", "last week", "999 years ago", "deploi"),
    ]
)


def test_no_query_text_raises(store):
    text = "deploy the Größe of C++ --force 过期 in May " * 9
    store.put(note=text)
    store.chat(text, "Did it?", "Yes")

    @settings(
        max_examples=400, deadline=None, suppress_health_check=list(HealthCheck), database=None
    )
    @given(st.lists(_SYNTAX | st.text(max_size=6), max_size=12).map("".join))
    def check(query):
        assert all("\n" not in hit.snippet for hit in store.find(query))
        assert all(0 <= start < end <= len(text) for start, end in highlight_spans(text, query))

    check()


@pytest.mark.parametrize("unit", ['"a b" ', "-x1y ", "a-", "ab* ", "过期", "a", "aB", "a/b.py "])
def test_the_longest_query_is_answered(store, unit):
    store.put(note=unit * 3)
    varied = "".join(unit.replace("b", f"b{n}") for n in range(2_000))[:2_000]
    assert store.find(varied).more is False
