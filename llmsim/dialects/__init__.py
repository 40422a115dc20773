"""Dialects: what each real server does differently. Their folders have the same file names."""
