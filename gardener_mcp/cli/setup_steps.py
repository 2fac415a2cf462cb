"""What setup shows, asks and does, in order."""

import contextlib
import json
import shlex
import shutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import click

from gardener_mcp.base.paths import APP, Places, shorten
from gardener_mcp.cli.checklist import heading, paragraph, row
from gardener_mcp.cli.shell import Shell, confirm, progress_bars, say
from gardener_mcp.cli.sources import index_with_progress
from gardener_mcp.clients import histories, installer
from gardener_mcp.clients.catalogue import CLIENT_NAMES, Client
from gardener_mcp.clients.installer import Outcome
from gardener_mcp.clients.launch import Launch, this_installation, throwaway_warning
from gardener_mcp.clients.ledger import Ledger
from gardener_mcp.clients.wiring import SERVER
from gardener_mcp.context import Context
from gardener_mcp.describe import clip, count
from gardener_mcp.errors import ConfigError, GardenerError, RefusedError
from gardener_mcp.sources import registry
from gardener_mcp.store.db import snapshot
from gardener_mcp.store.db.failures import DamagedError
from gardener_mcp.store.db.locks import Lock
from gardener_mcp.transfer.folders import is_data_folder


@dataclass(frozen=True, kw_only=True)
class Options:
    named: bool
    dry_run: bool
    yes: bool

    @property
    def cannot_ask(self) -> bool:
        return not self.yes and not (sys.stdin and sys.stdin.isatty())


def connect(shell: Shell, clients: Sequence[Client], options: Options) -> bool:
    """False if there were clients and none could be connected."""
    context = shell.context
    clients = [client for client in clients if options.named or client.is_installed]
    launch, ledger = this_installation(context.places), Ledger.load(context.places.data_dir)
    plans = [installer.connect(client, launch, ledger, dry_run=True) for client in clients]
    names = [client.name for client in clients]
    presets = histories.missing(context, ledger, names, only=options.named)
    has_changes = bool(presets) or any(plan.changed for plan in plans)
    if has_changes:
        _show_plan(context.places, launch, plans, presets)
    if options.dry_run or (has_changes and options.cannot_ask):
        _prove_on_scratch_store()
        if not has_changes:
            _show_outcomes(plans, "connected")
    if not _agreed(options, has_changes):
        return True

    _prove(launch)  # First, so that no client is ever given a command that does not work.
    with _changing(context) as ledger:
        outcomes = [installer.connect(client, launch, ledger, dry_run=False) for client in clients]
        for name in presets:
            histories.add(context, ledger, name)
        (context.places.data_dir / snapshot.MARK).unlink(missing_ok=True)  # It is in use now.
    _show_outcomes(outcomes, "connected", plans if has_changes else ())
    _index(shell, histories.added(context, ledger, names if options.named else None))
    _offer_import(shell, options)
    if not clients:
        _explain_connecting(launch)
    elif all(outcome.failed for outcome in outcomes):
        return False
    _suggest(launch, outcomes)
    return True


def disconnect(shell: Shell, clients: Sequence[Client], options: Options) -> bool:
    """False if a file that may still name us could not be edited."""
    context = shell.context
    ledger = Ledger.load(context.places.data_dir)
    plans = [installer.disconnect(client, ledger, dry_run=True) for client in clients]
    plans = [plan for plan in plans if plan.changed or plan.problems]
    names = [client.name for client in clients] if options.named else None
    try:
        sources = histories.added(context, ledger, names)
    except DamagedError as error:  # A broken store is a good reason to disconnect.
        sources = []
        row("Sources", f"stay as they are: {error}", "note")
    if not sources and not any(plan.changed for plan in plans):
        _show_outcomes(plans, "disconnected")
        say("There is nothing to undo.")
        return not _has_stuck_file(ledger, plans)
    heading("Disconnect")
    _show_files(plans)
    if sources:
        row("Stop indexing", ", ".join(sources))
    say("")
    if not _agreed(options, has_changes=True):
        return True

    with _changing(context) as ledger:
        outcomes = [installer.disconnect(plan.client, ledger, dry_run=False) for plan in plans]
        _show_outcomes(outcomes, "disconnected", plans)
        for name in histories.added(context, ledger, sources) if sources else ():
            histories.withdraw(context, ledger, name)
    say("")
    paragraph(
        f"Your entries and indexed conversations stay in {shorten(context.places.data_dir)}. "
        "`gardener-mcp purge --help` shows how to erase them."
    )
    return not _has_stuck_file(ledger, outcomes)


@contextlib.contextmanager
def _changing(context: Context) -> Iterator[Ledger]:
    """Another setup may have changed the ledger while this one waited for an answer."""
    with Lock(context.places.data_dir, "setup").holding():
        yield Ledger.load(context.places.data_dir)


def _has_stuck_file(ledger: Ledger, outcomes: Sequence[Outcome]) -> bool:
    troubled = {outcome.client.name for outcome in outcomes if outcome.problems}
    return any(record.client in troubled for record in ledger.files.values())


def _agreed(options: Options, has_changes: bool) -> bool:
    """False for a dry run; raises if the owner does not or cannot agree."""
    if options.dry_run:
        say("This was a dry run: nothing was changed.")
        return False
    if has_changes and options.cannot_ask:
        raise RefusedError("Nothing was changed: there is no terminal to ask on. Pass --yes.")
    if has_changes and not options.yes:
        confirm("Go ahead?", yes=False)
        say("")
    return True


