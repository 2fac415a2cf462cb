import os
import subprocess
import sys

import pytest

from gardener_mcp.search import semantic
from gardener_mcp.search.semantic import model
from support.searching import NOTES


@pytest.fixture(scope="session")
def hub_cache(tmp_path_factory):
    """A hub cache with the default models in it, downloaded once."""
    if problem := model.missing_extra():
        pytest.skip(problem)
    folder = tmp_path_factory.mktemp("hub")
    script = (
        "from gardener_mcp.search.semantic import model; "
        "model.locate(model.DEFAULT); model.locate_reranker(model.DEFAULT_RERANKER)"
    )
    environment = os.environ | {"HF_HOME": str(folder), "HF_HUB_CACHE": str(folder)}
    done = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True)
    if b"could not be downloaded" in done.stderr:
        pytest.skip("the model hub cannot be reached")
    assert done.returncode == 0, done.stderr
    return folder


@pytest.fixture(scope="session")
def model_folder(hub_cache):
    return str(next(hub_cache.glob("models--Xenova*/snapshots/*")))


@pytest.fixture(scope="session")
def reranker_folder(hub_cache):
    return str(next(hub_cache.glob("models--cross-encoder*/snapshots/*")))


@pytest.fixture
def enabled(store, model_folder):
    store.put(**NOTES)
    semantic.enable(store.context, model_folder)
    return store
