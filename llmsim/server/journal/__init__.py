"""The journal: what is kept of each exchange, and the JSON that is worked out from it."""
