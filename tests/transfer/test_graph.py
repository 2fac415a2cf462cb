"""What must hold for any set of revisions, made on any number of devices with any clocks."""

from hypothesis import given, settings
from hypothesis import strategies as st

from gardener_mcp.store.tables import changes
from gardener_mcp.store.tables.changes import Revision
from gardener_mcp.transfer.graph import Graph

DEVICE = st.integers(0, 3)
DEEDS = st.sampled_from(["rewrite", "append", "note", "tags", "key", "status"])
STEPS = st.lists(
    st.tuples(DEVICE, st.none() | DEVICE, DEEDS, st.integers(0, 7), st.integers(0, 5)),
    min_size=1,
    max_size=25,
)
quickly = settings(max_examples=60, deadline=None)


def edited(state, deed, choice, token):
    fields = dict(state.fields)
    match deed:
        case "rewrite":
            return state._replace(text=token if choice else "")
        case "append":
            return state._replace(text=changes.joined([state.text, token]))
        case "note":
            return state._replace(notes=[*state.notes, token])
        case "tags":
            fields["tags"] = [tag for bit, tag in enumerate("cab") if choice >> bit & 1]
        case "key" if choice:
            fields[f"meta.k{choice % 2}"] = choice
        case "key":
            fields.pop("meta.k0", None)
        case "status":
            fields["meta.status"] = ["open", "doing", "done"][choice % 3]
    return state._replace(fields=fields)


def played(steps):
    """Each revision with the state that its writer meant. A device may hear another first."""
    graphs, made = [Graph() for _ in range(4)], []
    for number, (device, heard, deed, choice, hour) in enumerate(steps):
        graph = graphs[device]
        for revision in [] if heard is None else list(graphs[heard].revisions.values()):
            graph.add(revision)
        before = graph.merged(graph.heads).state if graph.heads else changes.BLANK
        after = edited(before, deed, choice, f"<{number}>")
        change = changes.between(before, after, appends=deed == "append")
        assert changes.applied(before, change) == after
        assert changes.from_outline(changes.outline(change), after) == change
        graph.add(revision := Revision(f"{number:02}", graph.heads, change, f"T{hour}"))
        made.append((revision, after))
    return made


def outcome(revisions):
    graph = Graph(revisions)
    return graph.merged(graph.heads)


@quickly
@given(STEPS, st.randoms())
def test_neither_order_nor_repetition_matters(steps, chance):
    revisions = [revision for revision, _ in played(steps)]
    arrived = {}
    while len(arrived) < len(revisions):
        ready = [r for r in revisions if r.uid not in arrived and arrived.keys() >= {*r.parents}]
        revision = chance.choice(ready)
        arrived[revision.uid] = revision
    assert outcome([*arrived.values(), *revisions]) == outcome(revisions)


@quickly
@given(STEPS)
def test_each_edit_gives_what_its_writer_meant_and_ends_all_conflicts(steps):
    made = played(steps)
    graph = Graph(revision for revision, _ in made)
    for revision, meant in made:
        merged = graph.merged([revision.uid])
        assert (merged.state, merged.other_texts) == (meant, [])


@quickly
@given(STEPS)
def test_without_rewrites_every_append_and_note_is_there_once(steps):
    steps = [step for step in steps if step[2] != "rewrite"] or [(0, None, "note", 0, 0)]
    merged = outcome(revision for revision, _ in played(steps))
    for deed, found in (("append", merged.state.text.split()), ("note", merged.state.notes)):
        tokens = [f"<{number}>" for number, step in enumerate(steps) if step[2] == deed]
        assert sorted(found) == sorted(tokens)
    assert not merged.other_texts
