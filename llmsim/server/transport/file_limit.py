"""The process's limit on open files, of which each connection takes one."""

from contextlib import suppress

PLENTY = 10_240  # The most that every macOS allows.


def raise_file_limit(most: int = 1 << 20) -> None:
    """The usual soft limit, 1,024 or 256, is fewer connections than a benchmark opens."""
    with suppress(ImportError, ValueError, OSError):
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = PLENTY if hard == resource.RLIM_INFINITY else min(hard, most)
        if soft != resource.RLIM_INFINITY and soft < wanted:
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
