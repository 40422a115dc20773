"""Dialects: what each real server does differently. `base.py` is the plain one that they all extend."""
