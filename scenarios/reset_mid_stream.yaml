description: The connection is reset after 5 tokens
symptom: A client returns the partial text, or lets a raw socket error out.
tags: [transport, broken]

text: The quick brown fox jumps over the lazy dog.
faults:
  - {cut: reset, after: token 5}

example:
  body:
    model: sim-model
    messages: [{role: user, content: Hello}]
    stream: true
