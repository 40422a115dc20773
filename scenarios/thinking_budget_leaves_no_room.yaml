description: The model uses all of a thinking budget that is nearly `max_tokens`, and the answer is cut
symptom: A client sets its budget just under the limit, and takes the first words for the answer.
tags: [reasoning, valid]
edition: 3
needs: {limits_thinking: true, max_tokens: 64}

reasoning_tokens: 2000
text: The serial number is XMU-5635-FB.

example:
  body:
    model: sim-model
    messages: [{role: user, content: Hello}]
    max_tokens: 64
    thinking_token_budget: 62
