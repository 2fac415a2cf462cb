"""Memos, lessons and session reports: storing, recalling and fading them."""

import json
import os
import re
from dataclasses import replace
from datetime import timedelta
from typing import Any

from gardener_mcp import projects
from gardener_mcp.base import limits
from gardener_mcp.base.clock import from_stamp
from gardener_mcp.base.paths import is_same_path
from gardener_mcp.context import Context
from gardener_mcp.describe import clip
from gardener_mcp.entries import anchoring, fading, pins, reading, trash, writing
from gardener_mcp.errors import InvalidInputError, StoreError
from gardener_mcp.models import MEMORY_TYPES, WRITTEN_TYPES, Entry, Hits
from gardener_mcp.policy import checks
from gardener_mcp.policy.checks import Names, shown
from gardener_mcp.policy.secrets import mask
from gardener_mcp.results import Consolidation
from gardener_mcp.search import glance
from gardener_mcp.search.engine import find
from gardener_mcp.search.parse.filters import Filters
from gardener_mcp.store.tables import written

KINDS = {"memo": "memory", "lesson": "lesson", "session": "session"}
_FACT_TYPES = (*MEMORY_TYPES, "knowledge")
_CLOSE_SHARE = 0.5
_LEAST_SHARE_OF_ONE = _CLOSE_SHARE / (2 - _CLOSE_SHARE)
"""How much of a text a close one holds at least: so much if it has no other words."""
_WORD = r"[\u3040-\u9fff\uac00-\ud7af]|[^\W_\u3040-\u9fff\uac00-\ud7af]+"
"""Compiled when first used, since that takes milliseconds."""


def remember(
    context: Context,
    text: str,
    kind: str = "memo",
    *,
    title: str | None = None,
    severity: str | None = None,
    tags: Names | None = None,
    pinned: bool | None = None,
    project: object = None,
    replaces: Names | None = None,
) -> Entry:
    """Store a memo, lesson or session report under a new name, and retire what it replaces."""
    kind = checks.check_choice(kind, "kind", KINDS)
    title = " ".join(checks.check_text(title or "", "title", limits.NAME_CHARS).split())
    text = checks.check_text(text, "text").strip() or title
    if not text:
        raise InvalidInputError("text is empty. Say what should be remembered.")
    meta: dict[str, Any] = {"title": title} if title else {}
    if severity:
        meta["severity"] = checks.check_choice(severity, "severity", fading.SEVERITIES)
    elif kind == "lesson":
        meta["severity"] = "medium"
    tag_list = checks.check_tags(tags or ())
    outdated = _outdated_names(context, replaces)
    target = projects.for_writing(context, project)
    start = fading.starting_weight(KINDS[kind], meta)

    with context.store.user.write():
        if kind == "session":
            _consolidate_if_due(context)
        if twin := _twin(context, KINDS[kind], text, title, target):
            entry = _repeat(context, twin, start, tag_list, pinned, severity)
            entry = entry.noting(*writing.masking_notice(mask(text).families))
        else:
            entry = writing.put(
                context,
                _free_name(context, kind, title),
                text,
                KINDS[kind],
                tag_list,
                meta | {"weight": start, "replaces": outdated or None},
                pinned,
                project=project,
            )
        for name in outdated:
            if name != entry.name:
                _retire(context, name, entry)
                entry = entry.noting(f"{name} is retired; its history is kept.")
    return entry


def refile(context: Context, name: str, project: object) -> Entry:
    """Put a memory into another project. No update moves an entry, so a copy there replaces it."""
    target = projects.for_writing(context, project)
    with context.store.user.write():
        old = reading.require(context, name)
        if is_same_path(old.project, target):
            return old
        kind = "lesson" if old.type == "lesson" else "memo"
        entry = writing.put(
            context,
            _free_name(context, kind, str(old.meta.get("title", ""))),
            old.content,
            old.type,
            old.tags,
            {**old.meta, "replaces": [old.name]},
            old.pinned,
            project=project,
            attachment=old.attachment,
        )
        _retire(context, old.name, entry)
    return entry.noting(
        f"It is in {projects.label(target)} now, under a new name. "
        f"{old.name} is in the trash, with its history."
    )


def close_entries(context: Context, entry: Entry) -> list[Entry]:
    """Existing facts that share most of their words with a new one, and so may be outdated."""
    words = _words(entry)
    if entry.type == "session" or not words:
        return []
    facts = Filters(("memory", "lesson", "knowledge"), project=entry.project or projects.GLOBAL)
    return [
        other
        for other in glance.sharing_words(context, words, _LEAST_SHARE_OF_ONE, facts, most=8)
        if other.name != entry.name and _overlap(words, _words(other)) >= _CLOSE_SHARE
    ][:3]


def is_stored_elsewhere(context: Context, query: str, project: object = None) -> bool:
    """Whether entries other than memories hold at least half of a query's words."""
    types = [item for item in WRITTEN_TYPES if item not in MEMORY_TYPES]
    if context.caller.sees_observed:
        types.append("observed")
    try:
        return glance.are_words_stored(context, query, Filters(types, project=project), 1 / 2)
    except StoreError:
        return False  # A damaged index of conversations must not keep memories from being recalled.


