description: While the model thinks, `content` is a list of chunks. In a stream it is then a string again
symptom: A client that adds each `content` to a string crashes in mid-stream.
source: https://github.com/symfony/ai/issues/2422
tags: [reasoning, valid]
edition: 3
needs: {protocol: chat}

reasoning: A short answer will do.
text: The quick brown fox jumps over the lazy dog.
frames: {reasoning: content_list}

example:
  body:
    model: sim-model
    messages: [{role: user, content: Hello}]
    reasoning_effort: high
    stream: true
