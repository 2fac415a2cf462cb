import pytest

from support.searching import FILLER


@pytest.mark.parametrize("query", ["widget", "widget gadget", None])
def test_paging_reaches_every_match_once(store, query):
    store.chats([[f"widget {'gadget ' * (n % 3)}{n} of {m}" for n in range(25)] for m in range(20)])
    store.put(**{f"n{n}": f"widget {n}" for n in range(20)})
    names, more = [], True
    while more:
        page = store.find(query, limit=70, offset=len(names))
        names += [hit.name for hit in page]
        more = page.more
    assert len(names) == len(set(names))
    assert len(names) >= (520 if query != "widget gadget" else 320)
    assert [hit.name for hit in store.find(query, limit=7, offset=66)] == names[66:73]


def test_an_exact_name_comes_first(store):
    store.put(deploy=f"Steps {FILLER}", other="deploy deploy deploy")
    assert store.names("deploy") == ["deploy", "other"]


def test_an_entry_that_is_asked_for_by_its_name_is_no_absent_topic(store):
    store.chat("The cache is too small")
    for entry in (store.garden.memo("Oil the gearbox"), store.find("cache", type="observed")[0]):
        hits = store.find(entry.name)
        assert (hits[0].name, hits.is_absent, hits.missing) == (entry.name, False, ())
