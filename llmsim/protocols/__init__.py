"""Protocols. Each is a folder that parses and builds its requests, and encodes and reads its replies."""
