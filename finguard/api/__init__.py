"""Interfaces for programs and agents: HTTP, MCP and LlamaIndex."""
