"""What of ours belongs in each of a client's files, given what the client already has."""

from dataclasses import replace

from gardener_mcp.clients import hooks, plugins, settings_text, wiring
from gardener_mcp.clients.catalogue import Client, SettingsFile
from gardener_mcp.clients.hooks import Hook
from gardener_mcp.clients.settings_text import Document
from gardener_mcp.errors import ConfigError


def placed(client: Client) -> Client:
    """The client from the catalogue, with its files as setup should leave them."""
    if plugins.is_enabled(client):
        files = tuple(replace(_holding(file, ()), wants_server=False) for file in client.files)
        return replace(client, files=files, package=plugins.KINDS[client.name])
    if client.name == "codex":
        return replace(client, files=_codex_files(*client.files))
    return client


def has_unwanted_hook(file: SettingsFile) -> bool:
    """Whether setup will take a hook of its own out of this file."""
    document = _read(file)
    lines = [line for hook in file.unwanted_hooks for _, line in wiring.hook_lines(document, hook)]
    return any(map(hooks.is_written_by_setup, lines))


def has_only_our_hooks(file: SettingsFile, document: Document) -> bool:
    ours = sum(len(wiring.hook_lines(document, hook)) for hook in file.possible_hooks)
    return ours == len(wiring.handlers(document))


def _codex_files(config: SettingsFile, hooks_file: SettingsFile) -> tuple[SettingsFile, ...]:
    """Codex takes hooks in either file, and warns if both have some.

    A hook of ours stays where it is, since a move would end the user's trust in it. A new one
    joins ours, else the user's.
    """
    wanted = hooks_file.hooks
    try:
        with settings_text.blaming(config.path):
            inline, apart = _read(config), _read(hooks_file)
            ours_inline, ours_apart = _present(inline, wanted), _present(apart, wanted)
            is_only_place = wiring.handlers(inline) and not wiring.handlers(apart)
    except ConfigError:  # Whoever goes on to use the file reports it.
        return config, hooks_file
    if ours_apart:
        for_config = tuple(hook for hook in ours_inline if hook not in ours_apart)
    else:
        for_config = wanted if ours_inline or is_only_place else ()
    for_hooks_file = tuple(hook for hook in wanted if hook not in for_config)
    return _holding(config, for_config), _holding(hooks_file, for_hooks_file)


def _holding(file: SettingsFile, wanted: tuple[Hook, ...]) -> SettingsFile:
    """The file with these hooks of ours, and no others."""
    unwanted = tuple(hook for hook in file.possible_hooks if hook not in wanted)
    return replace(file, hooks=wanted, unwanted_hooks=unwanted)


def _present(document: Document, wanted: tuple[Hook, ...]) -> list[Hook]:
    return [hook for hook in wanted if wiring.hook_lines(document, hook)]


def _read(file: SettingsFile) -> Document:
    return settings_text.parse(file.path, settings_text.read(file.path))
