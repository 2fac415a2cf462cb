import pytest


@pytest.mark.slow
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


def test_an_absent_identifier_does_not_match_by_one_part(store):
    store.put(n1="ticket-1235 is for the user", n2="Version 3.14.1")
    for query in ("ticket-1234", "load_user_prefs", "3.14.2"):
        assert store.names(query) == []


@pytest.mark.parametrize(
    ("query", "tail"),
    [
        ("/Users/dev/work/shop-2/lib/db/pool.py", "lib/db/pool.py"),
        (r"C:\work\shop\lib\db\pool.py", "lib/db/pool.py"),
        ("~/shop/lib/db/pool.py:42:7", "lib/db/pool.py"),
        ("/srv/shop/lib/db/pool.py::test_leak", "lib/db/pool.py"),
        ("/srv/shop/lib/db/pool.py(42,7)", "lib/db/pool.py"),
        ("/srv/shop/api/Makefile", "api/Makefile"),
        ("/srv/shop/api/gradle.properties", "api/gradle.properties"),
        ("/srv/shop/src/billing/", "src/billing"),
    ],
)
def test_a_path_from_another_clone_finds_the_file_by_its_tail(store, query, tail):
    namesake = f"web/{tail.rpartition('/')[2]}"
    store.put(n1=f"We changed /home/ci/checkout/{tail} today", n2=f"See {namesake}")
    hits = store.find(query)
    assert hits[0].name == "n1"
    assert not hits.is_absent
