description: Reads the request, and never sends a byte
symptom: A client with no timeout hangs for good.
tags: [timing, broken, hangs]

faults:
  - {stall: forever, before: headers}

example:
  body:
    model: sim-model
    messages: [{role: user, content: Hello}]
    stream: true
