"""Benchmarks, for Linux: `python3 tasks.py bench [PART ...]`. `__main__.py` names the parts."""
