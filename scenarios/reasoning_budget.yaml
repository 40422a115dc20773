description: Reasoning spends a small `max_tokens`, and no answer follows
symptom: A client returns an empty answer, and does not say that the budget ran out.
source: https://github.com/fsnow/cst/issues/601
tags: [reasoning, valid]
needs: {max_tokens: 64}

reasoning_tokens: 100
text: XMU-5635-FB

example:
  body:
    model: sim-model
    messages: [{role: user, content: Hello}]
    max_tokens: 64
    stream: true
    stream_options: {include_usage: true}
