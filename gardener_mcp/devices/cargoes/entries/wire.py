"""Written entries as they travel. docs/reference/shared-folder.md describes each key."""

from collections.abc import Collection, Iterator
from typing import Annotated, Any

from pydantic import BaseModel, Field, ValidationError

from gardener_mcp.devices.cargoes.records import parsed
from gardener_mcp.devices.projects import ProjectMark, Projects
from gardener_mcp.models import Attachment, Forgotten
from gardener_mcp.store.tables.ancestry import Standing
from gardener_mcp.store.tables.changes import ABSENT, META, Change, Edit, Revision
from gardener_mcp.store.upkeep.erasure import links_in, without_links
from gardener_mcp.transfer.records import UID

Uid = Annotated[str, Field(pattern=f"^{UID}$")]
Reach = Annotated[int, Field(ge=0, le=2)]


class SentFields(BaseModel):
    """The fields that a revision set. One that is left out did not change."""

    type: str = ""
    tags: list[str] = []
    pinned: bool = False
    project: ProjectMark | None = None
    created: str = ""
    attachment: Attachment | None = None


class SentRevision(BaseModel):
    uid: Uid
    parents: list[Uid] = []
    updated: Annotated[str, Field(min_length=1)]
    author: str
    by_agent: bool = False
    device: str | None = None
    """Where it was made, if not on the sender."""
    pin_reach: Reach = 0
    fields: SentFields = SentFields()
    meta: dict[str, Any] = {}
    meta_removed: list[str] = []
    text: str | None = None
    text_added: str | None = None
    notes: list[Any] | None = None
    notes_added: list[Any] | None = None


class SentStanding(BaseModel):
    uid: Uid
    pin_reach: Reach = 0
    forgets: Annotated[int, Field(ge=0, lt=2**31)] = 0
    forgotten: str = ""
    forgotten_by: str = ""
    replaced_by: str | None = None


class SentEntry(BaseModel):
    """Parts of one entry that descend from the same roots."""

    name: str
    roots: Annotated[list[Uid], Field(min_length=1)]
    projects: list[ProjectMark] = []
    """Every project that the entry has been in."""
    links: dict[str, list[Uid]] = {}
    """The roots of the entries that these parts name."""
    revisions: list[SentRevision] = []
    standings: list[SentStanding] = []

    def targets(self) -> set[str]:
        """The names of the entries that these parts link to."""
        names = {name for revision in self.revisions for name in links_in(revision.meta)}
        return names | {item.replaced_by for item in self.standings if item.replaced_by}

    def cut_links(self, targets: Collection[str]) -> None:
        self.links = {name: roots for name, roots in self.links.items() if name not in targets}
        for revision in self.revisions:
            left = without_links(revision.meta, targets)
            revision.meta_removed += [key for key in revision.meta if key not in left]
            revision.meta = left
        for standing in self.standings:
            if standing.replaced_by in targets:
                standing.replaced_by = None


class SentParcel(BaseModel):
    purged: list[Uid] = []
    entries: list[Any] = []
    """Each is checked on its own, so that a faulty one does not take the others with it."""

    def readable_entries(self) -> Iterator[SentEntry | None]:
        for values in self.entries:
            try:
                yield SentEntry.model_validate(values)
            except ValidationError:
                yield None


def read(content: bytes) -> SentParcel:
    return parsed(SentParcel, content, "entries")


def to_bytes(purged: list[str], entries: list[SentEntry]) -> bytes:
    values = [as_json(entry) for entry in entries]
    return SentParcel(purged=purged, entries=values).model_dump_json(exclude_defaults=True).encode()


def as_json(entry: SentEntry) -> dict[str, Any]:
    """An entry without what goes without saying. But to set a field to its default is a change."""
    values = entry.model_dump(mode="json", exclude_defaults=True)
    for revision, sent in zip(entry.revisions, values.get("revisions", ()), strict=True):
        if revision.fields.model_fields_set:
            sent["fields"] = revision.fields.model_dump(mode="json", exclude_unset=True)
    return values


def from_revision(revision: Revision, projects: Projects) -> SentRevision:
    fields, text, notes = revision.change
    meta = {key.removeprefix(META): fields[key] for key in fields if key.startswith(META)}
    plain = {key: fields[key] for key in fields if key in SentFields.model_fields}
    if "project" in plain:
        plain["project"] = projects.mark_of(plain["project"])
    return SentRevision(
        uid=revision.uid,
        parents=list(revision.parents),
        updated=revision.updated,
        author=revision.author,
        by_agent=revision.by_agent,
        device=revision.device,
        pin_reach=revision.pin_reach,
        fields=SentFields(**plain),
        meta={key: value for key, value in meta.items() if value is not ABSENT},
        meta_removed=[key for key, value in meta.items() if value is ABSENT],
        text=text.value if text and not text.appends else None,
        text_added=text.value if text and text.appends else None,
        notes=notes.value if notes and not notes.appends else None,
        notes_added=notes.value if notes and notes.appends else None,
    )


def to_revision(sent: SentRevision, sender: str, projects: Projects) -> Revision:
    fields = {key: value for key, value in sent.fields if key in sent.fields.model_fields_set}
    if "project" in fields:
        fields["project"] = projects.project_for(sent.fields.project)
    fields |= {META + key: value for key, value in sent.meta.items()}
    fields |= {META + key: ABSENT for key in sent.meta_removed}
    text, notes = _edit(sent.text, sent.text_added), _edit(sent.notes, sent.notes_added)
    return Revision(
        sent.uid,
        tuple(sorted(set(sent.parents))),
        Change(fields, text, notes),
        sent.updated,
        sent.author,
        sent.by_agent,
        sent.device or sender,
        sent.pin_reach,
    )


def _edit(whole: Any, added: Any) -> Edit | None:
    if whole is not None:
        return Edit(whole)
    return Edit(added, appends=True) if added else None


def from_standing(uid: str, standing: Standing) -> SentStanding:
    at, by, replaced_by = standing.forgotten
    return SentStanding(
        uid=uid,
        pin_reach=standing.pin_reach,
        forgets=standing.forgets,
        forgotten=at,
        forgotten_by=by,
        replaced_by=replaced_by,
    )


def to_standing(sent: SentStanding) -> Standing:
    forgotten = Forgotten(sent.forgotten, sent.forgotten_by, sent.replaced_by)
    return Standing(sent.forgets, forgotten, sent.pin_reach)
