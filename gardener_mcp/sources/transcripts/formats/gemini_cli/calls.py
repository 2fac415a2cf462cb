"""Gemini CLI's tool calls as actions. Each holds its own result, once there is one."""

import re

from gardener_mcp.base.gemini_results import status_and_output, unwrapped
from gardener_mcp.sources.transcripts.actions import (
    STEP_STATES,
    Actions,
    listed_steps,
    task_claimed_by,
)
from gardener_mcp.sources.transcripts.events import Event, Heading, Moment, answer, correction
from gardener_mcp.sources.transcripts.keys import scoped
from gardener_mcp.sources.transcripts.values import Record, as_record, as_records, as_text, parse

_FINAL_STATUSES = ("success", "error", "cancelled")
_PLAN_FILE = re.compile(r"[/\\]\.gemini[/\\]tmp[/\\].*[/\\]plans[/\\]")
_IN_BACKGROUND = ("Command moved to background", "Command is running in background")
_NEW_STEP = re.compile(r"Created task (\S+):")
_PLAN_FEEDBACK = "Plan rejected. User feedback:"


def is_settled(block: Record) -> bool:
    return block.get("status") in _FINAL_STATUSES


def call_events(actions: Actions, block: Record, at: Moment, heading: Heading) -> list[Event]:
    """The actions and the user's words in one item of `toolCalls`."""
    call = scoped(as_text(block.get("id")), at.session)
    tool, given = as_text(block.get("name")), as_record(block.get("args"))
    if block.get("status") == "cancelled":
        heading.ends("interrupted")
    if tool == "run_shell_command":
        return _command(actions, call, block, at)
    if tool in ("ask_user", "exit_plan_mode") and not is_settled(block):
        heading.ends("asking", "\n".join(_questions(given)))
    response = _response(block)
    if block.get("status") != "success" or "error" in response:
        return []
    output = unwrapped(as_text(response.get("output")))
    if tool in ("write_file", "replace"):
        return _edit(actions, call, block, at)
    if tool == "write_todos":
        return actions.plan(call, at, listed_steps(given.get("todos"), "description"))
    if tool in ("tracker_create_task", "tracker_update_task"):
        created = _NEW_STEP.match(output)
        step = created[1] if created else as_text(given.get("id"))
        state = STEP_STATES.get(as_text(given.get("status")))
        return actions.step(call, at, step, as_text(given.get("title")), state)
    if tool == "ask_user":
        return _answers(call, at, _questions(given), output)
    if tool == "exit_plan_mode" and output.startswith(_PLAN_FEEDBACK):
        words = output.removeprefix(_PLAN_FEEDBACK).partition("\n\nThe plan is stored at")[0]
        return [correction(f"{call} correction", at, words.strip())] if words.strip() else []
    heading.claims(task_claimed_by(tool, given))
    return []


def broken_off(actions: Actions, content: object, at: Moment) -> list[Event]:
    """Stop the commands whose only result is the error that Gemini adds when it resumes."""
    events = []
    for part in as_records(content):
        result = as_record(part.get("functionResponse"))
        if "error" in as_record(result.get("response")):
            events += actions.unfinished(scoped(as_text(result.get("id")), at.session), "stopped")
    return events


def _command(actions: Actions, call: str, block: Record, at: Moment) -> list[Event]:
    given, response = as_record(block.get("args")), _response(block)
    command, purpose = as_text(given.get("command")), as_text(given.get("description"))
    started = [] if actions.is_open(call) else actions.command(call, at, command, purpose)
    if not is_settled(block):
        return started
    output = unwrapped(as_text(response.get("output")))
    if block["status"] == "cancelled" or output.startswith("Command was cancelled"):
        is_denied = "denied" in as_text(response.get("error"))
        return actions.unfinished(call, "refused" if is_denied else "stopped")
    if not output:
        is_refused = block["status"] == "error" or "error" in response
        return actions.unfinished(call, "refused") if is_refused else actions.ended_somehow(call)
    if output.startswith(_IN_BACKGROUND):
        events = actions.unfinished(call, "background")
        actions.close(call)  # Its end is never reported.
        return events
    if output.startswith("Command was automatically cancelled"):
        return actions.exited(call, at, None, output)
    return actions.exited(call, at, *status_and_output(output))


def _edit(actions: Actions, call: str, block: Record, at: Moment) -> list[Event]:
    shown = as_record(block.get("resultDisplay"))
    path = as_text(shown.get("filePath") or as_record(block.get("args")).get("file_path"))
    if _PLAN_FILE.search(path):
        return []
    return actions.edited(call, at, [(path, "made" if shown.get("isNewFile") else "changed")])


def _response(block: Record) -> Record:
    for part in as_records(block.get("result")):
        if "functionResponse" in part:
            return as_record(as_record(part["functionResponse"]).get("response"))
    return {}


def _questions(given: Record) -> list[str]:
    return [as_text(item.get("question")) for item in as_records(given.get("questions"))]


def _answers(call: str, at: Moment, questions: list[str], output: str) -> list[Event]:
    given = as_record(as_record(parse(output.encode())).get("answers"))
    return [
        answer(f"{call} answer {number}", at, text, question)
        for number, question in enumerate(questions)
        if (text := as_text(given.get(str(number))).strip())
    ]
