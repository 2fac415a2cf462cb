"""Serving MCP over Streamable HTTP and SSE, to clients that hold a token."""
