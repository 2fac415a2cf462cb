"""What Claude Desktop starts: the server, after the owner's choice in the extension's settings."""

import os

from gardener_mcp.cli.bundle import serve

serve(index_conversations=os.environ.get("GARDENER_INDEX_CONVERSATIONS") == "true")
