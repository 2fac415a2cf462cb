import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from click.testing import CliRunner

from gardener_mcp.cli.main import cli
from gardener_mcp.errors import ConfigError, InvalidInputError, RefusedError
from gardener_mcp.search import semantic
from gardener_mcp.search.semantic import model
from support.searching import NOTES, PARAPHRASE


def run_cli(hub_cache, *arguments):
    offline = {"HF_HOME": str(hub_cache), "HF_HUB_CACHE": str(hub_cache), "HF_HUB_OFFLINE": "1"}
    command = [sys.executable, "-m", "gardener_mcp", *arguments]
    return subprocess.run(command, env=os.environ | offline, capture_output=True, encoding="utf-8")


@pytest.mark.slow
def test_enable_takes_the_models_by_name_and_leaves_nothing_in_the_home(store, hub_cache, home):
    store.put(**NOTES)
    assert store.names(PARAPHRASE) == []
    done = run_cli(hub_cache, "semantic", "enable")
    assert "embedded now: 3" in done.stdout, done.stderr
    assert (
        semantic.status(store.context)
        == f"on, with {model.DEFAULT} and the reranker {model.DEFAULT_RERANKER}"
    )
    assert store.names(PARAPHRASE) == ["money"]
    assert not [path for path in home.rglob("*") if path.is_file()]


@pytest.mark.slow
def test_a_choice_of_release_1_works_offline_and_gains_the_reranker_at_enable(
    store, hub_cache, data_dir, tmp_path
):
    store.put(**NOTES)
    old_cache = shutil.copytree(
        hub_cache, tmp_path / "hub", symlinks=True, ignore=shutil.ignore_patterns("*cross-encoder*")
    )
    assert "No reranker was fetched" in run_cli(old_cache, "semantic", "enable").stdout
    path = model.folder_of(data_dir) / model.SETTINGS
    settings = json.loads(path.read_text(encoding="utf-8"))
    del settings["reranker"]
    path.write_text(json.dumps(settings), encoding="utf-8")
    assert store.names(PARAPHRASE) == ["money"]
    said = run_cli(hub_cache, "semantic", "enable").stdout
    assert f"{model.DEFAULT_RERANKER}. Entries embedded now: 0" in said


def test_a_model_that_cannot_be_fetched_is_an_error(store, hub_cache):
    done = run_cli(hub_cache, "semantic", "enable", "--model", "some/model")
    assert done.returncode == 1
    assert "could not be downloaded" in done.stderr
    assert semantic.status(store.context).startswith("off")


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
    assert '`pipx install --force ".[semantic]"` in your clone' in semantic.status(store.context)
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
