description: The finish reason comes on the frame of the last token
symptom: A client that stops at the finish reason loses the last token.
source: https://github.com/datawhalechina/hello-agents/pull/377
tags: [finish, valid]
needs: {protocol: [chat, completions, generate], stream: true}

text: The quick brown fox jumps over the lazy dog.
frames: {finish: last_token}

example:
  body:
    model: sim-model
    messages: [{role: user, content: Hello}]
    stream: true
