description: The body ends properly after 5 tokens, with no finish reason
symptom: The SDKs raise nothing, so a client returns half an answer as a whole one.
source:
  - https://github.com/pydantic/pydantic-ai/issues/6610
  - https://github.com/griffinwork40/agent-afk/pull/635
tags: [transport, broken]

text: The quick brown fox jumps over the lazy dog.
faults:
  - {cut: clean, after: token 5}

example:
  body:
    model: sim-model
    messages: [{role: user, content: Hello}]
    stream: true
