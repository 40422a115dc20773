description: Two seconds of keep-alives after 5 tokens, then the rest
symptom: A parser trips on the keep-alives, or they reset a timeout that was meant for tokens.
tags: [timing, valid]

text: The quick brown fox jumps over the lazy dog.
faults:
  - {stall: 2s, after: token 5, keepalive: 500ms}

example:
  body:
    model: sim-model
    messages: [{role: user, content: Hello}]
    stream: true
