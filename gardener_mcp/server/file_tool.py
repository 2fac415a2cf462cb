"""The tool file: absorb, materialize, unkeep and sync, confined as an agent is."""

import os
import threading

from gardener_mcp.base.framing import frame
from gardener_mcp.base.paths import absolute, is_share
from gardener_mcp.errors import InvalidInputError
from gardener_mcp.files.report import describe_absorbed, describe_unkept
from gardener_mcp.policy.checks import check_choice, check_flag, check_text
from gardener_mcp.server import replies
from gardener_mcp.server.spec import Argument, Call, ToolSpec

_ACTIONS = ("absorb", "materialize", "unkeep", "sync")
_SYNC_SECONDS = 20


def _file(call: Call, action: str, path: str = "", name: str = "", keep: bool = False) -> str:
    action = check_choice(action, "action", _ACTIONS)
    if check_flag(keep, "keep") and action != "materialize":
        raise InvalidInputError(f"{action} takes no keep, so nothing was done. materialize does.")
    if action in ("absorb", "sync"):
        call.context.require_observed()  # Both reveal the garden's files.
    if action == "absorb":
        return _absorb(call, check_text(path, "path"), name or None)
    if path:
        raise InvalidInputError(
            f"{action} takes no path, so nothing was done. It works in the garden; materialize "
            "takes an entry's name and writes to .output/ there."
        )
    if action == "sync":
        return _sync(call)
    if not name:
        raise InvalidInputError(f"{action} needs the name of an entry. Find it first.")
    if action == "unkeep":
        return replies.lines(*map(describe_unkept, call.garden.unkeep(name)))
    written = call.garden.materialize(name, keep=keep)
    return replies.lines(
        f"{'Keeping' if keep else 'Wrote'} {written}", replies.notices(written.notices)
    )


def _absorb(call: Call, path: str, name: str | None) -> str:
    if not path:
        raise InvalidInputError("absorb needs the path of a file, such as ~/gardener/invoice.pdf.")
    # A server's working folder is often just /, so a relative path may also mean the garden.
    in_garden = call.context.places.home / path
    is_in_garden = not is_share(path) and os.path.lexists(in_garden)
    only_in_garden = is_in_garden and not os.path.lexists(absolute(path))
    entry = call.garden.absorb(in_garden if only_in_garden else path, name=name)
    return replies.lines(describe_absorbed(entry), replies.notices(entry.notices))


def _sync(call: Call) -> str:
    """Sync the garden for a limited time. The background worker finishes the rest."""
    from gardener_mcp.files.sync import sync

    out_of_time = threading.Event()
    timer = threading.Timer(_SYNC_SECONDS, out_of_time.set)
    timer.daemon = True
    timer.start()
    try:
        report = sync(call.context, stop=out_of_time)
    finally:
        timer.cancel()
    # What needs attention comes first, in case not all of it fits.
    changes = list(map(str, sorted(report.changes, key=lambda change: not change.notices)))
    shown = replies.fitting(changes, reserved=len(report.summary()))
    return replies.lines(
        report.summary(),
        frame("\n".join(shown)) if shown else None,
        f"And {len(changes) - len(shown)} more." if len(shown) < len(changes) else None,
    )


FILE = ToolSpec(
    name="file",
    description=(
        "absorb: store the file at path (PDF, Office...) for find. "
        "materialize: write entry to .output/ (meta.filename: x.pdf). "
        "sync: absorb .absorber/, index the rest."
    ),
    arguments={
        "action": Argument("string", choices=_ACTIONS),
        "path": Argument("string", "In allowed folders (default ~/gardener)"),
        "name": Argument("string"),
        "keep": Argument("boolean", "Follow the entry until unkeep"),
    },
    required=("action",),
    handler=_file,
    scope="write",
    removes=True,  # The originals in .absorber/.
)
