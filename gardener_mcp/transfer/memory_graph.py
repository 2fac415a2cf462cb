"""Reading the reference MCP memory server's `memory.jsonl`: an entry for each entity."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from gardener_mcp.base import limits
from gardener_mcp.base.clock import epoch_stamp
from gardener_mcp.base.decoding import decode_text
from gardener_mcp.errors import InvalidInputError
from gardener_mcp.files.names import readable
from gardener_mcp.models import Entry
from gardener_mcp.policy.checks import check_text
from gardener_mcp.transfer.json_lines import parsed
from gardener_mcp.transfer.records import Item, Record, Skip

AUTHOR = "mcp-memory"
RECORD_TYPES = ("entity", "relation")


@dataclass
class _Entity:
    where: str
    kind: str = ""
    facts: list[str] = field(default_factory=list)
    relations: list[str] = field(default_factory=list)


def read(path: Path) -> Iterator[Item]:
    """An entry for each entity. A relation goes into the one that it starts from."""
    entities: dict[str, _Entity] = {}
    for number, line in enumerate(decode_text(path.read_bytes()).split("\n"), 1):
        where = f"{path.name} line {number}"
        try:
            if line.strip():
                _add(entities, line, where)
        except InvalidInputError as error:
            yield Skip(where, str(error))
    for name, entity in entities.items():
        heading = f"{name} ({entity.kind})" if entity.kind else name
        points = (f"- {point}" for point in dict.fromkeys([*entity.facts, *entity.relations]))
        entry = Entry(
            name=" ".join(name.split()),
            content="\n".join([heading, *points]),
            tags=[entity.kind[: limits.TAG_CHARS]],
            meta={"source_ref": {"path": readable(str(path))}},
            author=AUTHOR,
            by_agent=True,
            updated=epoch_stamp(max(path.stat().st_mtime, 0)),
        )
        yield Record(entry, where=entity.where, is_ours=False)


def _add(entities: dict[str, _Entity], line: str, where: str) -> None:
    values = parsed(line)
    if values.get("type") == "relation":
        words = [check_text(values.get(key), key) for key in ("from", "relationType", "to")]
        entities.setdefault(words[0], _Entity(where)).relations.append(" ".join(words))
    elif values.get("type") == "entity":
        given = values.get("observations") or []
        items = given if isinstance(given, list) else [given]
        entity = entities.setdefault(check_text(values.get("name"), "name"), _Entity(where))
        entity.kind = str(values.get("entityType") or entity.kind)
        entity.facts += map(str, items)
    else:
        raise InvalidInputError("It is neither an entity nor a relation.")
