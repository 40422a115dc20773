"""Benchmarks, for Linux: `python3 tasks.py bench [cpu pacing fairness launch fixture memory scaling]`."""
