"""Every check in turn. One that cannot run is a finding, and stops no other."""

import contextlib
import functools
import os
from collections.abc import Iterable, Iterator

from gardener_mcp import access
from gardener_mcp.base.paths import shorten
from gardener_mcp.clients.catalogue import known_clients
from gardener_mcp.clients.launch import Probe
from gardener_mcp.context import Context
from gardener_mcp.describe import count, some_details
from gardener_mcp.doctor.connections import check_clients
from gardener_mcp.doctor.devices import check_devices
from gardener_mcp.doctor.finding import Finding
from gardener_mcp.doctor.location import check_location
from gardener_mcp.entries import reading
from gardener_mcp.errors import ConfigError, GardenerError, StoreError
from gardener_mcp.models import Source
from gardener_mcp.run.approvals import Approval, approval_of
from gardener_mcp.sources import refresh, registry
from gardener_mcp.store.db.failures import DamagedError

_SECONDS_PER_SOURCE = 2


def examine(context: Context, probe: Probe, *, repair: bool = False) -> Iterator[Finding]:
    """Run every check, and yield each finding once. With `repair`, mend the store first."""
    checks = [
        ("Store", _store(context)),
        ("Store", check_location(context.places)),
        ("Config", _config(context)),
        ("Tokens", _tokens(context)),
        ("Clients", check_clients(known_clients(), context.places, functools.cache(probe))),
    ]
    with contextlib.suppress(ConfigError):  # These would only repeat the config's fault.
        allowed = context.config().run_allow
        checks += [("Sources", _sources(context)), ("Approvals", _approvals(context, allowed))]
        checks.append(("Devices", check_devices(context)))
    if repair:
        checks.insert(0, ("Repair", _repair(context)))
    said: set[Finding] = set()
    for subject, findings in checks:
        try:
            for finding in findings:
                if finding not in said:
                    said.add(finding)
                    yield finding
        except (GardenerError, OSError) as error:
            if isinstance(error, DamagedError) and any(f.subject == "Store" for f in said):
                yield Finding("note", subject, "cannot be checked while the store is damaged.")
                continue
            remedy = "Mend that, then run `gardener-mcp doctor` again."
            yield Finding("fault", subject, f"could not be completed: {error}", remedy)


def _repair(context: Context) -> Iterator[Finding]:
    from gardener_mcp.search import semantic
    from gardener_mcp.store.upkeep import health

    for step in health.repair(context.store) or ["found nothing that it can mend."]:
        yield Finding("note", "Repair", step)
    # A rescued file may use the ids of lost rows again. The checks that follow report a failure.
    with contextlib.suppress(StoreError):
        semantic.erase_stale(context)


def _store(context: Context) -> Iterator[Finding]:
    from gardener_mcp.store.upkeep import health

    folder = context.places.data_dir
    place = shorten(folder)
    nearest = next(filter(os.path.lexists, (folder, *folder.parents)), folder)
    if not (os.path.isdir(nearest) and os.access(nearest, os.W_OK | os.X_OK)):
        text = f"{shorten(nearest)} is not a folder that you can write to."
        yield Finding("fault", "Store", text, "Mend that, or choose another with GARDENER_DATA.")
        return
    if nearest != folder:
        yield Finding("note", "Store", f"{place} does not exist yet.", "Run `gardener-mcp setup`.")
        return
    faults = health.check(context.store)
    for fault in faults:
        yield Finding("fault", "Store", fault.problem, fault.remedy)
    if not faults:
        yield Finding("ok", "Store", f"{place} is sound")
        notes = [*health.leftovers(context.store), *health.masked_by_upgrade(context.store)]
        for problem, remedy in notes:
            yield Finding("note", "Store", problem, remedy)


def _config(context: Context) -> Iterator[Finding]:
    path = context.places.config
    try:
        context.config()
    except ConfigError as error:
        remedy = "Edit it or move it away, then run this again to check sources and approvals."
        yield Finding("fault", "Config", str(error), remedy)
    else:
        state = "is valid" if path.exists() else "is absent: defaults apply"
        yield Finding("ok", "Config", f"{shorten(path)} {state}")


def _tokens(context: Context) -> Iterator[Finding]:
    if not (context.places.data_dir / access.FILE_NAME).exists():
        return
    try:
        yield Finding("ok", "Tokens", f"{len(access.listing(context))} for network clients")
    except ConfigError as error:
        yield Finding("fault", "Tokens", str(error), "Then check it: `gardener-mcp token list`.")


def _sources(context: Context) -> Iterator[Finding]:
    if not context.store.user.path.exists():
        return
    for source in registry.listing(context):
        if context.store.follows_sources and not source.waiting:
            # Only reading a source shows whether it can be read now.
            refresh.refresh(context, source.id, seconds=_SECONDS_PER_SOURCE)
        yield from _source_findings(registry.get(context, source.id))


def _source_findings(source: Source) -> Iterator[Finding]:
    if not source.troubles:
        yield Finding(
            "ok", "Source", f"{source.id} has {count(source.entries, 'entry', 'entries')}"
        )
    for trouble in source.troubles:
        details = f" ({', '.join(some_details(trouble, 1))})" if trouble.details else ""
        text = f"{source.id}: {trouble.text}{details}"
        yield Finding(trouble.level, "Source", text, trouble.remedy)


def _approvals(context: Context, names: Iterable[str]) -> Iterator[Finding]:
    for name in names:
        tool = reading.get(context, name)
        deny = f"`gardener-mcp deny {name}`"
        if tool is None or tool.type != "tool":
            yield Finding("fault", "Approval", f"{name} is no longer a tool.", f"Run {deny}.")
        elif approval_of(context, tool) is Approval.CHANGED:
            remedy = f"Review the change with `gardener-mcp allow {name}`, or run {deny}."
            yield Finding("fault", "Approval", f"{name} has changed, so it cannot run.", remedy)
        else:
            yield Finding("ok", "Approval", f"{name} is unchanged")
