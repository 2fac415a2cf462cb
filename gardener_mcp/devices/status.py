"""The store's status together with its devices, for every door."""

from dataclasses import replace

from gardener_mcp.context import Context
from gardener_mcp.describe import minute
from gardener_mcp.devices import overview
from gardener_mcp.results import Devices, Status
from gardener_mcp.sources import liveness
from gardener_mcp.views.status import status as status_of_the_store

NEW_FILES = "New files have come. `gardener-mcp devices sync` takes them in now."


def status(context: Context) -> Status:
    state, found = status_of_the_store(context), standing(context)
    devices = found if found.folder else None
    return replace(state, devices=devices, problems=(*state.problems, *found.problems))


def standing(context: Context) -> Devices:
    """The overview, with how the worker's sharing fares. It writes nothing."""
    found = overview.overview(context)
    trouble = liveness.sharing_liveness(context.places.data_dir) if found.folder else None
    if trouble is None:
        return replace(found, notices=(NEW_FILES,) if found.untaken else ())
    since = minute(trouble.since or context.stamp())
    if trouble.state == "running":
        return replace(found, notices=(f"The worker has been catching up since {since}.",))
    if trouble.state == "stalled":
        problem = (
            f"The worker's sharing has not moved since {since}. Check the folder's drive. If "
            "that is well, restart your agents."
        )
    elif any(known in str(trouble.error) for known in found.problems):
        return found
    else:
        problem = f"{trouble.error} (Since {since}. `gardener-mcp devices sync` tries it now.)"
    return replace(found, problems=(*found.problems, problem))


def device_lines(found: Devices) -> list[str]:
    """Each device with when it was last heard, in two columns."""
    width = max((len(device.name) for device in found.devices), default=0)
    return [f"  {item.name:{width}}  {overview.heard_line(item)}" for item in found.devices]
