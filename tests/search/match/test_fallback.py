import pytest


@pytest.mark.parametrize(
    "query", ["ubernet", "kuberentes", "kubrnetes", "cubernetes", "kuberentis", "3fa9c", "clsuter"]
)
def test_substrings_and_misspellings_are_a_fallback_that_says_so(store, query):
    store.put(note="The Kubernetes cluster runs 3fa9c1d07e")
    hits = store.find(query)
    assert [hit.name for hit in hits] == ["note"]
    assert f'No exact match for "{query}"' in hits.notices[0]


def test_a_word_that_opens_like_a_misspelling_does_not_hide_the_word_meant(store):
    store.put(meant="Lint before each checkpoint", alike="Call checkpidliveness")
    assert store.names("lint checkpiont")[0] == "meant"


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


def test_a_pasted_error_is_taken_to_have_no_typing_error(store):
    store.put(note="The linter was not found, which is an error")
    assert store.find("linker found").missing == ()
    assert store.find("error: linker `cc` not found").missing == ("linker",)
