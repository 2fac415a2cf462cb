from gardener_mcp.views.history import history_of


def test_a_forgotten_entry_keeps_its_history_and_names_its_successor(context, garden):
    garden.put("port", "It is 1.", "memory")
    garden.put("port", "It is 2.")
    assert history_of(context, "port").forgotten is None
    successor = garden.memo("It is 3.", replaces="port")
    history = history_of(context, "port")
    assert history.latest.content == "It is 2."
    assert [revision.number for revision in history.revisions] == [2, 1]
    assert (history.forgotten.by, history.forgotten.replaced_by) == ("python", successor.name)
    assert history_of(context, "unknown") is None