def recall(context: Context, query: str, limit: int = 5, *, project: object = None) -> Hits:
    """Live memories, or faded ones if none match. Those that answer gain weight."""
    if not checks.check_text(query, "query", limits.QUERY_CHARS).strip():
        raise InvalidInputError("recall needs words to look for. For an overview, use the brief.")
    # In an old store the faded far outnumber the live, and would crowd them out of one search.
    live_ones = Filters(MEMORY_TYPES, project=project, faded=False)
    faded = False if glance.are_words_stored(context, query, live_ones) else None
    hits = find(context, query, type=MEMORY_TYPES, project=project, limit=limit, faded=faded)
    if live := [hit for hit in hits if hit.meta.get("faded") is not True]:
        hits = hits.with_hits(live)
    elif hits:
        hits = hits.noting("Only faded memories matched.")
    if context.store.read_only or not hits or hits.is_absent:
        return hits
    try:
        return _boosted(context, hits)
    except StoreError as error:
        return hits.noting(f"Their weights could not be raised: {error}")


def _boosted(context: Context, hits: Hits) -> Hits:
    with context.store.user.write():
        # Weights are read again under the lock, so that simultaneous recalls all count.
        current = written.meta_of(context.store.user, [hit.name for hit in hits])
        patches = {
            name: fading.weight_patch(fading.weight_of(entry_type, json.loads(meta)) + fading.BOOST)
            for name, entry_type, meta in current
        }
        written.patch_meta(context.store.user, patches)
        anchoring.note_gain(context, patches)
    boosted = (hit.with_meta(writing.merged(hit.meta, patches.get(hit.name, {}))) for hit in hits)
    return hits.with_hits(boosted)


def consolidate(context: Context) -> Consolidation:
    """Let each live, unpinned memory lose one step of its weight."""
    patches = {}
    faded = 0
    with context.store.user.write():
        anchoring.note_step(context)
        for name, entry_type, meta_json in written.unpinned_meta(context.store.user, MEMORY_TYPES):
            meta = json.loads(meta_json)
            if meta.get("faded") is not True:
                weight = fading.weight_of(entry_type, meta) * fading.DECAY[entry_type]
                patches[name] = fading.weight_patch(weight)
                faded += bool(patches[name]["faded"])
        written.patch_meta(context.store.user, patches)
        context.store.user.set_property(anchoring.LAST_STEP, context.stamp())
    return Consolidation(decayed=len(patches), faded=faded, kept=len(patches) - faded)


def _consolidate_if_due(context: Context) -> None:
    last = context.store.user.get_property(anchoring.LAST_STEP)
    # In either direction: a time in the future came from a wrong clock, and must not stop fading.
    if last is None or abs(context.now() - from_stamp(last)) >= timedelta(days=1):
        consolidate(context)


def _outdated_names(context: Context, replaces: Names | None) -> list[str]:
    if isinstance(replaces, str) and replaces.strip() and reading.get(context, replaces):
        return [replaces.strip()]  # One name, even if it holds a comma.
    return checks.check_names(replaces or (), "replaces")


def _twin(
    context: Context, entry_type: str, text: str, title: str, project: str | None
) -> Entry | None:
    """The stored memory that a new one would repeat exactly."""
    user = context.store.user
    # A report that matches an older one is still news: it is the latest now.
    same = written.with_content(user, entry_type, mask(text).text)
    if entry_type == "session":
        latest = written.visible_in(user, project, "session", 1, context.stamp())
        same = [entry for entry in latest if entry in same]
    for entry in same:
        is_here = is_same_path(entry.project, project)
        if is_here and entry.meta.get("title", "") == mask(title).text:
            return entry
    return None


def _repeat(
    context: Context,
    twin: Entry,
    start: float,
    tags: list[str],
    pinned: bool | None,
    severity: str | None,
) -> Entry:
    """Strengthen a memory that was given again, and add what is new about it."""
    weight = max(fading.weight_of(twin.type, twin.meta), start)
    written.patch_meta(context.store.user, {twin.name: fading.weight_patch(weight)})
    anchoring.note_gain(context, [twin.name])
    entry = writing.put(
        context,
        twin.name,
        tags=[*twin.tags, *tags],
        meta={"severity": severity.strip().lower()} if severity else None,
        pinned=pinned or None,
        project=twin.project or projects.GLOBAL,
    )
    entry = replace(entry, notices=("It was already stored; its weight is restored.",))
    return pins.with_notice(context, entry)


def _free_name(context: Context, kind: str, title: str) -> str:
    slug = "-".join(re.findall(r"[^\W_]+", mask(title).text.lower()))[:60].strip("-")
    is_named_by_title = bool(slug) and kind != "session"
    stem = f"{kind}/{slug if is_named_by_title else context.stamp()[:10]}"
    name = stem if is_named_by_title else None
    user = context.store.user
    while name is None or written.get(user, name) or written.in_trash(user, name):
        name = f"{stem}-{os.urandom(3).hex()}"
    return name


def _retire(context: Context, name: str, successor: Entry) -> None:
    entry = reading.require(context, name)
    if entry.type not in _FACT_TYPES:
        raise InvalidInputError(
            f"replaces names {shown(name)}, which has type {entry.type}, so nothing was stored. "
            f"It retires only {', '.join(_FACT_TYPES)} entries; use forget for others."
        )
    writing.require_project(context, entry, successor.project)
    trash.forget(context, name, replaced_by=successor.name, project=successor.project)


def _words(entry: Entry) -> dict[str, None]:
    """The distinct words of an entry's opening, in order. Numbers are what tends to change."""
    text = clip(f"{entry.meta.get('title', '')} {entry.content}", 600).casefold()
    return dict.fromkeys(word for word in re.findall(_WORD, text) if not word.isdigit())


def _overlap(ours: dict[str, None], theirs: dict[str, None]) -> float:
    """The share of words that two texts have in common, where a short word counts for little."""
    shared = sum(len(word) for word in ours if word in theirs)
    return 2 * shared / sum(len(word) for word in (*ours, *theirs))
