description: SSE comments come while the request is queued
symptom: A client hands the comment to its JSON decoder.
source: https://github.com/deepnoodle-ai/dive/pull/206
tags: [timing, valid]

text: The quick brown fox jumps over the lazy dog.
faults:
  - {stall: 200ms, after: headers, keepalive: 50ms, ping: ": OPENROUTER PROCESSING\n\n"}

example:
  body:
    model: sim-model
    messages: [{role: user, content: Hello}]
    stream: true
