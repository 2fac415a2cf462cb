"""The kinds of things that travel. `devices/cargo.py` says what each must be able to do."""

from gardener_mcp.context import Context
from gardener_mcp.devices.cargo import Cargo
from gardener_mcp.devices.cargoes.claims import ClaimsCargo
from gardener_mcp.devices.cargoes.conversations import ConversationsCargo
from gardener_mcp.devices.cargoes.entries import EntriesCargo
from gardener_mcp.devices.cargoes.files import FilesCargo
from gardener_mcp.devices.cargoes.weights import WeightsCargo


def all_cargoes(context: Context) -> list[Cargo]:
    """Every cargo, in the order in which a round sends them. Each round makes them anew."""
    return [
        EntriesCargo(context),
        ClaimsCargo(context),
        WeightsCargo(context),
        ConversationsCargo(context),
        FilesCargo(context),  # Last: bytes wait for their entry, and must hold up nothing else.
    ]
