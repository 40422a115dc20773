"""POST /generate, SGLang's native route: text or token ids in, text, ids and logprobs out."""
