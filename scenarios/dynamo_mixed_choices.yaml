description: One of two choices is cancelled, and Dynamo's one detailed reason says `stop`
symptom: Even a client that asks for the detailed reason takes both choices for whole.
tags: [abort, broken]
needs: {n: 2}

dialect: dynamo
choices:
  - text: The quick brown fox jumps over the lazy dog.
    faults: {abort: true, after: token 2}
  - text: A lazy dog sleeps.

example:
  body:
    model: sim-model
    messages: [{role: user, content: Hello}]
    n: 2
    nvext: {extra_fields: [detailed_finish_reason]}
