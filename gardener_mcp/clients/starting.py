"""How each client is started with a hand-over, and how it resumes a session of its own.

The hand-over travels in a file that the client itself puts into its first request. So it needs
no hook, and the arguments, which a process list shows and a `.cmd` shim parses, hold none of it.
"""

import contextlib
import hashlib
import json
import os
import re
import secrets
import sys
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from gardener_mcp.conversations.values import Conversation
from gardener_mcp.sources.presets import preset

PARCEL_PREFIX = "gardener-handover-"

_RESUME_PROMPT = "Carry on where you stopped."
# Claude Code cuts a longer name of a project's folder, and ends it with a hash.
_CLAUDE_NAME_CHARS = 200
# Headless, Gemini records a hook's text and the prompt as one message, which a resume leaves out.
_GEMINI_PROMPT_AFTER_HOOK = rb"</hook_context>\n\n"


@dataclass(frozen=True)
class Start:
    """One way to start a client."""

    arguments: tuple[str, ...]
    folder: str
    parcel: Path | None = None
    """The private folder that holds the hand-over while the client runs. None for a resume."""
    files: Mapping[Path, str] = field(default_factory=dict)
    """What must be written first."""


@dataclass(frozen=True)
class Starter:
    """What we know of one client's command."""

    command: str
    title: str
    anew: Callable[[str, str, str], Start]
    """From a folder, the first prompt and the hand-over."""
    resumed: Callable[[Conversation, str], Start | None]
    """From its conversation and the folder in which that began. None if it cannot resume whole."""


def _new_parcel(parent: Path) -> Path:
    return parent / f"{PARCEL_PREFIX}{secrets.token_hex(6)}"


def _claude_anew(folder: str, prompt: str, handover: str) -> Start:
    parcel = _new_parcel(Path(tempfile.gettempdir()))
    file = parcel / "handover.txt"
    arguments = (f"--append-system-prompt-file={file}", "--", prompt)
    return Start(arguments, folder, parcel, {file: handover})


def _claude_resumed(conversation: Conversation, began_in: str) -> Start | None:
    """Claude Code looks for a session only among those that began in its working folder."""
    name = re.sub("[^a-zA-Z0-9]", "-", began_in)
    if len(name) > _CLAUDE_NAME_CHARS:
        name = f"{name[:_CLAUDE_NAME_CHARS]}*"
    if not any(_home("claude-code").glob(f"projects/{name}/{conversation.session}.jsonl")):
        return None
    return Start(("--resume", conversation.session, "--", _RESUME_PROMPT), began_in)


def _codex_anew(folder: str, prompt: str, handover: str) -> Start:
    """Codex attaches no file to a prompt, but it does attach a skill that the prompt names.

    A profile could hold the text too, but Codex would save the user's settings into it.
    """
    parcel = _new_parcel(_home("codex") / "skills")
    front_matter = f"---\nname: {parcel.name}\ndescription: Where earlier work stands.\n---\n"
    files = {
        parcel / "SKILL.md": front_matter + handover,
        # Keeps it from being offered to the user's other sessions.
        parcel / "agents" / "openai.yaml": "policy:\n  allow_implicit_invocation: false\n",
    }
    return Start(("--", f"{prompt} ${parcel.name}"), folder, parcel, files)


def _codex_resumed(conversation: Conversation, began_in: str) -> Start | None:
    if not any(_home("codex").glob(f"sessions/**/rollout-*{conversation.session}.jsonl*")):
        return None
    arguments = ("resume", conversation.session, "--", _RESUME_PROMPT)
    return Start(arguments, conversation.folder or began_in)


def _gemini_anew(folder: str, prompt: str, handover: str) -> Start:
    """Outside the project, Gemini attaches a file unasked only from its folder for that project."""
    own_folder = _gemini_folder(folder)
    parcel = _new_parcel(own_folder)
    file = parcel / "handover.txt"
    files = {file: handover}
    if not (own_folder / ".project_root").exists():
        files[own_folder / ".project_root"] = os.path.realpath(folder)
    mention = f'"{file}"' if sys.platform == "win32" else re.sub(r"[^\w/.-]", r"\\\g<0>", str(file))
    return Start((f"--prompt-interactive={prompt} @{mention}",), folder, parcel, files)


def _gemini_resumed(conversation: Conversation, began_in: str) -> Start | None:
    # When the user stops at a usage limit, Gemini drops that request and its work from the session.
    if conversation.ending == "limit":
        return None
    files = list(_gemini_folder(began_in).glob(f"chats/session-*-{conversation.session[:8]}.json*"))
    if not files or any(_GEMINI_PROMPT_AFTER_HOOK in file.read_bytes() for file in files):
        return None
    # Never add a prompt: Gemini would open a second file under this id, and later delete both.
    return Start((f"--resume={conversation.session}",), began_in)


def _gemini_folder(project: str) -> Path:
    """Gemini's own folder for a project. It adopts a new one whose `.project_root` names that."""
    home, wanted = _home("gemini-cli"), os.path.normcase(os.path.realpath(project))
    with contextlib.suppress(OSError, ValueError, KeyError, TypeError):
        name: str = json.loads((home / "projects.json").read_bytes())["projects"][wanted]
        return home / "tmp" / name
    for marker in home.glob("tmp/*/.project_root"):
        if os.path.normcase(os.fsdecode(marker.read_bytes()).strip()) == wanted:
            return marker.parent
    return home / "tmp" / f"project-{hashlib.sha256(os.fsencode(wanted)).hexdigest()[:8]}"


def _home(client: str) -> Path:
    return Path(preset(client).root)


STARTERS = {
    "claude-code": Starter("claude", "Claude Code", _claude_anew, _claude_resumed),
    "codex": Starter("codex", "Codex", _codex_anew, _codex_resumed),
    "gemini-cli": Starter("gemini", "Gemini CLI", _gemini_anew, _gemini_resumed),
}
