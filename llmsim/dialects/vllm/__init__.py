"""vLLM 0.35.0, in development mode."""
