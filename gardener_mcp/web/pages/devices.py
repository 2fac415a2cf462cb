"""The page of the machines that share this memory."""

from gardener_mcp.devices.status import standing
from gardener_mcp.web.visit import Page, Visit


def devices(visit: Visit) -> Page:
    return Page("devices", {"found": standing(visit.context)})
