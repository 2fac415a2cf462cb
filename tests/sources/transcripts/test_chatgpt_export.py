from support.events import read_lines


def test_a_chat_has_its_title_and_nothing_says_how_it_ended(home):
    content = {"content_type": "text", "parts": ["Mend the pump"]}
    mapping = {"a": {"message": {"author": {"role": "user"}, "content": content}}}
    chat = {"id": "chat", "title": "Pump", "mapping": mapping}
    index = read_lines("chatgpt_export", home / "conversations.json", [chat])
    assert index.headings == {"chat": {"title": "Pump"}}
