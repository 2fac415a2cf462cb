"""Telling what the user typed from what Claude Code wrote in their name."""

import re

from gardener_mcp.sources.transcripts.formats.claude_code.line import Marks
from gardener_mcp.sources.transcripts.prose import Injections, inside, joined
from gardener_mcp.sources.transcripts.values import as_record

INTERRUPTION = "[Request interrupted"
PLAN_OPENING = "Implement the following plan:"
OBSERVER_OPENINGS = (
    "You are a Claude-Mem",
    "Hello memory agent",
    "<observed_from_primary_session>",
)
"""With these, claude-mem opens the sessions in which it has a model watch another."""

_INJECTIONS = Injections(
    "system-reminder",
    "system[-_]instructions?",
    "ide_opened_file",
    "ide_selection",
    "ide_diagnostics",
    "session-start-hook",
    # What programs around Claude Code send for a button or a watcher: <ci-monitor-event>. Other
    # elements stay, since people put their own prompts in tags.
    "(?:[a-z]+-){2,5}(?:event|command)",
)
_SUMMARY_OPENING = "This session is being continued from"
_COMMAND_OPENINGS = ("<command-name>", "<command-message>")
_MACHINE_OPENINGS = (
    *_COMMAND_OPENINGS,
    "<local-command-",
    "<task-notification>",
    "<teammate-message",
    "<cross-session-message",
    "<observed_from_primary_session>",
    "<user-prompt-submit-hook>",
    "<bash-input>",
    "<bash-stdout>",
    "<bash-stderr>",
    "<bash-notification>",
    INTERRUPTION,
    _SUMMARY_OPENING,
    "Caveat: The messages below",
    "Operation stopped by hook",
    "A session-scoped Stop hook",
)
_HOOK_NOTICE = re.compile(
    r"(?:UserPromptSubmit|Session(?:Start|End)|(?:Pre|Post)(?:ToolUse|Compact)|(?:Subagent)?Stop)"
    r"(?::\S+)? (?:says|hook (?:feedback|success|additional context)|operation blocked by hook):"
)
_CLOSING = re.compile(
    r"\n(?:If you need specific details from before (?:compaction|exiting plan mode)"
    r"|(?:Please c|C)ontinue the conversation from where (?:we|it) left)"
)
_PLAN_FEEDBACK = "User feedback on this plan:"
# What follows these is a setting or a name, and asks nothing of the agent.
_SETTING_COMMAND = re.compile(
    r"/?(?:add-dir|agents|cd|color|config|copy|effort|export|fast|hooks|ide|login|mcp|memory|model"
    r"|output-style|permissions|plugins?|rename|resume|sandbox|terminal-setup|theme|tui|voice)"
)
_SETTING_WORDS = ("clear", "off", "on", "open")
_REJECTIONS = ("The user doesn't want to ", "Permission for this tool use was denied")
_FEEDBACK = re.compile(r"[Tt]he user said:\n")
_AFTER_FEEDBACK = "\n\nNote: The user's next message"
# Buttons under a question send these as if they had been typed.
_CANNED_FEEDBACK = ("The user wants to clarify", "The user has indicated")


def is_flagged(record: Marks) -> bool:
    """Whether one of the flags is set that mark a line as the client's own."""
    return bool(record.is_meta or record.is_compact_summary or record.is_api_error_message)


def typed(record: Marks, parts: list[str]) -> str:
    """A prompt's text, without what a machine wrote in the user's name."""
    if _is_from_machine(record):
        return ""
    stripped = [_INJECTIONS.strip(part) for part in parts]
    text = "\n\n".join([part for part in stripped if part and not _is_machine_text(part)])
    return "" if text == "(no content)" else text


def command_arguments(record: Marks, text: str) -> str:
    """What the user asked for after a slash command; empty for any other text."""
    if not text.startswith(_COMMAND_OPENINGS) or _is_from_machine(record):
        return ""
    arguments = inside(text, "command-args") or ""
    is_setting = _SETTING_COMMAND.fullmatch(inside(text, "command-name") or "")
    return "" if is_setting or arguments in _SETTING_WORDS else arguments


def is_rejection(output: str) -> bool:
    """Whether a call's error says that the user did not let it run, or broke it off."""
    return output.startswith(_REJECTIONS)


def feedback(rejection: str) -> str:
    """What the user said when rejecting a call, if anything."""
    found = _FEEDBACK.search(rejection)
    if not found:
        return ""
    words = _INJECTIONS.strip(rejection[found.end() :].partition(_AFTER_FEEDBACK)[0])
    return "" if words.startswith(_CANNED_FEEDBACK) else words


def is_summary(record: Marks, parts: list[str]) -> bool:
    return bool(record.is_compact_summary) or parts[0].startswith(_SUMMARY_OPENING)


def summary(parts: list[str]) -> str:
    """A compaction's summary, without its fixed frame and the model's notes towards it."""
    text = joined(map(_INJECTIONS.strip, parts))
    if text.startswith(_SUMMARY_OPENING):
        first_line, _, rest = text.partition("\n")
        text = rest or first_line.partition(". ")[2]
    _, heading, after_analysis = f"\n{text}".partition("\nSummary:\n")
    return without_closing(inside(text, "summary") or (after_analysis if heading else text))


def without_closing(text: str) -> str:
    """Remove the last paragraphs, in which the client points the model to the old transcript."""
    found = _CLOSING.search(text)
    if not found:
        return text
    return joined((text[: found.start()], text[found.end() :].partition(_PLAN_FEEDBACK)[2]))


def _is_from_machine(record: Marks) -> bool:
    if is_flagged(record):
        return True
    if record.is_sidechain:  # A subagent's prompts all are, and were asked for.
        return False
    is_human = as_record(record.origin).get("kind") in ("human", None)
    is_injected = record.prompt_source == "system" or record.row_source == "harness"
    return is_injected or not is_human


def _is_machine_text(part: str) -> bool:
    return part.startswith(_MACHINE_OPENINGS) or _HOOK_NOTICE.match(part) is not None
