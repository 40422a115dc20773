description: A whole stream that lacks its `[DONE]`
symptom: A client that flushes on `[DONE]` loses the reply, or waits for more.
source: https://github.com/decolua/9router/pull/142
tags: [finish, broken]
needs: {stream: true}

text: The quick brown fox jumps over the lazy dog.
rules:
  - {when: {stream: true}, faults: {drop: done}}

example:
  body:
    model: sim-model
    messages: [{role: user, content: Hello}]
    stream: true
