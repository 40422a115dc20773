"""Run a program of any language against llmsim: `llmsim run` and `llmsim check`."""
