"""What this device took out of the folder for an exclusion, and must put back when that ends.

Counting it as unsent is not enough, since any file that holds it counts it as sent again. Such a
file may be an old one that its writer has replaced, trusting this device's file in turn. So the
debt is kept apart, in `user.db`, where it also outlasts a loss of `observed.db`.
"""

from collections.abc import Collection, Mapping

from gardener_mcp.context import Context
from gardener_mcp.devices.cargo import Cargo
from gardener_mcp.store.tables import sharing


def exclusions_in_force(context: Context) -> set[str]:
    """The excluded folders, and "actions" if those stay out."""
    exclusions = context.exclusions.current()
    return {*exclusions.folders, "actions"} if exclusions.actions else set(exclusions.folders)


def note(context: Context, cargo: str, digests: Collection[str]) -> None:
    """Note that a cargo takes these things out of this device's files."""
    sharing.add_debts(context.store, cargo, exclusions_in_force(context), digests)


def call_in(context: Context, cargoes: Mapping[str, Cargo]) -> None:
    """Between intake and sending, count as unsent what an exclusion took out that has ended."""
    for name, exclusion in sharing.debt_causes(context.store):
        if name in cargoes and exclusion not in exclusions_in_force(context):
            cargoes[name].count_as_unsent(sharing.debts(context.store, name, exclusion))
            sharing.drop_debts(context.store, name, exclusion)
