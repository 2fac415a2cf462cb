"""A page of hits as text, for MCP and the command line alike."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from gardener_mcp import describe
from gardener_mcp.base.paths import is_same_path
from gardener_mcp.context import Context
from gardener_mcp.describe import clip, minute
from gardener_mcp.models import CONVERSATION, Entry, Hit, Hits
from gardener_mcp.projects import label
from gardener_mcp.search.page import missing_notice
from gardener_mcp.views.findings import Finding, Header, findings

NEAREST = 3
"""How many hits are offered for a topic that is not stored."""
# Lengths in characters.
_TITLE, _PROJECT, _WHOLE_MEMORY = 60, 200, 900


class Block(NamedTuple):
    """The lines of one hit. Stored text starts no line, so it cannot pass for a heading."""

    heading: str
    """All hits of a conversation have the same."""
    lines: list[str]


def blocks(context: Context, hits: Sequence[Hit]) -> list[Block]:
    """A block for each hit, best first."""
    projects = {path: clip(label(path), _PROJECT) for path in {hit.project for hit in hits}}
    return [_block(finding, projects) for finding in findings(context, hits)]


def entry_block(entry: Entry, text: str) -> Block:
    """The block of a hit that stands by itself."""
    return Block(f"{entry.name} | {describe.origin(entry)}", [f"  {text}"] if text else [])


def memory_block(hit: Hit) -> Block:
    """A memory is shown whole, unless it is long."""
    if hit.is_masked_late:
        return entry_block(hit, f"{hit.snippet} [get has all of this long text]")
    text = describe.titled(hit)
    if len(text) <= _WHOLE_MEMORY:
        return entry_block(hit, clip(text, _WHOLE_MEMORY))
    return entry_block(hit, f"{hit.snippet} [get has all {len(hit.content):,} characters]")


def grouped(page: Sequence[Block]) -> list[Block]:
    """Each heading once, where its best hit stands, with the lines of all its hits."""
    groups: dict[str, list[str]] = {}
    for heading, lines in page:
        groups.setdefault(heading, []).extend(lines)
    return [Block(*group) for group in groups.items()]


def offered(hits: Hits) -> Sequence[Hit]:
    """The hits that are worth showing."""
    return hits[:NEAREST] if hits.is_absent else hits


def denial(hits: Hits, *, is_filtered: bool, offset: int = 0) -> str:
    """The opening of a reply that does not have what was asked for; otherwise nothing."""
    if offset and not hits:
        return "No hits. That was the last page."
    topic = " on this topic" if hits else ""
    if is_filtered:
        advice = "Try other or fewer words, or drop a filter."
        return _denial(hits, f"No hits{topic} with these filters.", advice)
    return _denial(hits, f"No hits{topic}.", "Try other or fewer words.")


def memory_denial(hits: Hits) -> str:
    """As `denial`, for a search of the memories alone."""
    return _denial(hits, "No memory matches.", "")


def _denial(hits: Hits, opening: str, advice: str) -> str:
    if not is_denied(hits):
        return ""
    missing = missing_notice(hits.missing) if hits.missing else ""
    closing = "These are only the nearest:" if hits else advice
    return " ".join(sentence for sentence in (opening, missing, closing) if sentence)


def is_denied(hits: Hits) -> bool:
    return hits.is_absent or not hits


def notices(hits: Hits) -> list[str]:
    """What the search has to say, without what `denial` says."""
    said = missing_notice(hits.missing) if is_denied(hits) else None
    return [notice for notice in hits.notices if notice != said]


def _block(finding: Finding, projects: Mapping[str | None, str]) -> Block:
    hit, text, header, asides, is_repeat = finding
    if header is None:
        return entry_block(hit, text)
    heading = _heading(header, projects)
    if hit.meta["role"] == CONVERSATION:
        return Block(heading, _about_the_whole(hit, text))
    line = f"  {hit.name} | {_label(hit, header.best, projects)}: {text}"
    further = [f"    {aside.label}: {aside.text}" for aside in asides]
    return Block(heading, [] if is_repeat else [line, *further])


def _heading(header: Header, projects: Mapping[str | None, str]) -> str:
    best = header.best
    agent = best.author + describe.on_device(best.device)
    facts = [header.name, f'"{clip(header.title, _TITLE)}"', agent, minute(best.updated)]
    gone = ["gone from its source"] if best.meta.get("gone") else []
    return " | ".join([*facts, projects[best.project], *gone])


def _label(hit: Hit, best: Hit, projects: Mapping[str | None, str]) -> str:
    """What a hit is, with what sets it apart from the best hit of its conversation."""
    facts = [describe.what_it_is(hit).removesuffix(" turn")]
    if hit.updated[:10] != best.updated[:10]:
        facts.append(hit.updated[:10])
    if hit.device != best.device:
        facts.append(describe.on_device(hit.device).strip() or "on this device")
    if not is_same_path(hit.project, best.project):
        facts.append(projects[hit.project])
    return " | ".join(facts)


def _about_the_whole(conversation: Hit, match: str) -> list[str]:
    """How a conversation ended, and its best match if that is not its title."""
    if "turns" not in conversation.meta:
        return []
    turns = describe.count(conversation.meta["turns"], "turn")
    return [f"  {describe.what_it_is(conversation)}, {turns}{match and f': {match}'}"]
