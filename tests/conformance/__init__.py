"""Replay the recordings of real servers against llmsim."""
