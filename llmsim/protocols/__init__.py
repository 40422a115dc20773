"""Protocols: parse a request, encode a plan. Each has default shapes, which a dialect may subclass."""
