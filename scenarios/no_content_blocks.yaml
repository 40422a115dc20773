description: The one token allowed has no text, so `content` is an empty list
symptom: A client that takes `content[0]` crashes.
source: https://github.com/anthropics/anthropic-sdk-typescript/issues/399
tags: [shape, valid]
needs: {protocol: messages, max_tokens: 1}

dialect: anthropic
reasoning_tokens: 1  # Stands for any token that shows nothing.
text: Hello there.
frames: {reasoning: hidden}

example:
  path: /v1/messages
  body:
    model: sim-model
    messages: [{role: user, content: Hello}]
    max_tokens: 1
