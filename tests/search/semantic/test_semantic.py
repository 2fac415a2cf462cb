import os
import shutil
import subprocess
import sys
import threading
from dataclasses import replace
from pathlib import Path

import pytest
from click.testing import CliRunner

from gardener_mcp.cli.main import cli
from gardener_mcp.errors import ConfigError, InvalidInputError, RefusedError
from gardener_mcp.search import semantic
from gardener_mcp.search.semantic import model
from gardener_mcp.store.retrieval import vectors
from gardener_mcp.store.retrieval.parts import Kind
from gardener_mcp.store.tables import rows

NOTES = {
    "money": "Money is stored as integer cents. Floats caused rounding errors on invoices.",
    "wifi": "The office wifi password is on the whiteboard in the kitchen.",
    "commits": "Commit messages use the imperative mood and stay under 72 characters.",
}
PARAPHRASE = "how should currency amounts be represented?"


@pytest.fixture(scope="session")
def hub_cache(tmp_path_factory):
    """A hub cache with the default model in it, downloaded once."""
    if problem := model.missing_extra():
        pytest.skip(problem)
    folder = tmp_path_factory.mktemp("hub")
    script = "from gardener_mcp.search.semantic import model; model.locate(model.DEFAULT)"
    environment = os.environ | {"HF_HOME": str(folder), "HF_HUB_CACHE": str(folder)}
    done = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True)
    if b"could not be downloaded" in done.stderr:
        pytest.skip("the model hub cannot be reached")
    assert done.returncode == 0, done.stderr
    return folder


@pytest.fixture(scope="session")
def model_folder(hub_cache):
    return str(next(hub_cache.glob("models--*/snapshots/*")))


@pytest.fixture
def enabled(store, model_folder):
    store.put(**NOTES)
    semantic.enable(store.context, model_folder)
    return store


def run_cli(hub_cache, *arguments):
    offline = {"HF_HOME": str(hub_cache), "HF_HUB_CACHE": str(hub_cache), "HF_HUB_OFFLINE": "1"}
    command = [sys.executable, "-m", "gardener_mcp", *arguments]
    return subprocess.run(command, env=os.environ | offline, capture_output=True, encoding="utf-8")


def test_enable_takes_the_model_by_name_and_leaves_nothing_in_the_home(store, hub_cache, home):
    store.put(**NOTES)
    assert store.names(PARAPHRASE) == []
    done = run_cli(hub_cache, "semantic", "enable")
    assert "embedded now: 3" in done.stdout, done.stderr
    assert semantic.status(store.context) == f"on, with {model.DEFAULT}"
    assert store.names(PARAPHRASE) == ["money"]
    assert not [path for path in home.rglob("*") if path.is_file()]


def test_a_model_that_cannot_be_fetched_is_an_error(store, hub_cache):
    done = run_cli(hub_cache, "semantic", "enable", "--model", "some/model")
    assert done.returncode == 1
    assert "could not be downloaded" in done.stderr
    assert semantic.status(store.context).startswith("off")


def test_a_paraphrase_is_found_and_an_unknown_topic_is_not(enabled):
    assert enabled.names("wireless internet access") == ["wifi"]
    assert "close in meaning" in enabled.notices("wireless internet access")
    assert enabled.find("kafka lag") == enabled.find("recipe for sourdough bread") == []


@pytest.mark.parametrize(
    "query", ["Wie wird das Wetter morgen?", "какая сегодня погода", "今天天气"]
)
def test_texts_are_not_alike_for_being_in_a_language_that_the_model_lacks(enabled, query):
    enabled.put(de="Der Schlüssel zum Serverraum liegt bei Frau Schäfer.")
    enabled.put(ru="Резервные копии хранятся месяц.", zh="数据库每天备份一次")
    assert enabled.names(query) == []


def test_filters_phrases_and_exclusions_hold_for_hits_by_meaning(enabled):
    assert enabled.names(PARAPHRASE, type="task") == []
    assert enabled.names("currency amounts -floats") == []
    assert enabled.names('currency amounts "imperative mood"') == ["commits"]


def test_new_edited_and_forgotten_entries_follow_without_a_server(enabled):
    enabled.put(fresh="Product photos are resized to 1200 pixels and converted to WebP.")
    enabled.chat("Translations are managed in Crowdin and pulled before every release.")
    assert enabled.names("picture compression") == ["fresh"]
    assert enabled.find("localisation into other languages")[0].type == "observed"
    enabled.put(fresh="Owls hunt at night.")
    enabled.garden.forget("money")
    assert enabled.names("picture compression") == enabled.names(PARAPHRASE) == []


def test_a_passage_deep_in_a_long_note_is_found(enabled):
    enabled.put(money="The hedge was cut in spring. " * 100 + f"{NOTES['money']} " * 10)
    assert enabled.names(PARAPHRASE) == ["money"]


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


def test_disable_goes_back_to_keywords(enabled, data_dir):
    assert CliRunner().invoke(cli, ["semantic", "disable"]).exit_code == 0
    assert not model.folder_of(data_dir).exists()
    assert enabled.names(PARAPHRASE) == []


@pytest.mark.parametrize("file_name", ["vectors.db", "model.json"])
def test_a_damaged_cache_costs_only_meaning_until_enable(
    enabled, data_dir, model_folder, file_name
):
    (model.folder_of(data_dir) / file_name).write_bytes(b"rubbish" * 100)
    assert enabled.names("cents") == ["money"]
    assert "semantic enable" in enabled.notices("cents")
    assert semantic.status(enabled.context).startswith("off")
    semantic.enable(enabled.context, model_folder)
    assert enabled.names(PARAPHRASE) == ["money"]


def test_keywords_work_when_the_model_is_gone(store, model_folder):
    store.put(**NOTES)
    copy = shutil.copytree(model_folder, store.folder / "model")
    semantic.enable(store.context, str(copy))
    (copy / "tokenizer.json").unlink()
    assert store.names("cents") == ["money"]
    assert "are gone" in semantic.status(store.context)


def test_a_bad_model_is_refused_and_the_old_one_stays(enabled, model_folder):
    folder = enabled.folder / "model"
    folder.mkdir()
    for name, message in ((str(folder), "holds no model"), ("~/nowhere", "neither a folder")):
        with pytest.raises(InvalidInputError, match=message):
            semantic.enable(enabled.context, name)
    shutil.copy(Path(model_folder, "tokenizer.json"), folder)
    (folder / "model.onnx").write_bytes(b"rubbish")
    with pytest.raises(ConfigError, match="does not run"):
        semantic.enable(enabled.context, str(folder))
    assert enabled.names(PARAPHRASE) == ["money"]


def test_without_the_extra_status_says_why(store, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    assert "gardener-mcp[semantic]" in semantic.status(store.context)
    with pytest.raises(ConfigError, match="extra is not installed"):
        semantic.enable(store.context)


def test_only_the_owner_switches_it(store):
    agent = store.context.acting_as(replace(store.context.caller, is_owner=False))
    for switch in (semantic.enable, semantic.disable):
        with pytest.raises(RefusedError):
            switch(agent)


def test_while_it_is_off_nothing_heavy_is_imported():
    script = """
import sys, threading
from gardener_mcp.context import Caller, make_context
from gardener_mcp.search import engine, semantic
context = make_context(Caller(author="test", is_owner=True))
engine.find(context, "hello"), semantic.status(context)
semantic.catch_up(context, threading.Event())
sys.exit(any(name in sys.modules for name in ("numpy", "onnxruntime", "huggingface_hub")))
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
