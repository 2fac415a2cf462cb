"""A hint that a client records in its transcript is not indexed again."""

import html

import pytest

from gardener_mcp.base.framing import frame
from support.transcripts import claude, jsonl, write

HINT = frame("An earlier conversation may answer this prompt.\nAgent: Use <b>zebrafish</b>.")
ESCAPED = html.escape(HINT, quote=False)
IN_GEMINI = f"<hook_context>{ESCAPED}</hook_context>"
PROMPT = "Mend the till"


def codex_item(role, text):
    message = {"type": "message", "role": role, "content": [{"type": "input_text", "text": text}]}
    return {"type": "response_item", "payload": message}


def gemini(*parts):
    content = [{"text": part} for part in parts]
    return [{"sessionId": "s"}, {"id": "1", "type": "user", "content": content}]


def claude_code(record):
    return [claude(1, PROMPT), record | {"uuid": "hint", "sessionId": "garden"}]


ATTACHMENT = {"type": "hook_additional_context", "content": [HINT], "hookName": "UserPromptSubmit"}
CODEX_HEADER = {"type": "session_meta", "payload": {"id": "s"}}


@pytest.mark.parametrize(
    ("client", "records"),
    [
        ("claude_code", claude_code({"type": "attachment", "attachment": ATTACHMENT})),
        ("claude_code", [claude(1, f"{PROMPT}\n<system-reminder>{HINT}</system-reminder>")]),
        ("codex", [CODEX_HEADER, codex_item("user", PROMPT), codex_item("developer", HINT)]),
        ("gemini_cli", gemini(PROMPT, IN_GEMINI)),
        ("gemini_cli", gemini(f"{IN_GEMINI}\n\n{PROMPT}")),
        ("gemini_cli", gemini(f"{PROMPT} {ESCAPED}")),
    ],
)
def test_only_the_prompt_is_indexed(garden, home, client, records):
    path = write(home / "chats" / "session-1.jsonl", jsonl(*records))
    garden.observe_source_add("chat", "agent_transcripts", format=client, path=str(path))
    garden.observe_sources()
    assert [turn.content for turn in garden.find("", type="observed")] == [PROMPT]
    assert not garden.find("zebrafish")
