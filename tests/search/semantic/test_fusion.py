import pytest

from support.searching import NOTES, PARAPHRASE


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


def test_filters_phrases_and_negations_hold_for_hits_by_meaning(enabled):
    assert enabled.names(PARAPHRASE, type="task") == []
    assert enabled.names("currency amounts -floats") == []
    assert enabled.names('currency amounts "imperative mood"') == ["commits"]


def test_a_passage_deep_in_a_long_note_is_found(enabled):
    enabled.put(money="The hedge was cut in spring. " * 100 + f"{NOTES['money']} " * 10)
    assert enabled.names(PARAPHRASE) == ["money"]
