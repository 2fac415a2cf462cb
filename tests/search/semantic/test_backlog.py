import threading

import pytest

from gardener_mcp.search import semantic
from gardener_mcp.search.semantic import model
from gardener_mcp.store.retrieval import vectors
from gardener_mcp.store.retrieval.parts import Kind
from gardener_mcp.store.tables import observed, rows
from support.searching import PARAPHRASE
from support.stores import index_chats
from support.transcripts import write
from support.worklog import Worklog, purge


@pytest.mark.slow
def test_new_edited_and_forgotten_entries_follow_without_a_server(enabled):
    enabled.put(fresh="Product photos are resized to 1200 pixels and converted to WebP.")
    enabled.chat("Translations are managed in Crowdin and pulled before every release.")
    assert enabled.names("picture compression") == ["fresh"]
    assert enabled.find("localisation into other languages")[0].type == "observed"
    enabled.put(fresh="Owls hunt at night.")
    enabled.garden.forget("money")
    assert enabled.names("picture compression") == enabled.names(PARAPHRASE) == []


def test_catch_up_takes_written_entries_first_and_stops_when_told(enabled):
    enabled.chat(*(f"Turn {n}" for n in range(70)))
    enabled.put(fresh="A fresh note")
    assert "71 entries are still to embed" in semantic.status(enabled.context)
    stop = threading.Event()
    stop.set()
    semantic.catch_up(enabled.context, stop)
    assert "70 entries were searched by keywords only" in enabled.notices("turn")
    for _ in range(5):
        semantic.catch_up(enabled.context, threading.Event())
    assert "still" not in semantic.status(enabled.context)


def test_erasing_leaves_no_byte_of_a_vector(enabled, data_dir):
    folder = model.folder_of(data_dir)
    with vectors.opened(folder) as database:
        [vector] = (
            blob for _, id_, blob in vectors.after(database, Kind.WRITTEN, 0, 9) if id_ == 1
        )

    def is_on_disk():
        return any(vector[:64] in file.read_bytes() for file in folder.glob("vectors*"))

    assert is_on_disk()
    with enabled.context.store.user.write() as connection:
        rows.delete_row(connection, "money")
    semantic.erase_stale(enabled.context)
    assert not is_on_disk()
    assert enabled.names("wireless internet access") == ["wifi"]


def test_turns_that_move_are_found_by_meaning_once_and_actions_have_no_vectors(enabled, data_dir):
    log = Worklog(enabled.folder).job()
    log.says("Translations are managed in Crowdin and pulled before every release.")
    whole = log.path.read_bytes()
    write(log.path, b"".join(line for line in whole.splitlines(True) if b"I will" not in line))
    index_chats(enabled.garden, log.path.parent)
    [before] = enabled.find("localisation into other languages")
    write(log.path, whole)
    enabled.garden.observe_sources()
    assert enabled.names("localisation into other languages") == [before.name]
    assert enabled.texts("pip install")[0] == "pip install x"

    purge(enabled.context, log.name)
    with vectors.opened(model.folder_of(data_dir)) as database:
        assert database.rows("SELECT DISTINCT kind FROM vectors") == [("written",)]


@pytest.mark.parametrize("was_embedded", [False, True])
def test_a_turn_that_comes_back_from_the_trash_is_found_by_meaning(enabled, was_embedded):
    enabled.chat("Translations are managed in Crowdin and pulled before every release.", "Fine.")
    sql = "SELECT name FROM everything WHERE content LIKE 'Translations%' ORDER BY id LIMIT 1"
    [(name,)] = enabled.context.store.observed.rows(sql)
    if was_embedded:
        semantic.catch_up(enabled.context, threading.Event())
    enabled.garden.forget(name)
    if was_embedded:
        semantic.erase_stale(enabled.context)  # As a purge of anything else does.
    else:
        semantic.catch_up(enabled.context, threading.Event())
    observed.restore(enabled.context.store, name)
    assert name in enabled.names("localisation into other languages")
