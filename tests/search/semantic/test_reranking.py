import json
import shutil

import pytest

from gardener_mcp.errors import ConfigError, InvalidInputError
from gardener_mcp.search import semantic
from gardener_mcp.search.semantic import model

pytestmark = pytest.mark.slow

QUESTION = "how many people live in the harbour district?"
ANSWER = "About 41,000 people live in the harbour district, by the count of last spring."
CHATTER = "Many people live in the harbour district, and many people like to live there."


@pytest.fixture
def reranking(enabled, reranker_folder):
    enabled.chats([[ANSWER], [CHATTER]])
    assert enabled.texts(QUESTION) == [CHATTER, ANSWER]
    semantic.enable(enabled.context, reranker=reranker_folder)
    return enabled


def test_an_answer_overtakes_a_turn_with_more_of_the_words_until_it_is_switched_off(reranking):
    assert reranking.texts(QUESTION) == [ANSWER, CHATTER]
    assert reranking.texts("many people live harbour district") == [CHATTER, ANSWER]
    semantic.enable(reranking.context)
    assert reranking.texts(QUESTION) == [ANSWER, CHATTER]
    semantic.enable(reranking.context, reranker="none")
    assert reranking.texts(QUESTION) == [CHATTER, ANSWER]


def test_a_damaged_reranker_costs_only_the_order_until_enable(reranking, data_dir):
    (model.folder_of(data_dir) / "reranker.onnx").write_bytes(b"rubbish")
    assert reranking.texts(QUESTION) == [CHATTER, ANSWER]
    assert "semantic enable" in reranking.notices(QUESTION)
    semantic.enable(reranking.context)
    assert reranking.texts(QUESTION) == [ANSWER, CHATTER]


def test_a_bad_reranker_is_refused_and_the_old_one_stays(reranking, reranker_folder, model_folder):
    for name, message in ((model_folder, "holds no reranker"), ("~/nowhere", "neither a folder")):
        with pytest.raises(InvalidInputError, match=message):
            semantic.enable(reranking.context, reranker=name)
    other = shutil.copytree(reranker_folder, reranking.folder / "other")
    (other / "config.json").write_text(json.dumps({"model_type": "roberta"}), encoding="utf-8")
    with pytest.raises(ConfigError, match="not a BERT cross-encoder"):
        semantic.enable(reranking.context, reranker=str(other))
    assert reranking.texts(QUESTION) == [ANSWER, CHATTER]
