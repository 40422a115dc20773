"""The HTTP client of `audit` and `record`, which shows every chunk and how a connection ended."""
