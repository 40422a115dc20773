"""OpenAI's hosted API, after its SDK, its docs and published recordings."""
