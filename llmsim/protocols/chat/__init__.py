"""POST /v1/chat/completions. The default shapes are vLLM's."""
