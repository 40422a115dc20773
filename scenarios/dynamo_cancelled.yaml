description: Dynamo reports an abort as `stop`; only nvext says `cancelled`
symptom: Without `nvext.extra_fields` nothing tells the cut answer from a whole one, and a gateway may drop the field.
tags: [abort, broken]

dialect: dynamo
text: The quick brown fox jumps over the lazy dog.
faults:
  - {abort: true, after: token 5}

example:
  body:
    model: sim-model
    messages: [{role: user, content: Hello}]
    stream: true
    nvext: {extra_fields: [detailed_finish_reason]}
