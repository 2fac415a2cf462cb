"""The store's status together with its devices, for every door."""

from dataclasses import replace
from datetime import datetime

from gardener_mcp.base.progress import Progress
from gardener_mcp.context import Context
from gardener_mcp.conversations.phrases import ago
from gardener_mcp.describe import count, minute
from gardener_mcp.devices import overview
from gardener_mcp.results import Device, Devices, Status
from gardener_mcp.sources import liveness
from gardener_mcp.views.status import status as status_of_the_store


def status(context: Context) -> Status:
    state, found = status_of_the_store(context), standing(context)
    devices = found if found.folder else None
    return replace(state, devices=devices, problems=(*state.problems, *found.problems))


def standing(context: Context, progress: Progress | None = None) -> Devices:
    """The devices, with how the worker's sharing fares. Nothing is taken in or sent.

    The owner gets a fresh look at the folder. An agent and a read-only store get the last one.
    """
    if context.places.shares and context.caller.is_owner and not context.store.read_only:
        from gardener_mcp.devices import rounds

        found = rounds.look(context, progress)
    else:
        found = overview.overview(context)
    trouble = liveness.sharing_liveness(context.places.data_dir) if found.folder else None
    if trouble is None:
        return found
    since = minute(trouble.since or context.stamp())
    if trouble.state == "running":
        notice = f"The worker has been catching up since {since}."
        return replace(found, notices=(*found.notices, notice))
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


def device_lines(found: Devices, now: datetime) -> list[str]:
    """Each device with how it stands, in two columns."""
    width = max((len(device.name) for device in found.devices), default=0)
    return [f"  {item.name:{width}}  {device_state(item, now)}" for item in found.devices]


def device_state(device: Device, now: datetime) -> str:
    """Such as "last heard 3 hours ago; 1 file missing"."""
    facts = ["this device"] if device.is_this else ["left"] if device.has_left else []
    if device.is_this:
        facts += [f"last sent {ago(device.last_wrote, now)}"] if device.last_wrote else []
    elif device.last_heard:
        facts.append(f"last heard {ago(device.last_heard, now)}")
    else:
        facts.append("not heard yet, but known to the others")
    if overview.came_late(device):
        facts.append(f"written {minute(str(device.last_wrote))} by its own clock")
    if missing := sum(last - first + 1 for first, last in device.missing):
        facts.append(f"{count(missing, 'file')} missing")
    return "; ".join(facts)


def next_steps(found: Devices) -> list[str]:
    """What is still to be done, though nothing is wrong."""
    lines = []
    if found.untaken:
        lines.append("New files have come. `gardener-mcp devices sync` takes them in now.")
    if found.has_unsent:
        lines.append("Some work here is not sent yet. `gardener-mcp devices sync` sends it now.")
    if len(found.devices) == 1 and not (found.untaken or found.problems):
        lines.append(
            "No other device has been heard yet. Run `gardener-mcp devices join FOLDER` there, "
            "with the key that `gardener-mcp devices key` prints here."
        )
    return lines
