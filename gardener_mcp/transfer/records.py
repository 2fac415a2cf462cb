"""An entry with its past, as it travels between stores, and its form as JSON."""

import re
from collections.abc import Callable, Collection, Generator, Iterable, Mapping
from dataclasses import asdict, dataclass, field, fields
from typing import Any, NamedTuple

from gardener_mcp.base.progress import Progress
from gardener_mcp.describe import is_counted
from gardener_mcp.errors import InvalidInputError
from gardener_mcp.models import Attachment, Entry, Forgotten
from gardener_mcp.policy.checks import shown
from gardener_mcp.store.folder import Store
from gardener_mcp.store.tables import ancestry, observed, tombstones, written
from gardener_mcp.store.tables.ancestry import Descent
from gardener_mcp.store.upkeep import moving

FORMAT_VERSION = 1
_FIELDS = tuple(item.name for item in fields(Entry) if item.compare)
UID = "[0-9a-f]{32}"

ReadBytes = Callable[[Attachment], Iterable[bytes]]


@dataclass(frozen=True)
class Record:
    """An entry with its history and, if it is in the trash, how it got there."""

    entry: Entry
    history: tuple[Entry, ...] = ()
    """Earlier revisions, oldest first."""
    forgotten: Forgotten | None = None
    where: str = ""
    """Its file or line, for the report."""
    is_ours: bool = True
    """False if another program wrote it, so that it has no revisions to compare."""
    read_bytes: ReadBytes = field(default=lambda _: (), compare=False)
    descents: Mapping[int, Descent] = field(default_factory=dict, compare=False)
    """How its versions follow from each other, by their numbers. Older exports do not say."""

    @property
    def versions(self) -> tuple[Entry, ...]:
        return *self.history, self.entry

    @property
    def attachments(self) -> list[Attachment]:
        return list(dict.fromkeys(item.attachment for item in self.versions if item.attachment))


class Tombstone(NamedTuple):
    """The hash of the name of an observed entry that was purged."""

    digest: str


class Skip(NamedTuple):
    """Something that could not be read."""

    where: str
    reason: str


Item = Record | Tombstone | Skip


def stored_record(store: Store, name: str) -> Record | None:
    """A written entry, live or forgotten."""
    trashed = written.in_trash(store.user, name)
    entry = trashed.entry if trashed else written.get(store.user, name)
    if entry is None:
        return None
    history = tuple(reversed(written.revisions(store.user, name)))
    forgotten = Forgotten(*trashed[1:]) if trashed else None
    return Record(entry, history, forgotten, descents=ancestry.descents(store.user, name))


def stored_items(
    store: Store,
    with_observed: bool,
    progress: Progress,
    excluded: Callable[[], Collection[str]] = frozenset,
) -> Generator[Record | Tombstone, None, None]:
    """All that an export holds. `excluded` names the forgotten rows that must not leave either."""
    names = moving.written_names(store)
    total = len(names) + (observed.count(store) if with_observed else 0)
    for done, name in enumerate(names, 1):
        if record := stored_record(store, name):
            yield record
        progress("export", done, total)
    if with_observed:
        buried = tombstones.load(store)
        with store.observed.read():
            done, hidden = len(names), excluded()
            for entry, is_buried in moving.observed_entries(store, buried):
                if entry.name in hidden:
                    continue
                yield Record(entry, forgotten=Forgotten() if is_buried else None)
                if is_counted(entry) and not is_buried:
                    done += 1
                progress("export", done, total)
        yield from map(Tombstone, sorted(buried))


def entry_to_json(entry: Entry) -> dict[str, Any]:
    values = {name: getattr(entry, name) for name in _FIELDS}
    return values | {"attachment": entry.attachment and asdict(entry.attachment)}


def _version_to_json(record: Record, version: Entry) -> dict[str, Any]:
    descent = record.descents.get(version.revision)
    return entry_to_json(version) | (descent._asdict() if descent else {})


def record_to_json(record: Record) -> dict[str, Any]:
    return _version_to_json(record, record.entry) | {
        "history": [_version_to_json(record, version) for version in record.history],
        "forgotten": record.forgotten and record.forgotten._asdict(),
    }


def record_from_json(values: Mapping[str, Any], where: str, read_bytes: ReadBytes) -> Record:
    """A record from an export. This checks only its shape; `admission` checks the values."""
    try:
        history = tuple(map(_entry_from_json, values.get("history") or ()))
        forgotten = Forgotten(**values["forgotten"]) if values.get("forgotten") else None
        descents = {
            version["revision"]: _descent_from_json(version)
            for version in (*(values.get("history") or ()), values)
            if {"revision", "uid", "parents"} <= version.keys()
        }
        entry = _entry_from_json(values)
        return Record(entry, history, forgotten, where, read_bytes=read_bytes, descents=descents)
    except (TypeError, ValueError, AttributeError, RecursionError) as error:
        raise InvalidInputError(f"It has not the fields of an entry ({error}).") from None


def _entry_from_json(values: Mapping[str, Any]) -> Entry:
    given = {name: values[name] for name in _FIELDS if values.get(name) is not None}
    if not isinstance(given.get("tags", []), list) or not isinstance(given.get("meta", {}), dict):
        raise TypeError("tags must be a list and meta an object")
    if "attachment" in given:
        given["attachment"] = Attachment(**given["attachment"])
    return Entry(**given)


def _descent_from_json(values: Mapping[str, Any]) -> Descent:
    uid, parents, appends = values["uid"], tuple(values["parents"]), values.get("appends")
    if not all(re.fullmatch(UID, each) for each in (*parents, *([uid] if uid != "" else []))):
        raise ValueError("a uid has 32 hexadecimal digits")
    return Descent(uid, parents, None if appends is None else bool(appends))


def require_known_version(version: object, where: str) -> None:
    if version != FORMAT_VERSION:
        raise InvalidInputError(
            f"{where} has export format {shown(version)}, and this gardener-mcp reads "
            f"{FORMAT_VERSION}. Upgrade gardener-mcp."
        )
