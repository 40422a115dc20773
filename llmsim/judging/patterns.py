"""The patterns of `--only` and `--accept`."""

from fnmatch import fnmatchcase


def matches(id: str, pattern: str) -> bool:
    """Whether a pattern names some run of an id's parts. `*` stands for anything."""
    return fnmatchcase(f"/{id}/", f"*/{pattern.strip('/')}/*")
