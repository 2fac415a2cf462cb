from support.browser import running_viewer, words
from support.devices import sharing


def test_a_store_that_does_not_share_is_told_how_to_start(garden):
    with running_viewer() as viewer:
        assert "gardener-mcp devices init" in words(viewer.get("/devices"))


def test_the_page_shows_who_was_heard_and_what_is_missing(tmp_path, monkeypatch):
    with sharing(tmp_path, "laptop", "desk") as (laptop, desk):
        monkeypatch.setenv("GARDENER_DATA", str(desk.data_dir))
        with running_viewer() as viewer:
            assert "laptop nothing missing last heard" in words(viewer.get("/devices"))
            laptop.garden.memo("Staging runs on port 6432")
            laptop.sync()
            cut = laptop.files()[-1]
            cut.write_bytes(cut.read_bytes()[:-9])
            desk.sync()
            shown = words(viewer.get("/devices"))
    assert "1 file set aside" in shown
    assert "may still be carrying it" in shown
    assert "nothing missing" not in shown
