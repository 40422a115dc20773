description: Reasoning spends all of `max_tokens`, yet the reason is `stop`
symptom: A client takes the empty answer as final, and never retries with a larger budget.
tags: [reasoning, broken]
needs: {max_tokens: 64}

reasoning_tokens: 100
text: XMU-5635-FB
finish_reason: stop

example:
  body:
    model: sim-model
    messages: [{role: user, content: Hello}]
    max_tokens: 64
    stream: true
    stream_options: {include_usage: true}
