description: The frames of three choices are mixed in no fixed order
symptom: A client that ignores `index` joins three answers into one.
source: https://github.com/langchain-ai/langchain/issues/26719
tags: [shape, valid]
needs: {n: 2}

choices:
  - text: The quick brown fox jumps over the lazy dog.
  - text: A stitch in time saves nine, as they say.
  - text: Still waters run deep, and so do we.
frames: {tokens_per_frame: {min: 1, max: 3}}

example:
  body:
    model: sim-model
    messages: [{role: user, content: Hello}]
    stream: true
    n: 3
