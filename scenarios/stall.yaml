description: Two seconds of silence after 5 tokens, then the rest
symptom: A client's idle timeout fires, and it returns the partial text as the answer.
tags: [timing, valid]

text: The quick brown fox jumps over the lazy dog.
faults:
  - {stall: 2s, after: token 5}

example:
  body:
    model: sim-model
    messages: [{role: user, content: Hello}]
    stream: true
