description: Fills `max_tokens` under `ignore_eos`, and stops early without it
symptom: A client that loses `ignore_eos` on the way gets fewer tokens than it planned for.
tags: [budget, valid]
needs: {ignore_eos: true}

tokens: 8

example:
  body:
    model: sim-model
    messages: [{role: user, content: Hello}]
    max_tokens: 16
    ignore_eos: true
    stream: true
    stream_options: {include_usage: true}
