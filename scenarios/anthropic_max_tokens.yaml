description: Thinking spends all of max_tokens, and `message_delta` says `max_tokens`
symptom: A client that reads only text blocks returns an empty answer as a success.
tags: [budget, valid]
needs: {protocol: messages, max_tokens: 64}

dialect: anthropic
reasoning_tokens: 100
text: XMU-5635-FB

example:
  path: /v1/messages
  body:
    model: sim-model
    max_tokens: 64
    messages: [{role: user, content: Hello}]
    stream: true
