description: The connection closes after 5 tokens, with the body unfinished
symptom: A client or proxy takes the close for the end of the reply.
tags: [transport, broken]

text: The quick brown fox jumps over the lazy dog.
faults:
  - {cut: close, after: token 5}

example:
  body:
    model: sim-model
    messages: [{role: user, content: Hello}]
    stream: true
