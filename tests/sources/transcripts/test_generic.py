from support.events import read_lines


def test_only_a_list_of_messages_gives_a_title(home):
    message = {"role": "user", "text": "Mend the pump", "title": "Not this"}
    index = read_lines(
        "generic", home / "a.jsonl", [{"title": "Pump", "messages": [message]}, message]
    )
    assert list(index.headings.values()) == [{"title": "Pump"}]
