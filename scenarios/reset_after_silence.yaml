description: Headers, silence, one frame, then a TCP reset
symptom: A client treats the socket error as fatal, and does not retry.
source: https://github.com/anthropics/claude-code/issues/61207
tags: [transport, broken]
needs: {stream: true}

text: The quick brown fox jumps over the lazy dog.
faults:
  - {stall: 300ms, after: headers}  # 15s in the report.
  - {cut: reset, after: frame 1}

example:
  path: /v1/messages
  body:
    model: sim-model
    messages: [{role: user, content: Hello}]
    max_tokens: 1024
    stream: true
