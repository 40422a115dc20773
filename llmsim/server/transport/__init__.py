"""The only code that touches a connection. The rest of the server sees a `Channel` for each request."""
