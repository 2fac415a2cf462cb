import pytest

from support.events import read_lines

UUID = "5e551011-0000-4000-8000-000000000001"


def read(home, typed, file_name):
    attachment = {"file_name": file_name, "extracted_content": "The pump's log"}
    message = {"uuid": UUID, "sender": "human", "text": typed, "attachments": [attachment]}
    chat = {"uuid": "chat", "name": "Pump", "chat_messages": [message]}
    return read_lines("claude_export", home / "conversations.json", [chat])


@pytest.mark.parametrize("file_name", ["", "paste.txt", "paste-2.txt"])
def test_a_paste_is_part_of_its_message(home, file_name):
    index = read(home, "Explain this", file_name)
    assert index.turns[UUID].text == "Explain this\n\nThe pump's log"
    assert read(home, "", file_name).texts == ["The pump's log"]


@pytest.mark.parametrize("file_name", ["log.txt", "toothpaste.txt", "paste.py"])
def test_an_uploaded_file_is_not_kept(home, file_name):
    assert read(home, "Explain this", file_name).texts == ["Explain this"]


def test_the_name_is_the_title_and_nothing_says_how_it_ended(home):
    assert read(home, "Explain this", "").headings == {"chat": {"title": "Pump"}}
