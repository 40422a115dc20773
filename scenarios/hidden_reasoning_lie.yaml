description: Hidden reasoning spends the budget, and the reply is a null content with `stop`
symptom: The caller pays, gets nothing, and sees no sign of truncation.
source: https://github.com/elizaOS/eliza/pull/8189
tags: [reasoning, broken]
needs: {max_tokens: 16}

reasoning_tokens: 100
text: XMU-5635-FB
frames: {reasoning: hidden}
finish_reason: stop

example:
  body:
    model: sim-model
    messages: [{role: user, content: Hello}]
    max_tokens: 16
