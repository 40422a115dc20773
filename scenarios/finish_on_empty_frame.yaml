description: The finish reason comes on a frame with no content
symptom: A client that skips frames without content never sees why the reply ended.
tags: [finish, valid]
needs: {protocol: [chat, completions, generate], stream: true}

text: The quick brown fox jumps over the lazy dog.
frames: {finish: own}

example:
  body:
    model: sim-model
    messages: [{role: user, content: Hello}]
    stream: true
