"""Seeded JSON documents that are valid against a JSON Schema."""
