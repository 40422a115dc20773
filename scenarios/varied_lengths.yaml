description: "Seeded lengths: some end short of `max_tokens`, some reach it"
symptom: A check for short replies also flags the natural ones that had no `ignore_eos`.
tags: [budget, valid]
needs: {own_answer: true}

tokens: {min: 4, max: 28}

example:
  body:
    model: sim-model
    messages: [{role: user, content: Hello}]
    max_tokens: 16
    stream: true
    stream_options: {include_usage: true}
