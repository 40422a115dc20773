description: Input and cache counts are in `message_start`, and again in `message_delta`
symptom: A client adds both, and records double.
source: https://github.com/brainlid/langchain/pull/625
tags: [usage, valid]
needs: {protocol: messages, stream: true}

dialect: anthropic
text: The quick brown fox jumps over the lazy dog.
usage: {prompt_tokens: 1200, cached_tokens: 1000}

example:
  path: /v1/messages
  body:
    model: sim-model
    messages: [{role: user, content: Hello}]
    max_tokens: 1024
    stream: true
