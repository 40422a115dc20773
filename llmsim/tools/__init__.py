"""Programs built on the rest of llmsim, and used by none of it: audit, record and import."""
