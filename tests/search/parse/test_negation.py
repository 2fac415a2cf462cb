import pytest

from gardener_mcp.search.parse.query import parse


@pytest.mark.parametrize(
    ("query", "kept"),
    [
        ("deploy -staging", "n2 n3"),
        ("-staging deploy", "n2 n3"),
        ("deploy -staging?", "n2 n3"),
        ("deploy -staging cluster", "n2 n3"),
        ("deploy -blue-cluster", "n1 n3"),
        ("deploy -staging -gcp blue", "n2"),
        ("deploy.sh deploy -staging", "n2 n3"),
        ("docker deploy -staging", "n2 n3"),
        ("Java deploy -staging", "n2 n3"),
        ("deploy -staging 3.14", "n2 n3"),
        ("deploy -stag*", "n2 n3"),
        ("deploy -staging -gcp", "n2"),
        ("deploy -staging this week", "n2 n3"),
        ('"deploy to" -staging', "n2"),
        ('deploy -"blue cluster"', "n1 n3"),
        ('deploy -"staging" blue', "n2 n3"),
        ('deploy --force -"staging"', "n2 n3"),
        ("deploy -gcp", "n1 n2"),
        ("find deploy notes -staging", "n2 n3"),
        ("deploy NOT staging", "n2 n3"),
        ("deploy NOT staging?", "n2 n3"),
        ("deploy NOT staging blue", "n2 n3"),
        ("deploy NOT GCP", "n1 n2"),
        ("deploy AND NOT staging", "n2 n3"),
        ('deploy NOT "blue cluster"', "n1 n3"),
        ("deploy NOT staging NOT GCP", "n2"),
        ("deploy -staging NOT GCP", "n2"),
        ("do NOT deploy", "n1 n2 n3"),
    ],
)
def test_a_negation_leaves_entries_out(store, query, kept):
    store.put(n1="deploy to staging", n2="deploy to the blue cluster", n3="deploy blue on GCP")
    assert sorted(store.names(query)) == kept.split()
    assert ("are left out" in store.notices(query)) == (kept != "n1 n2 n3")


@pytest.mark.parametrize(
    "pasted",
    [
        "rm -rf",
        "-delete",
        "java -jar tax.jar",
        "tar -xzf tax.tgz",
        "tar -xzf",
        "`tar -xzf`",
        "sudo tar -xzf",
        "find -name",
        "find src -name pool",
        "go test -race",
        "./build -verbose",
        "loader -config app.yaml",
        "loader -config /etc/loader",
        r"loader -config C:\loader",
        "find . -name x -delete",
        "gcc -O2 -Wall",
        "docker run --rm -itd",
        "mvn verify -Dskip=true",
        "terraform apply -auto-approve",
        "-bash: kubectl: command not found",
        "varchar NOT NULL",
        "NOT NULL constraint failed",
        "IntegrityError: NOT NULL constraint failed: users.email",
        "where id NOT IN (1, 2)",
        "Warning: NOT running",
        "DATABASE_URL NOT SET",
    ],
)
def test_a_pasted_command_or_error_finds_its_note(store, pasted):
    store.put(note=f"We saw {pasted} here")
    assert store.names(pasted) == ["note"]
    assert "left out" not in store.notices(pasted)


@pytest.mark.parametrize(
    ("query", "typed", "word"),
    [
        ("deploy -staging app.yaml", "-staging", "staging"),
        ("terraform -blue-green", "-blue-green", "blue-green"),
        ("deploy -v -staging", "-staging", "staging"),
        ("parser NOT JSON", "NOT JSON", "JSON"),
    ],
)
def test_a_notice_says_how_to_negate_what_was_read_as_text(query, typed, word):
    parsed = parse(query)
    assert parsed.negated == []
    assert parsed.notices == [f'Read "{typed}" as text to look for; -"{word}" would leave it out.']
    advised = parse(query.replace(typed, f'-"{word}"'))
    assert [term.text for term in advised.negated] == [word]


@pytest.mark.parametrize("query", ["rm -rf", "push --force", "java -Da=b", "do NOT push"])
def test_what_nobody_means_as_a_negation_gets_no_notice(query):
    assert parse(query).notices == []


def test_an_option_with_no_sign_of_a_command_needs_quotes(store):
    store.put(note="We used loader -verbose here")
    assert store.names("loader -verbose") == []
    assert 'Entries with "verbose" are left out' in store.notices("loader -verbose")
    assert store.names('loader "-verbose"') == ["note"]


def test_what_is_stored_does_not_change_what_a_minus_means(store):
    store.put(n1="deploy to staging", n2="deploy by hand", n3="Search with deploy -staging")
    store.chat(("user", "Search for deploy -staging"), days_ago=0)
    assert store.names("deploy -staging") == ["n2"]
