"""POST /v1/messages. The default shapes are Anthropic's."""
