description: A thinking block has a signature and no text, though the request did not ask for that
symptom: A client that needs the thought's text to rebuild the block crashes.
source: https://github.com/pipecat-ai/pipecat/pull/5183
tags: [reasoning, valid]
edition: 3
needs: {protocol: messages}

dialect: anthropic
reasoning_tokens: 8
text: The quick brown fox jumps over the lazy dog.
frames: {reasoning: signature}

example:
  path: /v1/messages
  body:
    model: sim-model
    messages: [{role: user, content: Hello}]
    max_tokens: 1024
    stream: true
