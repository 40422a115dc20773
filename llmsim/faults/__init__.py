"""Faults: the only code that knows lies about the wire. docs/architecture.md shows how to add one."""
