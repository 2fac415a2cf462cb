"""Whether a server that one of our packages starts would be its client's second.

All clients but Codex start a package's server beside the one that setup registered earlier.
"""

import contextlib
import os
import shutil

from gardener_mcp.errors import ConfigError

CLIENT_VARIABLE = "GARDENER_PACKAGE_OF"
"""Names the client to a server that a package starts."""


def would_double_tools() -> bool:
    """Whether the client would list a second server's tools again.

    Gemini CLI keeps one tool of a name. It also merges the two entries, so that both servers may
    take themselves for the spare one, and must not both give up their tools.
    """
    return os.environ.get(CLIENT_VARIABLE) != "gemini-cli"


def is_spare() -> bool:
    """Whether a package started this process, for a client that has a working entry of ours."""
    name = os.environ.get(CLIENT_VARIABLE)
    if not name:
        return False
    # Late, so that no other server's start pays for them.
    from gardener_mcp.clients import settings_text, wiring
    from gardener_mcp.clients.catalogue import known_clients

    files = [file for client in known_clients() if client.name == name for file in client.files]
    for file in files:
        with contextlib.suppress(ConfigError), settings_text.blaming(file.path):
            document = settings_text.parse(file.path, settings_text.read(file.path))
            launch = wiring.launch_of(wiring.server_entry(document, file) or {})
            if launch and shutil.which(launch.command):
                return True
    return False
