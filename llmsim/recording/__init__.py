"""Scenarios from real traffic: `llmsim record` and `llmsim import`."""
