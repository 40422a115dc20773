description: One reasoning frame, then nothing, on an open connection
symptom: A client waits out its read timeout, then takes that for a clean finish.
source: https://github.com/shiaho777/web-to-app/pull/438
tags: [timing, broken, hangs]

reasoning: A pangram will do here.
text: The quick brown fox jumps over the lazy dog.
faults:
  - {stall: forever, after: token 1}

example:
  body:
    model: sim-model
    messages: [{role: user, content: Hello}]
    stream: true
