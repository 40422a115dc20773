description: A unary body stops halfway to its Content-Length
symptom: A client reports bad JSON and not a broken connection, or does not retry.
tags: [transport, broken]

text: The quick brown fox jumps over the lazy dog.
faults:
  - {cut: close, after: token 5}

example:
  body:
    model: sim-model
    messages: [{role: user, content: Hello}]
