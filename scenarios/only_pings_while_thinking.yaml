description: For a long time only `ping` events arrive, and the model is still working
symptom: A stall timer that never sees the pings aborts a healthy request.
source: https://github.com/frontman-ai/frontman/issues/731
tags: [timing, valid]
needs: {protocol: messages, stream: true}

dialect: anthropic
reasoning: This needs a long think.
text: The quick brown fox jumps over the lazy dog.
faults:
  - {stall: 700ms, after: token 2, keepalive: 300ms}  # A hundred times as long in the report.

example:
  path: /v1/messages
  body:
    model: sim-model
    messages: [{role: user, content: Hello}]
    max_tokens: 1024
    stream: true
