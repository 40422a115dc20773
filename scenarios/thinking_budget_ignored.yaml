description: The server disregards the thinking budget, so reasoning spends all of `max_tokens`
symptom: A client counts on its budget to leave room, and returns an empty answer.
tags: [reasoning, valid]
edition: 3
needs: {limits_thinking: true, max_tokens: 64}

reasoning_tokens: 2000
text: XMU-5635-FB
ignore: thinking

example:
  body:
    model: sim-model
    messages: [{role: user, content: Hello}]
    max_tokens: 64
    thinking_token_budget: 16
