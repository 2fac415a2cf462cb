import pytest

from gardener_mcp.cli.language import catalogue, paragraphs
from gardener_mcp.cli.main import SECTIONS
from gardener_mcp.cli.main import cli as root_command
from support.doors import cli
from support.reference import commands

CLICKS_OWN = {"Examples:", "Usage:", "Options", "Commands", "Show this message and exit."}


def test_the_catalogue_has_every_text_and_no_other():
    texts = set(SECTIONS) | CLICKS_OWN
    for _, command in [("", root_command), *commands()]:
        texts |= {" ".join(text.split()) for text in paragraphs(command.help) if text[0] != "\b"}
        texts |= {item.help for item in command.params if getattr(item, "help", None)}
    assert set(catalogue()) == texts


@pytest.mark.parametrize("command", [[], ["find"], ["observe-source", "add"]])
def test_help_is_german_on_request(command):
    text = cli(*command, "--help", env={"GARDENER_LANG": "de"}).stdout
    assert all(word in text for word in ("Aufruf:", "Optionen:", "Beispiele:", "Diese Hilfe"))
    assert not any(word in text for word in ("Print JSON", "Search notes", "Add a source"))


@pytest.mark.parametrize("language", ["", "fr", "en"])
def test_any_other_language_gives_english(language):
    assert "Search notes" in cli("--help", env={"GARDENER_LANG": language}).stdout
