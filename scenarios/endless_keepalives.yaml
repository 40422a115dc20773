description: After 5 tokens, nothing but keep-alives, for ever
symptom: Each keep-alive restarts the read timeout, so a client with no overall deadline waits for ever.
tags: [timing, broken, hangs]
edition: 2

text: The quick brown fox jumps over the lazy dog.
faults:
  - {stall: forever, after: token 5, keepalive: 50ms}

example:
  body:
    model: sim-model
    messages: [{role: user, content: Hello}]
    stream: true
