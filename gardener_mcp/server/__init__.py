"""The MCP door: it parses calls, passes them to the core and renders replies for a model."""
