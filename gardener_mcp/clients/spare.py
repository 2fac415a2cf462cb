"""Whether a server that one of our packages starts would be its client's second.

Claude Code and Claude Desktop start a package's server beside the one that setup registered
earlier. Codex and Gemini CLI start only one of a name.
"""

import contextlib
import os
import shutil

from gardener_mcp.errors import ConfigError

CLIENT_VARIABLE = "GARDENER_PACKAGE_OF"
"""Names the client to a server that a package starts."""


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
