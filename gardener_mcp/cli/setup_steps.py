"""What setup shows, asks and does, in order."""

import json
import shlex
import shutil
import sys
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import click

from gardener_mcp.base.paths import APP, Places, shorten
from gardener_mcp.cli.checklist import heading, paragraph, row
from gardener_mcp.cli.shell import Shell, confirm, progress_bars, say
from gardener_mcp.cli.sources import index_with_progress
from gardener_mcp.clients import placing, plugins, setup
from gardener_mcp.clients.catalogue import CLIENT_NAMES, Client, SettingsFile
from gardener_mcp.clients.installer import Outcome
from gardener_mcp.clients.launch import Launch, this_installation, throwaway_warning
from gardener_mcp.clients.ledger import Ledger
from gardener_mcp.clients.wiring import SERVER
from gardener_mcp.describe import clip, count
from gardener_mcp.errors import ConfigError, GardenerError, RefusedError
from gardener_mcp.sources import registry
from gardener_mcp.transfer.folders import is_data_folder


@dataclass(frozen=True, kw_only=True)
class Options:
    named: bool
    """Whether the owner chose the clients with --client."""
    dry_run: bool
    yes: bool

    @property
    def cannot_ask(self) -> bool:
        return not self.yes and not (sys.stdin and sys.stdin.isatty())


def connect(shell: Shell, clients: Sequence[Client], options: Options) -> bool:
    """Plan, ask, connect and index. False if there were clients and none could be connected."""
    context = shell.unopened
    clients = [client for client in clients if options.named or client.is_installed]
    launch = this_installation(context.places)
    plan = setup.plan(context, clients, launch, only=options.named)
    if plan.has_changes:
        _show_plan(context.places, launch, plan)
    _warn_of_other_places(context.places, plan.outcomes)
    if options.dry_run or (plan.has_changes and options.cannot_ask):
        _prove_on_scratch_store()
        if not plan.has_changes:
            _show_outcomes(plan.outcomes, "connected")
    if not _agreed(options, plan):
        return True

    _prove(launch)  # First, so that no client is ever given a command that does not work.
    outcomes = setup.connect(context, plan, launch)
    _show_outcomes(outcomes, "connected", plan.outcomes if plan.has_changes else ())
    _index(shell, setup.added_sources(context, clients, only=options.named))
    _offer_import(shell, options)
    if not clients:
        _explain_connecting(launch)
    elif all(outcome.failed for outcome in outcomes):
        return False
    _suggest(launch, outcomes)
    return True


def disconnect(shell: Shell, clients: Sequence[Client], options: Options) -> bool:
    """Plan, ask and undo. False if a file that may still name us could not be edited."""
    context = shell.unopened
    plan = setup.plan_undo(context, clients, only=options.named)
    if plan.store_problem:
        row("Sources", f"stay as they are: {plan.store_problem}", "note")
    if not plan.has_changes:
        _show_outcomes(plan.outcomes, "disconnected")
        say("There is nothing to undo.")
        return not setup.has_stuck_file(context, plan.outcomes)
    heading("Disconnect")
    _show_files(plan.outcomes, _contents)
    if plan.sources:
        row("Stop indexing", ", ".join(plan.sources))
    say("")
    if not _agreed(options, plan):
        return True

    outcomes = setup.undo(context, plan)
    _show_outcomes(outcomes, "disconnected", plan.outcomes)
    say("")
    paragraph(
        f"Your entries and indexed conversations stay in {shorten(context.places.data_dir)}. "
        "`gardener-mcp purge --help` shows how to erase them."
    )
    return not setup.has_stuck_file(context, outcomes)


def _agreed(options: Options, plan: setup.Plan) -> bool:
    """Ask whether to go ahead. False for a dry run; raises if the owner does not agree."""
    if options.dry_run:
        say("This was a dry run: nothing was changed.")
        return False
    if plan.has_changes and options.cannot_ask:
        raise RefusedError("Nothing was changed: there is no terminal to ask on. Pass --yes.")
    if plan.has_changes and not options.yes:
        confirm("Go ahead?", yes=False)
        say("")
    return True


def _show_plan(places: Places, launch: Launch, plan: setup.Plan) -> None:
    heading("Give your agents one shared memory")
    _show_files(plan.outcomes, _change)
    if plan.sources:
        row("Index", f"conversations and notes of {', '.join(plan.sources)}")
    row("Store", f"{shorten(places.data_dir)} (edited files are backed up)")
    say("")
    if any(file.hooks for outcome in plan.outcomes for file in outcome.changed):
        _explain_hooks(places)
    paragraph(
        "Indexed conversations are kept for good, even after their agent deletes them, and every "
        "connected agent can read them. Known kinds of secrets are masked. To keep a project out, "
        f"first list it under exclude_projects in {shorten(places.config)}."
    )
    if warning := throwaway_warning(launch):
        say("")
        row("Warning", warning, "note")
    say("")