def _show_plan(
    places: Places, launch: Launch, plans: Sequence[Outcome], presets: Sequence[str]
) -> None:
    heading("Give your agents one shared memory")
    _show_files(plans)
    if presets:
        row("Index", f"conversations and notes of {', '.join(presets)}")
    row("Store", f"{shorten(places.data_dir)} (edited files are backed up)")
    say("")
    paragraph(
        "Indexed conversations are kept for good, even after their agent deletes them, and every "
        "connected agent can read them. Known kinds of secrets are masked. To keep a project out, "
        f"first list it under exclude_projects in {shorten(places.config)}."
    )
    if warning := throwaway_warning(launch):
        say("")
        row("Warning", warning, "note")
    say("")


def _show_files(plans: Sequence[Outcome]) -> None:
    for plan in plans:
        label = plan.client.title
        for file in plan.changed:
            parts = ["server"] if file.servers else []
            if file.hooks:
                parts.append("hook" if len(file.hooks) == 1 else "hooks")
            row(label, f"{' and '.join(parts)} in {shorten(file.path)}")
            label = ""
        for problem in plan.problems:
            row(plan.client.title, problem, "note")


def _show_outcomes(outcomes: Sequence[Outcome], state: str, shown: Sequence[Outcome] = ()) -> None:
    """The problems of a plan that was `shown` are not spelled out twice."""
    known = {problem for plan in shown for problem in plan.problems}
    for outcome in outcomes:
        title = outcome.client.title
        if not outcome.problems:
            row(title, state if outcome.changed else f"already {state}", "ok")
        elif known.issuperset(outcome.problems):
            row(title, f"{'not' if outcome.failed else 'partly'} {state}; see above", "fault")
        else:
            row(title, " ".join(outcome.problems), "fault")


def _prove(launch: Launch) -> None:
    from gardener_mcp.server.handshake import HandshakeError, probe

    try:
        row("Server", f"answers with {probe(launch)}", "ok")
    except HandshakeError as error:
        raise GardenerError(f"{error} No client was changed. Run `gardener-mcp doctor`.") from error


def _prove_on_scratch_store() -> None:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        _prove(this_installation(Places(*(Path(folder, name) for name in ("data", "c", "g")))))


def _index(shell: Shell, names: Sequence[str]) -> None:
    """Interrupting this loses nothing: a running server takes it up."""
    try:
        shell.context.config()
    except ConfigError as error:
        row("Config", f"{error} No conversation is indexed before then.", "fault")
        return
    counts, is_sound = [], True
    for name in names:
        result = index_with_progress(shell, name)[name]
        source = registry.report(shell.context, registry.require(shell.context, name))
        counts += [f"{source.entries:,} from {name}"] if source.entries else []
        if result.errors:
            is_sound = False
            others = count(len(result.errors), "problem")
            advice = f"`gardener-mcp observe-source list` shows {others}."
            row(name, f"{clip(result.errors[0], 400)} {advice}", "note")
    if counts:
        row("Index", f"turns and notes: {', '.join(counts)}", "ok")
    elif names and is_sound:
        row("Index", "no conversations yet; new ones are indexed as they happen", "ok")


def _offer_import(shell: Shell, options: Options) -> None:
    ledger, earlier = Ledger.load(shell.context.places.data_dir), Path.home() / ".gardener"
    if ledger.imported or not (earlier / "user.db").is_file() or is_data_folder(earlier):
        return
    question = f"\nCopy the entries of your earlier Gardener from {shorten(earlier)}?"
    if options.yes or options.cannot_ask or not click.confirm(question, err=True):
        command = f"gardener-mcp import {shorten(earlier)}"
        row("Earlier store", f"`{command}` copies its entries and leaves it as it is.", "note")
        return
    from gardener_mcp.transfer.importing import import_path

    try:
        with progress_bars() as progress:
            imported = import_path(shell.context, earlier, progress=progress)
    except GardenerError as error:
        row("Earlier store", str(error), "note")
    else:
        say(*imported.lines())
        with _changing(shell.context) as ledger:
            ledger.imported = True
            ledger.save()


def _explain_connecting(launch: Launch) -> None:
    say("")
    heading("No MCP client was found")
    paragraph(
        "Install one and run setup again, or name it with `gardener-mcp setup --client NAME` "
        f"({', '.join(CLIENT_NAMES)}). Any other client takes this:"
    )
    say(json.dumps({"mcpServers": {SERVER: launch.as_entry()}}, indent=2, ensure_ascii=False))


def _suggest(launch: Launch, outcomes: Sequence[Outcome]) -> None:
    changed = [outcome.client for outcome in outcomes if outcome.changed]
    if changed:
        say("")
        heading("Restart any agent that is running.")
    for client in changed:
        if client.advice:
            row(client.title, client.advice)
    say("")
    heading("Try it")
    words = [APP] if shutil.which(APP) else [launch.command, *launch.args]
    program = " ".join(words) if sys.platform == "win32" else shlex.join(words)
    if outcomes:
        row("Tell an agent", '"Remember that staging runs on port 6432."')
        row("Ask another", '"Which port does staging use?" or "Where did we stop?"')
        say(f"  {'Search here':15} {program} find staging port")
    else:
        say(f'  {program} memo "Staging runs on port 6432"', f"  {program} find staging port")
