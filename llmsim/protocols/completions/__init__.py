"""POST /v1/completions. The default shapes are vLLM's."""
