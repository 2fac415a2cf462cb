import pytest


@pytest.mark.parametrize(
    ("query", "command"),
    [
        ("pytest tests/test_refunds.py -k partial --maxfail=3", "pytest tests/test_cart.py -x"),
        ('git commit -m "Mend the refunds job"', 'git commit -m "Add a cart"'),
        ("kubectl logs refunds-7d9f -n staging --previous", "kubectl logs cart-55c1 -n live"),
        ("git checkout fix/refunds", "git checkout main"),
        ("rsync -avz ./site/ deploy@web7:/srv/site", "rsync -avz photos nas:/backup"),
        ("GOOS=windows go build -o refunds.exe", "GOOS=windows go build ./..."),
    ],
)
def test_a_command_finds_its_runs_with_other_arguments(store, query, command):
    store.put(n1=f"Run {command}", n2="Run make")
    hits = store.find(query)
    assert hits[0].name == "n1"
    assert (hits.is_absent, list(hits.missing)) == (False, [])


def test_the_run_with_the_same_arguments_comes_first(store):
    store.put(n1="kubectl logs refunds -n staging", n2="kubectl logs cart -n live")
    assert store.names("kubectl logs refunds -n staging") == ["n1", "n2"]


@pytest.mark.parametrize("query", ["git tag names of kafka", "docker kafka", "make a kafka topic"])
def test_keywords_that_open_with_a_program_are_no_command(store, query):
    store.put(note="We use git, docker and make")
    assert "kafka" in store.find(query).missing
