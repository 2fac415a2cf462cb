"""Working in folders that come and go, and reading the store through every way out."""

import json
import re
import time
from datetime import UTC, datetime
from pathlib import Path

from gardener_mcp import NotFoundError
from gardener_mcp.transfer.exporting import export
from support.doors import write_config
from support.sessions import Session


def exclude(*folders):
    write_config(f"exclude_projects = {json.dumps(list(map(str, folders)))}")


def claude_folder(folder):
    """Where Claude Code keeps the transcripts and the memory of a working folder."""
    return Path.home() / ".claude" / "projects" / re.sub(r"[^A-Za-z0-9]", "-", str(folder))


def work(folder, word):
    """Hold a conversation there, now. Whatever is made next is younger, by the disk's clock."""
    session = Session(
        f"s{sum(map(ord, word))}-{time.time_ns()}", folder, chats=claude_folder(folder)
    )
    say(session, word)
    return session


def say(session, word):
    session.record("user", f"Look after the {word}.", timestamp=datetime.now(UTC).isoformat())
    later, clock = time.time() + 0.002, Path.home() / "clock"
    while clock.touch() or clock.stat().st_ctime < later:
        pass


def exported(garden):
    path = Path.home() / "latest.jsonl"
    export(garden._context, path, observed=True, overwrite=True)
    return path.read_text(encoding="utf-8")


def replies(garden):
    """All that the reading operations say, as one text."""
    said = [garden.brief(), garden.status(), garden.trash(), *garden.find(limit=50)]
    said += garden.find(kind="conversation", limit=50)
    said += garden.find(kind=["command", "error", "edit", "summary"], limit=50)
    for conversation in garden.conversations(limit=50):
        said += [conversation, garden.get(conversation.name), garden.handover(conversation.name)]
    try:
        said.append(garden.handover())
    except NotFoundError as error:
        said.append(error)
    return "\n".join(map(repr, said))


def shown(garden, *words):
    """Those of the words that get out. A search, the other replies and an export must agree."""
    texts = replies(garden), exported(garden)
    found = [word for word in words if any(word in hit.content for hit in garden.find(word))]
    for text in texts:
        assert [word for word in words if word in text] == found
    return found
