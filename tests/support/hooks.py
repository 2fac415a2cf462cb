"""The events that clients send to our hook, and what comes of them."""

import json
import os
import subprocess
from pathlib import Path

from support.doors import COMMAND, cli
from support.sessions import Session
from support.transcripts import jsonl, write

COMMAND_THAT_FAILS = "python manage.py migrate"
ERROR = "ModuleNotFoundError: No module named 'walrus_orm'"
REMEDY = "pip install walrus-orm"


def mended(name, folder, **options):
    """A conversation in which the command failed, and passed after the remedy."""
    session = Session(name, folder, **options).asks("Apply the migrations")
    return session.runs(COMMAND_THAT_FAILS, ERROR, status=1).runs(REMEDY).runs(COMMAND_THAT_FAILS)


def event(name, folder, session="asking", **fields):
    return {"hook_event_name": name, "session_id": session, "cwd": str(folder), **fields}


def prompt(client, folder, text, **fields):
    name = "BeforeAgent" if client == "gemini-cli" else "UserPromptSubmit"
    marks = {"turn_id": "1"} if client == "codex" else {}
    return event(name, folder, prompt=text, **marks, **fields)


def command(client, folder, text=COMMAND_THAT_FAILS, output=ERROR, status=1, **fields):
    """What a client sends after a command, as recorded from the real one."""
    fields |= {"tool_name": "Bash", "tool_input": {"command": text}, "tool_use_id": "call_1"}
    if client == "codex":
        item = {"type": "CommandExecution", "id": "call_1", "aggregated_output": output}
        records = [
            {"type": "event_msg", "payload": {"type": "item_completed", "item": item | ending}}
            for ending in ({"exit_code": status}, {"id": "call_10", "exit_code": int(not status)})
        ]
        path = write(Path.home() / "rollout-asking.jsonl", jsonl(*records))
        return event(
            "PostToolUse", folder, tool_response=output, transcript_path=str(path), **fields
        )
    if client == "gemini-cli":
        ending = f"\nExit Code: {status}" if status else ""
        content = f"<untrusted_context>\nOutput: {output}{ending}\nProcess Group PGID: 46\n"
        response = {"llmContent": f"{content}</untrusted_context>", "returnDisplay": output}
        fields |= {"tool_name": "run_shell_command", "tool_response": response}
        return event("AfterTool", folder, **fields)
    if status:
        return event("PostToolUseFailure", folder, error=f"Exit code {status}\n{output}", **fields)
    return event("PostToolUse", folder, tool_response={"stdout": output, "stderr": ""}, **fields)


def hook(sent, *arguments, env=None):
    """What the model is told for an event; empty if nothing. No fault may be hidden."""
    env = {"GARDENER_DEBUG": "1", **(env or {})}
    done = cli(*(arguments or ["hook"]), stdin=json.dumps(sent), env=env)
    return _text_of(done.stdout, sent)


def hooks_at_once(sent, count=3):
    """What is told when several hooks are registered for one event."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
    processes = [
        subprocess.Popen([*COMMAND, "hook"], env=os.environ, **pipes) for _ in range(count)
    ]
    for process in processes:
        process.stdin.write(json.dumps(sent))
        process.stdin.flush()
    texts = [_text_of(process.communicate()[0], sent) for process in processes]
    return list(filter(None, texts))


def _text_of(output, sent):
    if not output:
        return ""
    [(key, answer)] = json.loads(output).items()
    assert (key, answer.pop("hookEventName")) == ("hookSpecificOutput", sent["hook_event_name"])
    assert list(answer) == ["additionalContext"]
    return answer["additionalContext"]
