"""Checking a client's hooks: that each is there, that it may run, and that it answers."""

import contextlib
import json
import shutil
import subprocess
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from gardener_mcp.base.hook_trial import TRIAL_FIELD
from gardener_mcp.base.paths import Places, shorten
from gardener_mcp.clients import codex_trust, hooks, placing, wiring
from gardener_mcp.clients.catalogue import Client, SettingsFile
from gardener_mcp.clients.hooks import Hook, Job
from gardener_mcp.clients.settings_text import Document
from gardener_mcp.config import load_config
from gardener_mcp.describe import clip
from gardener_mcp.doctor.finding import Finding
from gardener_mcp.errors import ConfigError

_HOOK_SECONDS = 30
_UNTRUSTED = "skips hooks that you have not trusted, so it misses the brief or hints."
_TRUST_THEM = "Start Codex, type /hooks, and trust or switch on those of gardener-mcp."


def setup_command(client: Client) -> str:
    return f"`gardener-mcp setup --client {client.name}`"


def check_hooks(
    client: Client, documents: Mapping[Path, Document], places: Places, *, is_connected: bool
) -> Iterator[Finding]:
    """Check the hooks in those of a client's files that could be read."""
    title, files = client.title, [file for file in client.files if file.path in documents]
    turned_off = _turned_off(places)
    missing: list[Job] = []
    is_trusted = True
    for file in files:
        document = documents[file.path]
        for hook in file.hooks:
            lines = wiring.hook_lines(document, hook)
            job = hook.job if lines else _lost_without(hook, file, document)
            if job in turned_off:
                continue
            if not lines:
                missing.append(job)
            for keys, line in lines:
                shell = hooks.shell_arguments(line)[0]
                if not shutil.which(shell):
                    text = f"its hooks are not checked, as {shell} was not found."
                    yield Finding("note", title, text, "Put it on PATH: the hooks need it too.")
                elif problem := _problem(hook, line):
                    text = f"its hook gives no {hook.job.gives} ({problem})."
                    yield Finding("fault", title, text, f"Run {setup_command(client)}.")
                elif switch := _off_switch(client, documents):
                    yield _switched_off(client, switch)
                elif client.name == "codex" and not codex_trust.is_trusted(
                    _first_settings(client, documents), str(file.path), document.data, keys
                ):
                    is_trusted = False
                else:
                    yield Finding("ok", title, f"its hook gives the {hook.job.gives}")
        yield from _obsolete(client, file, document)
    if missing and is_connected:
        remedy = f"Run {setup_command(client)}: an upgrade alone adds no hook."
        text = f"has no hook that gives the {' or the '.join(job.gives for job in missing)}."
        yield Finding("note", title, text, remedy)
    if not is_trusted:
        yield Finding("note", title, _UNTRUSTED, _TRUST_THEM)
    if client.name == "codex":
        with contextlib.suppress(ValueError):  # Codex itself reports the user's malformed hooks.
            yield from _in_two_places(client, documents)


def check_plugin_hooks(client: Client, documents: Mapping[Path, Document]) -> Iterator[Finding]:
    """Check that the hooks which our plugin brings may run."""
    if switch := _off_switch(client, documents):
        yield _switched_off(client, switch)
    elif client.name == "codex":
        home = client.files[0].path.parent
        if not codex_trust.is_plugin_trusted(_first_settings(client, documents), home):
            yield Finding("note", client.title, _UNTRUSTED, _TRUST_THEM)


def _lost_without(hook: Hook, file: SettingsFile, document: Document) -> Job:
    """What a client misses for want of a hook. A retired one may still give it the brief."""
    has_retired = any(wiring.hook_lines(document, retired) for retired in file.unwanted_hooks)
    if hook.job == hooks.BRIEF_AND_PROMPT_HINTS and has_retired:
        return hooks.PROMPT_HINTS
    return hook.job


def _turned_off(places: Places) -> list[Job]:
    """The jobs that the owner has no use for. Another check reports a broken config."""
    with contextlib.suppress(ConfigError):
        config = load_config(places)
        is_on = {hooks.PROMPT_HINTS: config.hooks_prompt, hooks.ERROR_HINTS: config.hooks_error}
        return [job for job in is_on if not is_on[job]]
    return []


def _first_settings(client: Client, documents: Mapping[Path, Document]) -> Mapping[str, Any]:
    document = documents.get(client.files[0].path)
    return document.data if document else {}


def _off_switch(client: Client, documents: Mapping[Path, Document]) -> str | None:
    """The setting with which the user has turned off every hook of this client, if any."""
    for document in documents.values():
        match client.name, document.data:
            case "claude-code", {"disableAllHooks": True}:
                return "disableAllHooks"
            case "codex", {"features": {"hooks": False}}:
                return "features.hooks"
            case "gemini-cli", {"hooksConfig": {"enabled": False}}:
                return "hooksConfig.enabled"
    return None


def _switched_off(client: Client, switch: str) -> Finding:
    text = "has all hooks switched off, so it gets no brief and no hints."
    return Finding("note", client.title, text, f"Remove {switch} from its settings.")


def _obsolete(client: Client, file: SettingsFile, document: Document) -> Iterator[Finding]:
    for hook in file.unwanted_hooks:
        for _, line in wiring.hook_lines(document, hook):
            text = f"has an obsolete {hook.event} hook in {shorten(file.path)}."
            if hook in hooks.RETIRED_HOOKS:
                text += " With it, a resumed session gets no brief and may lack its first prompt."
            is_ours = hooks.is_written_by_setup(line)
            remedy = f"Run {setup_command(client)}." if is_ours else "Remove it."
            yield Finding("note", client.title, text, remedy)


def _in_two_places(client: Client, documents: Mapping[Path, Document]) -> Iterator[Finding]:
    """Codex warns at each start if both of its files have hooks."""
    read = [(file, documents[file.path]) for file in client.files if file.path in documents]
    with_hooks = [(file, document) for file, document in read if wiring.handlers(document)]
    if len(with_hooks) > 1 and any(placing.has_only_our_hooks(*each) for each in with_hooks):
        text = "warns that its hooks lie in two files: yours in one, ours in the other."
        undo = "`gardener-mcp setup --undo --client codex`"
        remedy = f"To put ours with yours, run {undo}, then {setup_command(client)}."
        yield Finding("note", client.title, text, remedy)


def _problem(hook: Hook, line: str) -> str | None:
    """Run a hook's line as its client would, and say why it gave no answer; None if it did."""
    event = {"hook_event_name": hook.event, "cwd": str(Path.home()), TRIAL_FIELD: True}
    try:
        done = subprocess.run(
            hooks.shell_arguments(line),
            input=json.dumps(event),
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=_HOOK_SECONDS,
        )
    except subprocess.TimeoutExpired:
        return f"no answer within {_HOOK_SECONDS} seconds"
    if done.returncode == 0 and '"additionalContext"' in done.stdout:
        return None
    last_line = done.stderr.strip().rpartition("\n")[2]
    return clip(last_line, 300) or "it printed none"
