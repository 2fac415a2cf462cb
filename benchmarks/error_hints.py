"""What the hook would have said after each error of the real sessions.

usage: python benchmarks/error_hints.py CLONES

It uses the sessions of real_search.py. For the method, see docs/reference/benchmarks.md.
"""

import argparse
import contextlib
import tempfile
import textwrap
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from unittest import mock

import real_search
import unasked

from gardener_mcp.context import Caller, make_context
from gardener_mcp.hints.errors import hint_for_error
from gardener_mcp.store.retrieval import past_errors
from gardener_mcp.store.tables import ids


def only_errors_before(stamp):
    find = past_errors.errors_with
    return mock.patch.object(
        past_errors, "errors_with", lambda *given: [e for e in find(*given) if e.time < stamp]
    )


def replay(context):
    errors = context.store.observed.rows(
        "SELECT e.meta ->> 'command', e.content, e.created, t.project, t.session FROM everything e "
        f"JOIN threads t ON t.id = {ids.thread_sql('e.id')} "
        "WHERE e.meta ->> 'kind' = 'error' ORDER BY e.created"
    )
    told, hints = defaultdict(set), 0
    for command, error, stamp, project, session in errors:
        asking = context.acting_as(replace(context.caller, project=project, session=session))
        with only_errors_before(stamp):
            hint = hint_for_error(asking, command, error, told[session])
        if hint:
            hints += 1
            told[session].update(hint.subjects)
            print(f"$ {command}\n{error}\n{textwrap.indent(hint.text, '    ')}\n")
    print(f"{hints} hints for {len(errors)} errors")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("clones", type=Path, help="a folder with a mirror at each OWNER+NAME/repo")
    parser.add_argument("--manifest", type=Path, default=real_search.DATA / "manifest.json")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch).resolve()
        originals, store = folder / "originals", folder / "store"
        real_search.lay_out(args.manifest, args.clones, originals)
        unasked.move_into_repositories(originals, folder)
        real_search.index(folder / "sessions", store)
        caller = Caller(author="benchmark", is_owner=False)
        with contextlib.closing(make_context(caller, store / "garden", store / "data")) as context:
            replay(context)


if __name__ == "__main__":
    main()
