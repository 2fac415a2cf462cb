"""What the agents asked to have written and what they were told, to be held against the store.

A *fact* is one thing that a write leaves behind, such as ("note", task, text). No two writes
have a fact in common.
"""

import collections

from gardener_mcp.core import garden_over
from gardener_mcp.store.upkeep import moving

ACKNOWLEDGED, REFUSED, UNANSWERED = "acknowledged", "refused", "unanswered"
JOURNAL = "journal-"
"""How the names of the entries that are appended to begin."""


def stored_facts(context):
    garden, facts = garden_over(context), collections.Counter()
    for name in moving.written_names(context.store):
        if name.startswith(JOURNAL):
            facts.update(("line", name, line) for line in garden.get(name).content.splitlines())
            continue
        entry = garden.get(name)
        if entry is None:
            entry = garden.get(name, revision=1)
            facts["forgotten", name] += 1
        facts[entry.type, entry.content] += 1
        if entry.type == "task":
            facts.update({("status", name, old.meta["status"]) for old in garden.history(name)})
            facts.update(("note", name, note["text"]) for note in entry.meta.get("log", ()))
    return facts


def problems(writes, stored):
    """What is wrong with the stored facts. `writes` has the outcome and the facts of each."""
    found = []
    for outcome, facts in writes:
        counts = {stored[fact] for fact in facts}
        allowed = {ACKNOWLEDGED: [{1}], REFUSED: [{0}], UNANSWERED: [{0}, {1}]}[outcome]
        if counts not in allowed:
            times = [f"{stored[fact]} of {fact!r:.80}" for fact in facts]
            found.append(f"A write was {outcome}, and the store has {', '.join(times)}")
    unasked = stored.keys() - {fact for _, facts in writes for fact in facts}
    return found + [f"Nobody wrote {fact!r:.80}" for fact in unasked]
