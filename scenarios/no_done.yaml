description: A whole stream that lacks its `[DONE]`
symptom: A client that flushes on `[DONE]` loses the reply, or waits for more.
tags: [finish, valid]

text: The quick brown fox jumps over the lazy dog.
rules:
  - {when: {stream: true}, faults: {drop: done}}

example:
  body:
    model: sim-model
    messages: [{role: user, content: Hello}]
    stream: true
