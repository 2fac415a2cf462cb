"""The page of the machines that share this memory."""

from gardener_mcp.devices.overview import came_late
from gardener_mcp.devices.status import next_steps, standing
from gardener_mcp.web.visit import Page, Visit


def devices(visit: Visit) -> Page:
    found = standing(visit.context)
    late = [device.id for device in found.devices if came_late(device)]
    return Page("devices", {"found": found, "late": late, "next_steps": next_steps(found)})
