"""What llmsim speaks with no dialect set: vLLM's shapes on chat and completions, without its quirks."""
