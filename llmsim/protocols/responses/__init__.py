"""POST /v1/responses. The default shapes are OpenAI's."""