def _warn_of_other_places(places: Places, outcomes: Sequence[Outcome]) -> None:
    for outcome in outcomes:
        if warning := plugins.other_places(outcome.client, places):
            row(outcome.client.title, f"{warning.text} {warning.remedy}", "note")


def _explain_hooks(places: Places) -> None:
    heading("The hooks add text from your store to what an agent reads")
    row("At each start", "where work stands in that project")
    row("At a prompt", "a short hint, if an earlier conversation or memo clearly answers it")
    row("At an error", "what was done when a command failed that way before")
    say("")
    paragraph(
        "To turn hints off, set `prompt = false` or `error = false` under [hooks] in "
        f"{shorten(places.config)}. `gardener-mcp setup --undo` removes all hooks."
    )
    say("")


def _contents(_client: Client, file: SettingsFile) -> str:
    parts = ["server"] if file.servers else []
    if file.hooks:
        parts.append("hooks")
    return f"{' and '.join(parts)} in {shorten(file.path)}"


def _change(client: Client, file: SettingsFile) -> str:
    if client.package:
        return f"leave the server and hooks to its {client.package}; edit {shorten(file.path)}"
    if not placing.has_unwanted_hook(file):
        return _contents(client, file)
    if not (file.servers or file.hooks):
        return f"remove our obsolete hook from {shorten(file.path)}"
    return f"{_contents(client, file)}; our obsolete hook there is removed"


def _show_files(
    outcomes: Sequence[Outcome], describe: Callable[[Client, SettingsFile], str]
) -> None:
    for outcome in outcomes:
        label = outcome.client.title
        for file in outcome.changed:
            row(label, describe(outcome.client, file))
            label = ""
        for problem in outcome.problems:
            row(outcome.client.title, problem, "note")


def _show_outcomes(outcomes: Sequence[Outcome], state: str, shown: Sequence[Outcome] = ()) -> None:
    """Show a row for each client, without repeating the problems that were `shown` already."""
    known = {problem for outcome in shown for problem in outcome.problems}
    for outcome in outcomes:
        title = outcome.client.title
        if (package := outcome.client.package) and not outcome.problems:
            row(title, f"{state} by its {package}, so setup registers no server or hook", "ok")
        elif not outcome.problems:
            row(title, state if outcome.changed else f"already {state}", "ok")
        elif known.issuperset(outcome.problems):
            row(title, f"{'not' if outcome.failed else 'partly'} {state}; see above", "fault")
        else:
            row(title, " ".join(outcome.problems), "fault")


def _prove(launch: Launch) -> None:
    """Start the server as a client would, and raise if it does not answer."""
    from gardener_mcp.server.handshake import HandshakeError, probe

    try:
        row("Server", f"answers with {probe(launch)}", "ok")
    except HandshakeError as error:
        raise GardenerError(f"{error} No client was changed. Run `gardener-mcp doctor`.") from error


def _prove_on_scratch_store() -> None:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        scratch = Path(folder)
        places = Places(scratch / "data", scratch / "config.toml", scratch / "garden")
        _prove(this_installation(places))


def _index(shell: Shell, names: Sequence[str]) -> None:
    """Read the sources and show their counts. If interrupted, a running server takes it up."""
    try:
        shell.unopened.config()
    except ConfigError as error:
        row("Config", f"{error} No conversation is indexed before then.", "fault")
        return
    counts, is_sound = [], True
    for name in names:
        result = index_with_progress(shell, name)[name]
        if entries := registry.get(shell.unopened, name).entries:
            counts.append(f"{entries:,} from {name}")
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
    """Offer to copy the entries of the prototype's store, if there is one."""
    data_dir, earlier = shell.unopened.places.data_dir, Path.home() / ".gardener"
    has_earlier_store = (earlier / "user.db").is_file() and not is_data_folder(earlier)
    if not has_earlier_store or Ledger.load(data_dir).imported:
        return
    question = f"\nCopy the entries of your earlier Gardener from {shorten(earlier)}?"
    if options.yes or options.cannot_ask or not click.confirm(question, err=True):
        command = f"gardener-mcp import {shorten(earlier)}"
        row("Earlier store", f"`{command}` copies its entries and leaves it as it is.", "note")
        return
    from gardener_mcp.transfer.importing import import_path

    try:
        with progress_bars() as progress:
            imported = import_path(shell.unopened, earlier, progress=progress)
    except GardenerError as error:
        row("Earlier store", str(error), "note")
    else:
        say(*imported.lines())
        with Ledger.locked(data_dir) as ledger:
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
