description: The body ends properly in the middle of a frame
symptom: A parser drops the half frame in silence, and the reply looks finished.
tags: [transport, broken]

text: The quick brown fox jumps over the lazy dog.
faults:
  - {cut: clean, in: token 5}

example:
  body:
    model: sim-model
    messages: [{role: user, content: Hello}]
    stream: true
