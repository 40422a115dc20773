description: Holds after 5 tokens, at `mid`, until the test pauses the engine
symptom: A rollout that a weight update cut short is trained on as if it were whole.
tags: [abort, broken, hangs]
needs: {pause: true}

text: The quick brown fox jumps over the lazy dog.
faults:
  - {hold: mid, after: token 5}

example:
  body:
    model: sim-model
    messages: [{role: user, content: Hello}]
    stream: true
    stream_options: {include_usage: true}
