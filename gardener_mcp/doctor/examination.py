"""Every check in turn. One that cannot run is a finding, and stops no other."""

import functools
from collections.abc import Iterator

from gardener_mcp.clients.catalogue import known_clients
from gardener_mcp.clients.launch import Probe
from gardener_mcp.context import Context
from gardener_mcp.describe import clip, count
from gardener_mcp.doctor.connections import check_clients
from gardener_mcp.doctor.finding import Finding
from gardener_mcp.entries import reading
from gardener_mcp.errors import ConfigError, GardenerError
from gardener_mcp.models import Refresh, Source
from gardener_mcp.paths import shorten
from gardener_mcp.run.approvals import Approval, approval_of
from gardener_mcp.sources import refresh, registry

_SECONDS_PER_SOURCE = 2


def examine(context: Context, probe: Probe, *, repair: bool = False) -> Iterator[Finding]:
    checks = [
        ("Store", _store(context)),
        ("Config", _config(context)),
        ("Clients", check_clients(known_clients(), context.places, functools.cache(probe))),
        ("Sources", _sources(context)),
        ("Approvals", _approvals(context)),
    ]
    for subject, findings in [("Repair", _repair(context))] * repair + checks:
        try:
            yield from findings
        except (GardenerError, OSError) as error:
            remedy = "Mend that, then run `gardener-mcp doctor` again."
            yield Finding("fault", subject, f"could not be completed: {error}", remedy)


def _repair(context: Context) -> Iterator[Finding]:
    from gardener_mcp.store import health

    for step in health.repair(context.store) or ["nothing needed it"]:
        yield Finding("ok", "Repair", step)


def _store(context: Context) -> Iterator[Finding]:
    from gardener_mcp.store import health

    place = shorten(context.places.data_dir)
    if not context.places.data_dir.exists():
        yield Finding("note", "Store", f"{place} does not exist yet.", "Run `gardener-mcp setup`.")
        return
    faults = health.check(context.store)
    for fault in faults:
        yield Finding("fault", "Store", f"{shorten(fault.file)}: {fault.problem}", fault.remedy)
    if not faults:
        yield Finding("ok", "Store", f"{place} is sound")


def _config(context: Context) -> Iterator[Finding]:
    path = context.places.config
    try:
        context.config()
    except ConfigError as error:
        remedy = f"Edit {shorten(path)}, or move it away to get the defaults."
        yield Finding("fault", "Config", str(error), remedy)
    else:
        state = "is valid" if path.exists() else "is absent, so the defaults apply"
        yield Finding("ok", "Config", f"{shorten(path)} {state}")


def _sources(context: Context) -> Iterator[Finding]:
    if not context.store.user.path.exists():
        return
    for source in registry.listing(context):
        subject = f"Source {source.id}"
        if source.waiting:
            text = f"was added by {source.author} and waits for you."
            remedy = f"Review it with `gardener-mcp observe-source approve {source.id}`."
            yield Finding("note", subject, text, remedy)
            continue
        # Only reading a source shows whether it can be read now.
        result = refresh.refresh(context, source.id, seconds=_SECONDS_PER_SOURCE)[source.id]
        now = registry.report(context, registry.require(context, source.id))
        yield from _source_findings(subject, now, result)


def _source_findings(subject: str, source: Source, result: Refresh) -> Iterator[Finding]:
    entries = count(source.entries, "entry", "entries")
    if result.errors:
        more = f" ({len(result.errors) - 1:,} more)" if len(result.errors) > 1 else ""
        remedy = (
            f"Make that readable and run `gardener-mcp observe-source refresh {source.id}`, or "
            f"stop reading it with `gardener-mcp observe-source remove {source.id}`."
        )
        text = clip(result.errors[0], 400) + more
        yield Finding("note" if result.skipped else "fault", subject, text, remedy)
    elif not result.complete:
        remedy = f"`gardener-mcp observe-source refresh {source.id}` finishes it now."
        yield Finding("note", subject, f"{entries}, and is still being indexed.", remedy)
    elif source.files and not source.entries:
        text = f"no turn was found in its {count(source.files, 'transcript')}."
        remedy = "If they hold conversations, check the source's format, or upgrade gardener-mcp."
        yield Finding("note", subject, text, remedy)
    else:
        yield Finding("ok", subject, entries)
    if source.cloud_alerts:
        text = f"{count(source.cloud_alerts, 'secret')} found in a cloud folder."
        yield Finding("note", subject, text, "Replace them: they have left this machine.")


def _approvals(context: Context) -> Iterator[Finding]:
    try:
        names = context.config().run_allow
    except ConfigError:
        return  # Reported as the config's fault.
    for name in names:
        tool, subject = reading.get(context, name), f"Tool {name}"
        deny = f"`gardener-mcp deny {name}`"
        if tool is None or tool.type != "tool":
            yield Finding("fault", subject, "is approved, but no such tool exists.", f"Run {deny}.")
        elif approval_of(context, tool) is Approval.CHANGED:
            remedy = f"Review the change with `gardener-mcp allow {name}`, or run {deny}."
            yield Finding("fault", subject, "changed since you approved it, so cannot run.", remedy)
        else:
            yield Finding("ok", subject, "is approved as it stands")
