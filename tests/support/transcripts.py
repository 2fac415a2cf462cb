"""Write transcripts, and read them as the indexer does."""

import json
import shutil
from dataclasses import asdict
from itertools import islice
from pathlib import Path

import apsw

from gardener_mcp.base.user_folders import application_folders
from gardener_mcp.sources.transcripts import open_scan

SAMPLES = Path(__file__).parents[1] / "fixtures" / "agents"


class Index:
    """Upserts turns and actions by key, and keeps each file's position as JSON."""

    def __init__(self, format="claude_code", **options):
        self.options = {"format": format, **options}
        self.turns = {}
        self.actions = {}
        self.headings = {}
        self.positions = {}

    def refresh(self, path, limit=None):
        saved = self.positions.get(path)
        with open_scan(str(path), self.options, saved and json.loads(saved)) as scan:
            self.latest = list(islice(scan, limit))
            self.positions[path] = json.dumps(scan.position())
        self.scan = scan
        for event in self.latest:
            stored = self.actions if "kind" in (event.details or ()) else self.turns
            if event.text and not (event.provisional and event.key in stored):
                stored[event.key] = event
        for session, heading in scan.headings.items():
            said = {key: value for key, value in asdict(heading).items() if value}
            if heading.ending:
                said["reason"] = heading.reason
            stored = self.headings.setdefault(session, {})
            if heading.claimed:
                said["claimed"] = list(dict.fromkeys(stored.get("claimed", []) + heading.claimed))
            stored.update(said)
        return self

    @property
    def texts(self):
        return [turn.text for turn in self.turns.values()]


def jsonl(*records):
    lines = (json.dumps(record, ensure_ascii=False, separators=(",", ":")) for record in records)
    return "".join(f"{line}\n" for line in lines).encode()


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return path


def append(path, content):
    with path.open("ab") as file:
        file.write(content)


def claude(number, content=None, role="user", **fields):
    return {
        "type": role,
        "message": {"role": role, "content": f"turn {number}" if content is None else content},
        "uuid": f"00000000-0000-4000-8000-{number:012}",
        "sessionId": "garden",
        **fields,
    }


def run_sql(path, script, values=None):
    connection = apsw.Connection(str(path))
    connection.execute(script, values).fetchall()
    connection.close()


def copy_sample_home(home):
    """Fill a home folder with every agent's files, building the databases from their scripts."""
    shutil.copytree(SAMPLES / "home", home, dirs_exist_ok=True)
    for script in list(home.rglob("*.sql")):
        run_sql(database_of(script), script.read_text(encoding="utf-8"))
    return home


def install_sample_agents(home):
    """The sample home, with Cursor's database where Cursor keeps it on this system."""
    copy_sample_home(home)
    usual_place = application_folders("Cursor")[0]
    usual_place.parent.mkdir(parents=True, exist_ok=True)
    (home / ".config" / "Cursor").rename(usual_place)


def database_of(script):
    return script.with_suffix("" if script.stem.endswith(".vscdb") else ".db")
