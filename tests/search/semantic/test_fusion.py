import pytest

from support.searching import NOTES, PARAPHRASE
from support.stores import index_chats
from support.worklog import Worklog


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


def test_a_clear_paraphrase_is_not_denied_unless_a_name_is_missing(enabled):
    assert not enabled.find(PARAPHRASE).is_absent
    hits = enabled.find("how should currency amounts be represented in Shopify?")
    assert hits.is_absent
    assert hits[0].name == "money"


def test_the_question_that_led_to_a_search_does_not_show_that_its_topic_is_stored(enabled):
    question = "How do we renew the lease of the warehouse?"
    enabled.chat(("user", question), days_ago=0)
    assert enabled.find(question).is_absent


def test_an_excluded_turn_is_not_found_by_its_vectors(enabled):
    log = Worklog(enabled.folder / "secret")
    log.says("Translations are managed in Crowdin and pulled before every release.")
    index_chats(enabled.garden, log.path.parent)
    assert enabled.find("localisation into other languages", kind="turn")
    setting = f"exclude_projects = ['{log.folder}']"
    enabled.context.places.config.write_text(setting, encoding="utf-8")
    assert enabled.find("localisation into other languages", kind="turn") == []


def test_kind_holds_for_hits_by_meaning_and_an_action_keeps_its_lead(enabled):
    log = Worklog(enabled.folder).job()
    log.says("Translations are managed in Crowdin and pulled before every release.")
    log.says("Python packages come from a mirror, so pip needs no proxy.")
    index_chats(enabled.garden, log.path.parent)
    assert enabled.find("localisation into other languages", kind="turn")
    assert enabled.find("localisation into other languages", kind="command") == []
    assert enabled.texts("which pip install did we try for the library?")[0] == "pip install x"
