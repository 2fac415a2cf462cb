"""Connecting MCP clients by editing their settings, and taking that back."""
