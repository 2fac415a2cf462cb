import pytest


@pytest.mark.parametrize("query", ["auth*", "authenticat*", "runn*", '"is runn"*'])
def test_a_prefix_finds_words_whatever_their_stem(store, query):
    store.put(n1="Authentication is running", n2="An aunt went on a rum tour")
    assert store.names(query) == ["n1"]


def test_short_words_are_not_bent_into_others(store):
    store.put(note="Take a break and read the log")
    assert store.names("bread") == store.names("lag") == []


def test_a_compound_is_found_beside_its_part(store):
    store.put(n1="Die Erklärung fehlt", n2="Die Steuererklärung fehlt")
    assert store.names("erklärung") == ["n1", "n2"]
