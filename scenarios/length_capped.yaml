description: Reports `length` with fewer tokens than were asked for
symptom: A client takes `length` to mean that it got all of `max_tokens`.
tags: [budget, valid]

tokens: 64
cap: 8

example:
  body:
    model: sim-model
    messages: [{role: user, content: Hello}]
    max_tokens: 16
    ignore_eos: true
    stream: true
    stream_options: {include_usage: true}
