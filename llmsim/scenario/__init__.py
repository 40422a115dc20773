"""The scenario file: its schema, loading with line numbers, the bundled library."""
